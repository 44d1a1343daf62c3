"""Sign classification on samples that are generated inside the step, alone or with real ones."""

from collections.abc import Generator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from tsr_jax.data.batches import Feed, shuffled_batches, weighted_slots
from tsr_jax.signs.synthesis.generator import generate
from tsr_jax.signs.synthesis.source import Source
from tsr_jax.signs.task import Constants, Labelled, SignTask

REAL = -1


class Order(NamedTuple):
    """Asks for a sample of a drawing or, where `drawing` is `REAL`, brings a real image."""

    drawing: Any
    label: Any
    image: Any


class SyntheticTask(SignTask):
    learns_unknown = True

    @property
    def _source(self) -> Source:
        assert self.data.synthetic is not None
        return self.data.synthetic

    @property
    def constants(self) -> Constants:
        materials = self._source.materials(self.recipe.synthesis.processes)
        return super().constants._replace(materials=materials)

    def batches(self, feed: Feed) -> Generator[Order, None, None]:
        real, synthesis = self.data.train, self.recipe.synthesis
        count = len(self._source.labels)
        shares, labels = self._source.shares(synthesis.unknown_share), self._source.labels
        if real:
            each = (1 - synthesis.synthetic_share) / len(real)
            shares = np.concatenate([synthesis.synthetic_share * shares, np.full(len(real), each)])
            labels = np.concatenate([labels, self.data.labels(real)])
        slots = weighted_slots(shares)

        def load(places: np.ndarray) -> Order:
            chosen = slots[places]
            pixels = real.pixels(np.maximum(chosen - count, 0)) if real else None
            return Order(np.where(chosen < count, chosen, REAL), labels[chosen], pixels)

        return shuffled_batches(len(slots), load, feed)

    def augment(self, key: PRNGKeyArray, example: Order, constants: Constants) -> Labelled:
        preprocessing = self.preprocessing
        image = generate(
            key,
            constants.materials,
            jnp.maximum(example.drawing, 0),
            size=preprocessing.image_size,
            view_share=preprocessing.view_share,
        )
        if example.image is not None:
            real = preprocessing.changed(key, example.image, self.recipe.augmentation)
            image = jnp.where(example.drawing == REAL, real, image)
        return Labelled(preprocessing.normalise(image), example.label)
