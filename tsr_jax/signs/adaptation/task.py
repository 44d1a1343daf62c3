"""Sign classification on drawings and on a pool's crops, when each lacks some of the classes."""

import contextlib
from collections.abc import Generator
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from tsr_jax.arrays import Variables
from tsr_jax.data.batches import BatchSpec
from tsr_jax.inference import open_set
from tsr_jax.models.layers import Mode
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.network import build_model
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.signs.synthesis.task import REAL, SampleSpec, SyntheticTask
from tsr_jax.signs.task import Constants
from tsr_jax.signs.training_data import SignData
from tsr_jax.training.task import Validation

_DISTILLATION_WEIGHT = 0.2


class SelfTrainingBatch(NamedTuple):
    """An image with its label.

    Attributes:
        seesaw_weights: For each class, from 0 to 1, how far the image is evidence against it.
    """

    image: Float[Array, "... h w c"]
    label: Int[Array, "..."]
    seesaw_weights: Float[Array, "... classes"]


class SelfTrainingConstants(NamedTuple):
    """How many crops each class has, whether it has a drawing, and the starting model."""

    crops: Float[np.ndarray, " classes"]
    is_drawn: Bool[np.ndarray, " classes"]
    start: Variables | None


class AdaptationTask(SyntheticTask):
    """Keeps the classes that a round cannot show.

    A crop says little against a class with few crops, or the network would learn that no photo is
    ever of it. That is the mitigation factor of the seesaw loss (Wang et al., 2021). A generated
    sign of no class says nothing against an undrawn class, which it might be. On both, undrawn
    classes' logits are distilled from the starting model's (Li and Hoiem, 2016).
    """

    def __init__(
        self, recipe: SignRecipe, data: SignData, parent: SignClassifier, start: SignClassifier
    ) -> None:
        super().__init__(recipe, parent.preprocessing, data, parent.stored)
        self._start = start
        self._is_drawn = self._source.has_drawing(len(data.classes))
        self._distilled = np.flatnonzero(~self._is_drawn[: len(start.classes)])

    @property
    def constants(self) -> Constants:
        labels = self.data.labels(self.data.train)
        crops = np.bincount(labels[labels >= 0], minlength=len(self.data.classes))
        start = self._start.stored.variables if len(self._distilled) else None
        self_training = SelfTrainingConstants(crops.astype(np.float32), self._is_drawn, start)
        return super().constants._replace(self_training=self_training)

    def batches(self, spec: BatchSpec) -> Generator[SampleSpec, None, None]:
        """Every batch has images, so that a round without crops compiles the same step."""
        count = spec.batch_size // spec.process_count
        blank = np.zeros((count, *self.data.train.store.shape[1:]), np.uint8)
        with contextlib.closing(super().batches(spec)) as batches:
            for batch in batches:
                yield batch._replace(image=blank) if batch.image is None else batch

    def augment(self, key: PRNGKeyArray, example: SampleSpec, constants: Constants) -> PyTree:
        crops, is_drawn, _ = constants.self_training
        is_own = jnp.arange(len(crops)) == example.label
        seesaw_weights = jnp.where(
            example.drawing == REAL,
            jnp.minimum(1, crops / jnp.maximum(crops[example.label], 1)),
            is_drawn | (example.label >= 0),
        )
        is_blank = example.drawing == len(constants.materials.drawings) - 1
        is_garbage = is_blank | ((example.drawing == REAL) & (example.label < 0))
        image, label = map(jnp.asarray, super().augment(key, example, constants))
        return SelfTrainingBatch(image, label, jnp.where(is_own | is_garbage, 1, seesaw_weights))

    def example_losses(
        self, logits: Float[Array, "n k"], batch: SelfTrainingBatch, constants: Constants
    ) -> Float[Array, " n"]:
        with_margin, targets = self.logits_and_targets(logits, batch.label, constants)
        seesaw_weights = jnp.pad(batch.seesaw_weights, ((0, 0), (0, 1)), constant_values=1)
        smoothing = constants.label_smoothing
        total = seesaw_weights.sum(-1, keepdims=True)
        smoothed = (1 - smoothing) * targets + smoothing * seesaw_weights / total
        loss = optax.softmax_cross_entropy(with_margin + jnp.log(seesaw_weights + 1e-12), smoothed)
        if not len(self._distilled):
            return loss
        start = build_model(self.recipe.architecture, len(self._start.classes))
        before: PyTree = start.apply(constants.self_training.start, batch.image, Mode())
        drift = (logits[:, self._distilled] - before[:, self._distilled]) ** 2
        weights = 1 - batch.seesaw_weights[:, self._distilled]
        return loss + _DISTILLATION_WEIGHT * jnp.mean(weights * drift, -1)

    def validate(self, variables: Variables) -> Validation | None:
        """No generated sample can vouch for a threshold on undrawn classes, so theirs stands."""
        found = super().validate(variables)
        if self._is_drawn.all() or not self.recipe.reject_share:
            return found
        threshold = open_set.or_as_trained(self._start.threshold)
        if found and found.calibration:
            threshold = min(threshold, open_set.threshold_of(found.calibration))
        return (found or Validation({}, (0,)))._replace(calibration=open_set.calibration(threshold))
