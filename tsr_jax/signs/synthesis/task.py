"""Sign classification on samples that are generated inside the step, alone or with real ones."""

from collections.abc import Generator
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Int, PRNGKeyArray, UInt8

from tsr_jax.arrays import ArrayT
from tsr_jax.data.batches import BatchSpec, shuffled_batches, weighted_indices
from tsr_jax.signs.synthesis.generator import generate
from tsr_jax.signs.synthesis.source import Source
from tsr_jax.signs.task import Constants, SignBatch, SignTask

REAL = -1


class SampleSpec(NamedTuple):
    """Asks for a sample of a drawing or, where `drawing` is `REAL`, brings a real image."""

    drawing: Int[ArrayT, "..."]
    label: Int[ArrayT, "..."]
    image: UInt8[ArrayT, "... s s 3"] | None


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

    def batches(self, spec: BatchSpec) -> Generator[SampleSpec, None, None]:
        real, synthesis = self.data.train, self.recipe.synthesis
        count = len(self._source.labels)
        shares, labels = self._source.shares(synthesis.unknown_share), self._source.labels
        if real:
            each = (1 - synthesis.synthetic_share) / len(real)
            shares = np.concatenate([synthesis.synthetic_share * shares, np.full(len(real), each)])
            labels = np.concatenate([labels, self.data.labels(real)])
        slots = weighted_indices(shares)

        def load(places: np.ndarray) -> SampleSpec:
            chosen = slots[places]
            pixels = real.pixels(np.maximum(chosen - count, 0)) if real else None
            return SampleSpec(np.where(chosen < count, chosen, REAL), labels[chosen], pixels)

        return shuffled_batches(len(slots), load, spec)

    def augment(self, key: PRNGKeyArray, example: SampleSpec, constants: Constants) -> SignBatch:
        preprocessing, drawing = self.preprocessing, jnp.maximum(example.drawing, 0)
        size, view_share = preprocessing.image_size, preprocessing.view_share
        image = generate(key, constants.materials, drawing, size=size, view_share=view_share)
        if example.image is not None:
            photo = jnp.asarray(example.image)
            real = preprocessing.train_transform(key, photo, self.recipe.augmentation)
            image = jnp.where(example.drawing == REAL, real, image)
        return SignBatch(preprocessing.normalise(image), example.label)
