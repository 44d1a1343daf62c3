"""Detection, as a task for the training loop."""

import functools
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from tsr_jax.arrays import Variables
from tsr_jax.data.batches import BatchSpec, shuffled_batches
from tsr_jax.data.boxes.store import CachedScene
from tsr_jax.detection import boxes
from tsr_jax.detection.evaluation import average_precision
from tsr_jax.detection.inference.naming import Candidates
from tsr_jax.detection.inference.nesting import suppress_nested
from tsr_jax.detection.inference.tiled import Finder, build_model, normalise, run_probe
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.detection.training import copy_paste, targets
from tsr_jax.detection.training.crop_sampler import Crop, CropSampler, Mined
from tsr_jax.detection.training.targets import Targets
from tsr_jax.detection.training.training_data import DetectionData
from tsr_jax.inference import open_set
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models import heads
from tsr_jax.models.detector import DenseOutputs
from tsr_jax.models.layers import Mode
from tsr_jax.parallel import devices
from tsr_jax.signs import transfer
from tsr_jax.training.task import Loss, Validation

# Each number below this is the seed of a crop.
_CROPS = 1 << 30
_BOX_WEIGHT, _CLASS_WEIGHT = 2.0, 0.25
_MAX_VALIDATION_SCENES = 500


class DetectionBatch(NamedTuple):
    image: Any
    targets: Targets


def crop_sampler(recipe: DetectorRecipe, data: DetectionData, mined: Mined) -> CropSampler:
    sizes = recipe.architecture.crop_size, recipe.architecture.largest_px
    shares = recipe.drawings_per_crop, recipe.unknown_share
    return CropSampler(
        data.train, data.backgrounds, data.classes, mined, data.synthetic, *sizes, *shares
    )


