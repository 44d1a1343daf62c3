"""Runs a detection network over a whole frame."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from tsr_jax.arrays import Variables
from tsr_jax.data.media.images import Pixels
from tsr_jax.detection import boxes
from tsr_jax.detection.inference import tiles
from tsr_jax.detection.recipe import SIDE_MULTIPLE, DetectorArchitecture, DetectorRecipe
from tsr_jax.inference import probe
from tsr_jax.inference.card import Card
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models import detector
from tsr_jax.models.layers import Mode

MAX_BOXES = 256
_CANDIDATES = 512  # Cells of a tile. A sign takes about three.
_MAX_IOU = 0.4


class Found(NamedTuple):
    """Boxes, the likeliest first, with the chance that each is a sign and the head's logits."""

    boxes_xyxy: Any
    objectness: Any
    logits: Any

    def select(self, chosen: Any) -> "Found":
        return Found(*(each[chosen] for each in self))


def build_model(architecture: DetectorArchitecture, class_count: int) -> detector.DetectionNetwork:
    scale = architecture.logit_scale if architecture.head == "angular" else None
    return detector.build(architecture.network, architecture.width, class_count, scale)


def model_of(card: Card) -> detector.DetectionNetwork:
    return build_model(DetectorRecipe().override(card.recipe).architecture, len(card.classes))


def check_code(stored: StoredModel) -> None:
    stored.check_code(functools.partial(run_probe, model_of(stored.card)))


def run_probe(model: detector.DetectionNetwork, variables: Variables) -> tuple[Array, Array, Array]:
    """Every cell's answer. The choice among boxes is left out, since rounding can change it."""
    return _every_cell(model, variables, probe.pixels(1, SIDE_MULTIPLE, SIDE_MULTIPLE, 3))


@functools.partial(jax.jit, static_argnums=0)
def _every_cell(
    model: detector.DetectionNetwork, variables: Variables, pixels: Array
) -> tuple[Array, Array, Array]:
    cells: Any = model.apply(variables, normalise(pixels / 255), Mode())
    logits: Any = model.apply(variables, cells.embedding[0], method="name_cells")
    return cells.objectness, cells.boxes_xyxy, logits


def normalise(image: Float[Array, "... 3"]) -> Float[Array, "... 3"]:
    """Takes values from 0 to 1. In a logarithm, a sign in the shade has the edges of a lit one."""
    return jnp.log(image + 0.04) + 1.1


class Finder:
    """It compiles once for each shape of tile, and runs on the device that holds the variables."""

    def __init__(self, model: detector.DetectionNetwork, largest_px: int) -> None:
        self._model, self._largest_px = model, largest_px
        self._on_tile = jax.jit(self._tile)

    def __call__(self, variables: Variables, frame: Pixels, least: float) -> Found:
        """Gives the boxes whose objectness is at least `least`, in the frame's own pixels."""
        parts = []
        for tile in tiles.cover(frame, self._largest_px):
            result = self._on_tile(variables, tile.pixels, tile.share_xyxy, tile.sides_px)
            found = Found(*map(np.asarray, result))
            found = found.select(found.objectness >= max(least, 1e-6))
            parts.append(found._replace(boxes_xyxy=tile.in_frame(found.boxes_xyxy)))
        found = Found(*map(np.concatenate, zip(*parts, strict=True)))
        found = found.select(np.argsort(-found.objectness, kind="stable")[:MAX_BOXES])
        count, limits = len(found.objectness), np.tile(frame.shape[1::-1], 2).astype(np.float32)
        found = found._replace(boxes_xyxy=found.boxes_xyxy.clip(0, limits))
        padded = np.pad(found.boxes_xyxy, ((0, MAX_BOXES - count), (0, 0)))
        device = jax.tree.leaves(variables)[0].device
        return found.select(np.asarray(_merge(jax.device_put(padded, device)))[:count])

    def _tile(self, variables: Variables, pixels: Array, share_xyxy: Any, sides_px: Any) -> Found:
        cells: Any = self._model.apply(variables, normalise(pixels[None] / 255), Mode())
        every = cells.boxes_xyxy.reshape(-1, 4)
        scores = jax.nn.sigmoid(cells.objectness.ravel())
        scores *= tiles.believes(share_xyxy, sides_px, every)
        scores, best = jax.lax.top_k(scores, min(_CANDIDATES, len(scores)))
        scores *= boxes.nms(every[best], scores > 0, max_iou=_MAX_IOU)
        scores, kept = jax.lax.top_k(scores, min(MAX_BOXES, len(scores)))
        embedding = cells.embedding[0, best[kept] // cells.objectness.shape[-1]]
        logits = self._model.apply(variables, embedding, method="name_cells")
        return Found(every[best[kept]], scores, logits)


@jax.jit
def _merge(found: Float[Array, "n 4"]) -> Array:
    return boxes.nms(found, boxes.sizes(found).min(-1) >= 1, max_iou=_MAX_IOU)
