"""Assigns a crop's boxes to a detector's cells and anchors, as YOLOv5 does, at a fixed shape."""

from typing import Any, NamedTuple

import jax.numpy as jnp

from tsr_jax.detection import boxes
from tsr_jax.models.detector import ANCHOR_REACH, Grid
from tsr_jax.signs.synthesis.source import NO_CLASS

# Labels below that of a sign of no class.
IGNORED, EMPTY = NO_CLASS - 1, NO_CLASS - 2
SMALLEST_PX = 11
# Against the largest sign of a level, the sides up to which a box is taught, and is ignored.
_TAUGHT, _IGNORED = 1.4, 1.7
_MIN_IN_VIEW = 0.6


class Targets(NamedTuple):
    """What each cell should say. An anchor may be neither positive nor negative.

    Attributes:
        is_positive: `cells anchors`.
        is_negative: `cells anchors`.
        boxes_xyxy: `cells 4`.
        labels: `cells`.
    """

    is_positive: Any
    is_negative: Any
    boxes_xyxy: Any
    labels: Any


def assign(whole_xyxy: Any, labels: Any, grid: Grid, crop_size: int, largest_px: int) -> Targets:
    """A box goes to the three cells nearest its centre, on each anchor of about its size.

    A sign that is mostly out of view, or tiny, is ignored. One far too large for this level of the
    pyramid is background, so that its parts are not taken for signs.
    """
    seen = whole_xyxy.clip(0, crop_size)
    side = boxes.sizes(whole_xyxy).max(-1)
    in_view = boxes.areas(seen) >= _MIN_IN_VIEW * boxes.areas(whole_xyxy)
    is_taught = (labels >= NO_CLASS) & in_view & (side >= SMALLEST_PX)
    is_taught &= side <= _TAUGHT * largest_px

    offsets = abs(boxes.centres(seen) - grid.centres_xy[:, None]) / grid.strides[:, None]
    is_near = (offsets.max(-1) < 1) & (offsets.min(-1) <= 0.5) & is_taught
    ratios = boxes.sizes(seen)[:, None] / grid.anchors_wh[:, None]
    fits = ((ratios < ANCHOR_REACH) & (ratios > 1 / ANCHOR_REACH)).all(-1) & is_near[..., None]
    owner = jnp.where(fits.any(-1), offsets.sum(-1), jnp.inf).argmin(1)
    is_positive = jnp.take_along_axis(fits, owner[:, None, None], 1)[:, 0]

    is_ignored = (labels == IGNORED) | ((labels >= NO_CLASS) & (side <= _IGNORED * largest_px))
    is_ignored &= ~fits.any((0, 2))
    reach = (boxes.sizes(seen) + grid.strides[:, None]) / 2
    is_spared = (offsets * grid.strides[:, None] < reach).all(-1) & is_ignored
    is_negative = ~is_positive & ~is_spared.any(1, keepdims=True)
    return Targets(is_positive, is_negative, seen[owner], labels[owner])