class DetectionTask:
    def __init__(
        self,
        recipe: DetectorRecipe,
        data: DetectionData,
        parent: StoredModel | None = None,
        mined: Mined | None = None,
    ) -> None:
        self.recipe, self.data, self.parent = recipe, data, parent
        self.model = build_model(recipe.architecture, len(data.classes))
        self._mined, self._learns_unknown = mined or Mined(), data.learns_unknown
        self.fixed_calibration = open_set.calibration(0) if self._learns_unknown else {}
        self._size = recipe.architecture.crop_size
        self._finder = Finder(self.model, recipe.architecture.largest_px)
        self._fresh = jax.jit(self.fresh)
        self.run_probe = functools.partial(run_probe, self.model)

    @property
    def constants(self) -> dict[str, float]:
        return self.recipe.objective.to_dict()

    def init(self, key: PRNGKeyArray) -> Variables:
        head = self.recipe.architecture.head
        return transfer.inherit(self._fresh(key), head, self.data.classes, self.parent)

    def fresh(self, key: PRNGKeyArray) -> Variables:
        blank = jnp.zeros((1, self._size, self._size, 3))
        return dict(self.model.init(key, blank, Mode(), method="everything"))

    def batches(self, spec: BatchSpec) -> Generator[Crop, None, None]:
        cut = crop_sampler(self.recipe, self.data, self._mined)

        def load(seeds: np.ndarray) -> Crop:
            crops = [cut(np.random.default_rng([spec.seed, seed])) for seed in seeds]
            return Crop(*jax.tree.map(lambda *each: np.stack(each), *crops))

        return shuffled_batches(_CROPS, load, spec)

    def augment(self, key: PRNGKeyArray, example: Crop, constants: object) -> DetectionBatch:
        cut = copy_paste.photograph(key, example, self.recipe.camera)
        grid, largest_px = self.model.grid(*[self._size] * 2), self.recipe.architecture.largest_px
        wanted = targets.assign(cut.boxes_xyxy, cut.labels, grid, self._size, largest_px)
        return DetectionBatch(normalise(cut.image), wanted)

    def loss(
        self,
        variables: Variables,
        batch: DetectionBatch,
        key: PRNGKeyArray,
        mode: Mode,
        constants: Any,
    ) -> Loss:
        """Each part is a mean over the positives of all devices."""
        cells, collections = self.model.apply(
            variables, batch.image, mode, mutable=["batch_stats"], rngs={"dropout": key}
        )
        wanted = batch.targets

        def mean(values: Array, counted: Array) -> Array:
            count = counted.sum(dtype=jnp.float32)
            count = jax.lax.pmean(count, mode.axis_name) if mode.axis_name else count
            devices_count = jax.lax.psum(1, mode.axis_name) if mode.axis_name else 1
            return values.sum() / jnp.maximum(count, 1 / devices_count)

        truth = wanted.boxes_xyxy[:, :, None]
        misfit = jnp.where(wanted.is_positive, 1 - boxes.complete_iou(cells.boxes_xyxy, truth), 0)
        # A better box should be the surer one, so that it survives suppression.
        quality = jax.lax.stop_gradient(1 + boxes.iou(cells.boxes_xyxy, truth)) / 2
        doubt = optax.sigmoid_binary_cross_entropy(cells.objectness, wanted.is_positive * quality)
        doubt *= wanted.is_positive | wanted.is_negative
        parts = {
            "objectness_loss": mean(doubt, wanted.is_positive),
            "box_loss": mean(misfit, wanted.is_positive),
            "class_loss": mean(*self._naming(variables, cells, wanted, constants)),
        }
        total = parts["objectness_loss"] + _BOX_WEIGHT * parts["box_loss"]
        return Loss(total + _CLASS_WEIGHT * parts["class_loss"], dict(collections), parts)

    def _naming(
        self, variables: Variables, cells: DenseOutputs, wanted: Targets, constants: Any
    ) -> tuple[Array, Array]:
        """The class loss of each crop's positive cells, which are few, and which those are."""
        most = wanted.labels.shape[1] // 6
        is_named, chosen = jax.lax.top_k(wanted.is_positive.any(-1).astype(jnp.float32), most)
        embedding = jnp.take_along_axis(cells.embedding, chosen[..., None], 1)
        logits: Any = self.model.apply(
            variables, embedding.reshape(chosen.size, -1), method="name_cells"
        )
        labels = jnp.take_along_axis(wanted.labels, chosen, 1).ravel()
        margin = self.recipe.architecture.margin(constants["m1"], constants["m2"])
        rivals, winners = heads.logits_and_targets(
            logits, labels, margin, with_unknown=self._learns_unknown
        )
        smoothed = optax.smooth_labels(winners, constants["label_smoothing"])
        return is_named.ravel() * optax.softmax_cross_entropy(rivals, smoothed), is_named

    def validate(self, variables: Variables) -> Validation | None:
        """Scores the network's own names, even if a classifier will give them in use."""
        calibration = self.fixed_calibration
        held = self.data.validation[:_MAX_VALIDATION_SCENES]
        if not any(x.scene.labels for x in held):
            return Validation({}, (), calibration)
        found = self.candidates(variables, held, open_set.threshold_of(calibration))
        scenes = [x.scene for x in held]
        scores = average_precision.AveragePrecision(
            scenes, found, self.data.classes, self.data.labelled
        )
        metrics = {"map50": scores.map50 or 0, "map50_95": scores.map50_95 or 0}
        metrics["ap50_any_sign"] = scores.ap50_any_sign
        return Validation(metrics, (sum(metrics.values()),), calibration)

    def candidates(
        self, variables: Variables, scenes: Sequence[CachedScene], threshold: float
    ) -> list[Candidates]:
        find = functools.partial(self._finder, least=average_precision.MIN_OBJECTNESS)
        found = devices.map_over_devices(find, variables, (x.levels[0][:] for x in scenes))
        named = (Candidates(*x[:2], open_set.probabilities(x.logits, threshold)) for x in found)
        return [suppress_nested(x, y.scene.size) for x, y in zip(named, scenes, strict=True)]
