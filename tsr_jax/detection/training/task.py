"""Detection, as a task for the training loop."""

import functools
from collections.abc import Generator, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from tsr_jax.arrays import Variables
from tsr_jax.data.batches import BatchSpec, shuffled_batches
from tsr_jax.detection import boxes
from tsr_jax.detection.evaluation.average_precision import MIN_OBJECTNESS, AveragePrecision
from tsr_jax.detection.inference.nesting import suppress_nested
from tsr_jax.detection.inference.tiled import TiledInference, build_model, normalise, run_probe
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.detection.training import copy_paste
from tsr_jax.detection.training.crop_sampler import Crop, CropSampler, Mined
from tsr_jax.detection.training.targets import Targets, assign
from tsr_jax.detection.training.training_data import DetectionData
from tsr_jax.inference import open_set
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models import heads
from tsr_jax.models.layers import Mode
from tsr_jax.parallel import devices
from tsr_jax.signs import transfer
from tsr_jax.training.task import Loss, Validation

# Each number below this is the seed of a crop.
_CROP_SEEDS = 1 << 30
_BOX_WEIGHT, _CLASS_WEIGHT = 2.0, 0.25
_MAX_VALIDATION_SCENES = 500


class DetectionBatch(NamedTuple):
    image: Float[Array, "*n size size 3"]
    targets: Targets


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
        unknown_logit = open_set.threshold_of(self.fixed_calibration)
        self._tiled = TiledInference(self.model, recipe.architecture.largest_px, unknown_logit)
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
        return dict(self.model.init(key, blank, Mode(), method="init_all"))

    def batches(self, spec: BatchSpec) -> Generator[Crop[np.ndarray], None, None]:
        sample = CropSampler(self.recipe, self.data, self._mined)

        def load(seeds: np.ndarray) -> Crop[np.ndarray]:
            crops = [sample(np.random.default_rng([spec.seed, seed])) for seed in seeds]
            return Crop(*jax.tree.map(lambda *each: np.stack(each), *crops))

        return shuffled_batches(_CROP_SEEDS, load, spec)

    def augment(self, key: PRNGKeyArray, example: Crop[Array], constants: object) -> DetectionBatch:
        crop = copy_paste.augment_crop(key, example, self.recipe.camera)
        grid, largest_px = self.model.grid(*[self._size] * 2), self.recipe.architecture.largest_px
        target = assign(crop.boxes_xyxy, crop.labels, grid, self._size, largest_px)
        return DetectionBatch(normalise(crop.image), target)

    def loss(
        self,
        variables: Variables,
        batch: DetectionBatch,
        key: PRNGKeyArray,
        mode: Mode,
        constants: Mapping[str, Array],
    ) -> Loss:
        """Objectness, CIoU box and class losses, each a mean over the positives of all devices."""
        cells, collections = self.model.apply(
            variables, batch.image, mode, mutable=["batch_stats"], rngs={"dropout": key}
        )
        target = batch.targets

        def mean(values: Array, counted: Array) -> Array:
            count = counted.sum(dtype=jnp.float32)
            count = jax.lax.pmean(count, mode.axis_name) if mode.axis_name else count
            device_count = jax.lax.psum(1, mode.axis_name) if mode.axis_name else 1
            return values.sum() / jnp.maximum(count, 1 / device_count)

        truth, is_positive = target.boxes_xyxy[:, :, None], target.is_positive
        box_loss = jnp.where(is_positive, 1 - boxes.ciou(cells.boxes_xyxy, truth), 0)
        # The objectness target rises with the IoU, so that NMS keeps the better box.
        quality = is_positive * (jax.lax.stop_gradient(1 + boxes.iou(cells.boxes_xyxy, truth)) / 2)
        objectness_loss = optax.sigmoid_binary_cross_entropy(cells.objectness, quality)
        objectness_loss *= is_positive | target.is_negative
        parts = {
            "objectness_loss": mean(objectness_loss, is_positive),
            "box_loss": mean(box_loss, is_positive),
            "class_loss": mean(*self._class_loss(variables, cells.embedding, target, constants)),
        }
        total = parts["objectness_loss"] + _BOX_WEIGHT * parts["box_loss"]
        return Loss(total + _CLASS_WEIGHT * parts["class_loss"], dict(collections), parts)

    def _class_loss(
        self, variables: Variables, features: Array, target: Targets, constants: Mapping[str, Array]
    ) -> tuple[Array, Array]:
        """The loss and the mask of each crop's positive cells. They are few, so are gathered."""
        max_cells = target.labels.shape[1] // 6
        mask, chosen = jax.lax.top_k(target.is_positive.any(-1).astype(jnp.float32), max_cells)
        embedding = jnp.take_along_axis(features, chosen[..., None], 1)
        logits = self.model.bind(variables).class_logits(embedding.reshape(chosen.size, -1))
        labels = jnp.take_along_axis(target.labels, chosen, 1).ravel()
        margin = self.recipe.architecture.margin(constants["m1"], constants["m2"])
        margin_logits, one_hot = heads.logits_and_targets(
            logits, labels, margin, with_unknown=self._learns_unknown
        )
        smoothed = optax.smooth_labels(one_hot, constants["label_smoothing"])
        return mask.ravel() * optax.softmax_cross_entropy(margin_logits, smoothed), mask

    def validate(self, variables: Variables) -> Validation | None:
        """Scores the network's own names, even if a classifier will give them in use."""
        held = self.data.validation[:_MAX_VALIDATION_SCENES]
        scenes = [x.scene for x in held]
        if not any(x.labels for x in scenes):
            return Validation({}, (), self.fixed_calibration)
        detect = functools.partial(self._tiled.detect, min_objectness=MIN_OBJECTNESS)
        results = devices.map_over_devices(detect, variables, (x.levels[0][:] for x in held))
        found = [suppress_nested(x, scene.size) for x, scene in zip(results, scenes, strict=True)]
        scores = AveragePrecision(scenes, found, self.data.classes, self.data.labelled)
        metrics = {"map50": scores.map50 or 0, "map50_95": scores.map50_95 or 0}
        metrics["ap50_any_sign"] = scores.ap50_any_sign
        return Validation(metrics, (sum(metrics.values()),), self.fixed_calibration)
