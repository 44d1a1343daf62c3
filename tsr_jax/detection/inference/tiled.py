"""The second stage, tiled inference: runs the network on each tile, and merges the boxes by NMS."""

import functools
from collections.abc import Iterable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from tsr_jax.arrays import Variables
from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.detection import boxes
from tsr_jax.detection.inference import tiles
from tsr_jax.detection.inference.detections import Detections
from tsr_jax.detection.inference.frames import DetectedFrame, Input
from tsr_jax.detection.recipe import SIDE_MULTIPLE, DetectorArchitecture, DetectorRecipe
from tsr_jax.inference import open_set, probe
from tsr_jax.inference.card import Card
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models import detector
from tsr_jax.models.layers import Mode
from tsr_jax.parallel import devices

MAX_BOXES = 256
_PRE_NMS_TOP_K = 512  # Cells of a tile. A sign takes about three.
_NMS_IOU = 0.4


def build_model(architecture: DetectorArchitecture, class_count: int) -> detector.DetectionNetwork:
    scale = architecture.logit_scale if architecture.head == "angular" else None
    return detector.build(architecture.network, architecture.width, class_count, scale)


def model_of(card: Card) -> detector.DetectionNetwork:
    return build_model(DetectorRecipe().override(card.recipe).architecture, len(card.classes))


def check_code(stored: StoredModel) -> None:
    stored.check_code(functools.partial(run_probe, model_of(stored.card)))


def run_probe(model: detector.DetectionNetwork, variables: Variables) -> tuple[Array, Array, Array]:
    """Every cell's outputs. NMS is left out, since rounding can change its choice."""
    return _dense_outputs(model, variables, probe.pixels(1, SIDE_MULTIPLE, SIDE_MULTIPLE, 3))


@functools.partial(jax.jit, static_argnums=0)
def _dense_outputs(
    model: detector.DetectionNetwork, variables: Variables, pixels: Array
) -> tuple[Array, Array, Array]:
    network = model.bind(variables)
    cells = network(normalise(pixels / 255), Mode())
    return cells.objectness, cells.boxes_xyxy, network.class_logits(cells.embedding[0])


def normalise(image: Float[Array, "... 3"]) -> Float[Array, "... 3"]:
    """Takes values from 0 to 1. In a logarithm, a sign in the shade has the edges of a lit one."""
    return jnp.log(image + 0.04) + 1.1


class TiledInference:
    """Compiles once for each shape of tile. The probabilities are those of the network's head."""

    def __init__(
        self, model: detector.DetectionNetwork, largest_px: int, unknown_logit: float
    ) -> None:
        self._model, self._largest_px, self._unknown_logit = model, largest_px, unknown_logit
        self._run_tile = jax.jit(self._tile_outputs)

    def detect_frames(
        self, variables: Variables, frames: Iterable[Input], min_objectness: float
    ) -> Iterator[DetectedFrame | Unreadable]:
        """Decodes and detects one frame on each device at a time, and yields them in order."""

        def run(variables: Variables, frame: Input) -> DetectedFrame | Unreadable:
            try:
                pixels = images.decode(frame.source)
            except images.UnreadableImageError as error:
                return Unreadable(frame.name, str(error))
            detections = self.detect(variables, pixels, min_objectness)
            detections.frame[:], detections.time_s[:] = frame.number, frame.time_s
            return DetectedFrame(frame.name, frame.number, frame.time_s, pixels, detections)

        return devices.map_over_devices(run, variables, frames)

    def detect(
        self, variables: Variables, pixels: images.Pixels, min_objectness: float
    ) -> Detections:
        """Runs on the device that holds the variables. The highest objectness comes first."""
        parts = []
        for tile in tiles.cover(pixels, self._largest_px):
            xyxy, objectness, logits = map(np.asarray, self._run_tile(variables, tile))
            kept = objectness >= max(min_objectness, 1e-6)
            parts.append((tile.in_frame(xyxy[kept]), objectness[kept], logits[kept]))
        xyxy, objectness, logits = map(np.concatenate, zip(*parts, strict=True))
        xyxy = xyxy.clip(0, np.tile(pixels.shape[1::-1], 2).astype(np.float32))
        best = np.argsort(-objectness, kind="stable")[:MAX_BOXES]
        padded = np.pad(xyxy[best], ((0, MAX_BOXES - len(best)), (0, 0)))
        device = jax.tree.leaves(variables)[0].device
        best = best[np.asarray(_nms_across_tiles(jax.device_put(padded, device)))[: len(best)]]
        probabilities = open_set.probabilities(logits[best], self._unknown_logit)
        frame, time_s = np.zeros(len(best), int), np.zeros(len(best))
        return Detections(xyxy[best], objectness[best], probabilities, frame, time_s)

    def _tile_outputs(self, variables: Variables, tile: tiles.Tile) -> tuple[Array, Array, Array]:
        """Boxes, objectness and logits. A suppressed box has an objectness of zero."""
        network = self._model.bind(variables)
        cells = network(normalise(jnp.asarray(tile.pixels)[None] / 255), Mode())
        xyxy = cells.boxes_xyxy.reshape(-1, 4)
        scores = jax.nn.sigmoid(cells.objectness.ravel())
        scores *= tile.is_responsible(xyxy)
        scores, best = jax.lax.top_k(scores, min(_PRE_NMS_TOP_K, len(scores)))
        scores *= boxes.nms(xyxy[best], scores > 0, max_iou=_NMS_IOU)
        scores, kept = jax.lax.top_k(scores, min(MAX_BOXES, len(scores)))
        embedding = cells.embedding[0, best[kept] // cells.objectness.shape[-1]]
        return xyxy[best[kept]], scores, network.class_logits(embedding)


@jax.jit
def _nms_across_tiles(xyxy: Float[Array, "n 4"]) -> Bool[Array, " n"]:
    return boxes.nms(xyxy, boxes.sizes(xyxy).min(-1) >= 1, max_iou=_NMS_IOU)
