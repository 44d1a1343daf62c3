"""Sign classification, as a task for the training loop."""

import functools
from collections.abc import Generator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree, Shaped
from scipy import special

from tsr_jax.arrays import ArrayT, Variables
from tsr_jax.data.batches import BatchSpec, shuffled_batches
from tsr_jax.data.splitting import splits
from tsr_jax.inference import open_set
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models import heads
from tsr_jax.models.layers import Mode
from tsr_jax.parallel import devices
from tsr_jax.signs import transfer
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.network import Forward, build_model
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.signs.training_data import SignData
from tsr_jax.training.task import Loss, Validation


class SignBatch(NamedTuple):
    """Stored pixels before `augment`, and the network's input after it."""

    image: Shaped[ArrayT, "... h w c"]
    label: Int[ArrayT, "..."]


class Constants(NamedTuple):
    """The loss's settings. Subclasses add the generator's arrays, and those of self-training."""

    m1: float
    m2: float
    label_smoothing: float
    materials: PyTree = None
    self_training: PyTree = None


class SignTask:
    # Whether some labels are -1, for images of no class.
    learns_unknown = False

    def __init__(
        self,
        recipe: SignRecipe,
        preprocessing: Preprocessing,
        data: SignData,
        parent: StoredModel | None = None,
    ) -> None:
        self.recipe, self.preprocessing = recipe, preprocessing
        self.data, self.parent = data, parent
        self.model = build_model(recipe.architecture, len(data.classes))
        self._forward = Forward(functools.partial(self.model.apply, mode=Mode()), preprocessing)
        self._fresh = jax.jit(self.fresh)

    @property
    def constants(self) -> Constants:
        return Constants(**self.recipe.objective.to_dict())

    def init(self, key: PRNGKeyArray) -> Variables:
        head = self.recipe.architecture.head
        return transfer.inherit(self._fresh(key), head, self.data.classes, self.parent)

    def fresh(self, key: PRNGKeyArray) -> Variables:
        blank = jnp.zeros(self.data.train.store.shape[1:], jnp.uint8)
        return dict(self.model.init(key, self.preprocessing.eval_transform(blank)[None], Mode()))

    def run_probe(self, variables: Variables) -> PyTree:
        return self._forward.on_probe(devices.replicate(variables))

    def batches(self, spec: BatchSpec) -> Generator[PyTree, None, None]:
        train = self.data.train
        labels = self.data.labels(train)
        return shuffled_batches(len(train), lambda i: SignBatch(train.pixels(i), labels[i]), spec)

    def augment(self, key: PRNGKeyArray, example: PyTree, constants: Constants) -> SignBatch:
        image = self.preprocessing.train_transform(key, example.image, self.recipe.augmentation)
        return SignBatch(self.preprocessing.normalise(image), example.label)

    def loss(
        self,
        variables: Variables,
        batch: SignBatch,
        key: PRNGKeyArray,
        mode: Mode,
        constants: Constants,
    ) -> Loss:
        logits, collections = self.model.apply(
            variables, batch.image, mode, mutable=["batch_stats"], rngs={"dropout": key}
        )
        known = batch.label >= 0
        accuracy = jnp.sum(logits.argmax(-1) == batch.label) / jnp.maximum(known.sum(), 1)
        loss = self.example_losses(logits, batch, constants).mean()
        return Loss(loss, dict(collections), {"accuracy": accuracy})

    def example_losses(
        self, logits: Float[Array, "n k"], batch: PyTree, constants: Constants
    ) -> Float[Array, " n"]:
        with_margin, targets = self.logits_and_targets(logits, batch.label, constants)
        smoothed = optax.smooth_labels(targets, constants.label_smoothing)
        return optax.softmax_cross_entropy(with_margin, smoothed)

    def logits_and_targets(
        self, logits: Float[Array, "n k"], labels: Int[ArrayT, " n"], constants: Constants
    ) -> tuple[Array, Array]:
        """The logits with any margin applied, and the one-hot targets."""
        margin = self.recipe.architecture.margin(constants.m1, constants.m2)
        return heads.logits_and_targets(
            logits, jnp.asarray(labels), margin, with_unknown=self.learns_unknown
        )

    def validate(self, variables: Variables) -> Validation | None:
        """Ranks by the share of tracks without a mistake, and by nothing else.

        In accuracy or loss, the thirty frames of one odd sign would settle a tie, at times for a
        half-trained checkpoint. Left alone, a tie goes to the later one.
        """
        held = self.data.validation
        if not held:
            return None
        labels = self.data.labels(held)
        logits = self._forward.on_data(devices.replicate(variables), held)
        log_probabilities = special.log_softmax(logits, -1)
        wrong = log_probabilities.argmax(-1) != labels
        accuracy = float(np.mean(~wrong))
        groups = splits.group_ids(held)
        track_accuracy = float(np.mean(np.bincount(groups, wrong) == 0))
        loss = -float(np.mean(log_probabilities[np.arange(len(held)), labels]))
        metrics = {"accuracy": accuracy, "track_accuracy": track_accuracy, "loss": loss}
        # A generated sample that is named wrongly is mostly unreadable, and fair to reject.
        signs = ~(wrong & self.data.synthetic_validation)
        calibration = open_set.calibrate(logits[signs], groups[signs], self.recipe.reject_share)
        return Validation(metrics, (track_accuracy,), calibration)
