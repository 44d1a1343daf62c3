"""Segmentation, as a task for the training loop."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import dm_pix as pix
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Float, PRNGKeyArray, PyTree

from tsr_jax.arrays import ArrayT, Variables
from tsr_jax.data.batches import BatchSpec, shuffled_batches
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.datasets.training_data import MarkingData, mixed_slots
from tsr_jax.markings.evaluation.confusion import ConfusionCounts, pixel_confusion
from tsr_jax.markings.scans.scan import CHANNELS, Scan
from tsr_jax.markings.segmentation.recipe import SegmenterRecipe
from tsr_jax.markings.segmentation.segmenter import ScanInference, normalise, run_probe, window
from tsr_jax.models.layers import Mode
from tsr_jax.models.unet import UNet
from tsr_jax.parallel import devices
from tsr_jax.training.task import Loss, Validation

# The paper's 32 rows are shorter than a T4 gap. These hold a few dashes of most lines.
WINDOW_ROWS = 128
_SEEDS = 1 << 30
_NIGHT_SHARE = 0.1
_END_WEIGHT = 2


class Window(NamedTuple):
    """Readings, and their share of paint, which is negative if unknown."""

    readings: Float[ArrayT, "... rows channels c"]
    paint: Float[ArrayT, "... rows channels"]


class SegmenterTask:
    constants = ()

    def __init__(
        self, recipe: SegmenterRecipe, data: MarkingData[Sequence[Scan]], parent: StoredModel | None
    ) -> None:
        self.recipe, self._data, self._parent = recipe, data, parent
        self._model = UNet(recipe.depth, recipe.width)
        self._run = ScanInference(self._model)

    def init(self, key: PRNGKeyArray) -> Variables:
        return self._parent.variables if self._parent else jax.jit(self.fresh)(key)

    def fresh(self, key: PRNGKeyArray) -> Variables:
        return dict(self._model.init(key, jnp.zeros((1, WINDOW_ROWS, CHANNELS, 3)), Mode()))

    def run_probe(self, variables: Variables) -> PyTree:
        return run_probe(self._model, variables)

    def batches(self, spec: BatchSpec) -> Generator[Window, None, None]:
        scans, count = [*self._data.train, *self._data.simulated], len(self._data.train)
        labelled = [np.flatnonzero(np.isfinite(x.paint).any(1) & x.is_measured) for x in scans]
        # The ends of dashes are few and decide the types, so their rows come up more often.
        ends = (np.flatnonzero(abs(np.diff(x.paint.max(1))) > 0.4) for x in scans)
        labelled = [np.append(x, y.repeat(3)) for x, y in zip(labelled, ends, strict=True)]
        sizes = np.array([len(x) for x in labelled])
        slots = mixed_slots(sizes[:count], sizes[count:], self.recipe.roads)

        def cut(rng: np.random.Generator) -> Window:
            chosen = slots[rng.integers(len(slots))]
            scan, middle = scans[chosen], labelled[chosen][rng.integers(sizes[chosen])]
            length, width = scan.rl.shape
            first = max(0, min(middle - rng.integers(WINDOW_ROWS), length - WINDOW_ROWS))
            rows = first + np.arange(WINDOW_ROWS)
            channels = rng.integers(max(0, width - CHANNELS) + 1) + np.arange(CHANNELS)
            own = rows.clip(0, length - 1)
            paint = scan.paint[own][:, channels.clip(0, width - 1)]
            paint = np.where(np.isfinite(paint) & scan.is_measured[own, None], paint, -1)
            return Window(window(scan, rows, channels), paint)

        def load(seeds: np.ndarray) -> Window:
            windows = [cut(np.random.default_rng([spec.seed, seed])) for seed in seeds]
            return Window(*map(np.stack, zip(*windows, strict=True)))

        return shuffled_batches(_SEEDS, load, spec)

    def augment(self, key: PRNGKeyArray, example: Window, constants: object) -> Window:
        across, along, gain, night = jax.random.split(key, 4)
        gains = jnp.exp(jax.random.normal(gain, (2,)) * jnp.array([0.12, 0.5]))
        gains *= jnp.array([1, jax.random.uniform(night) >= _NIGHT_SHARE])
        both = jnp.concatenate([normalise(gains * example.readings), example.paint[..., None]], -1)
        both = pix.random_flip_up_down(along, pix.random_flip_left_right(across, both))
        return Window(both[..., :-1], both[..., -1])

    def loss(
        self, variables: Variables, batch: Window, key: object, mode: Mode, constants: object
    ) -> Loss:
        """The target is the share itself, which places a dash's ends between rows."""
        logits, collections = self._model.apply(
            variables, batch.readings, mode, mutable=["batch_stats"]
        )
        known = jnp.maximum(batch.paint, 0)
        is_near_an_end = sum(abs(known - jnp.roll(known, x, 1)) for x in (-1, 1)) > 0.3
        weights = (batch.paint >= 0) * (1 + _END_WEIGHT * is_near_an_end)
        losses = optax.sigmoid_binary_cross_entropy(logits, known) * weights
        return Loss(losses.mean(), dict(collections), {})

    def validate(self, variables: Variables) -> Validation | None:
        replicated = devices.replicate(variables)
        counts = (pixel_confusion(x, self._run(replicated, x)) for x in self._data.validation)
        f1 = sum(counts, ConfusionCounts()).f1 or 0
        return Validation({"f1": f1}, (f1,))
