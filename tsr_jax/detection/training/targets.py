"""Assigns a crop's boxes to a detector's cells and anchors, as YOLOv5 does, at a fixed shape."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from tsr_jax.detection import boxes
from tsr_jax.models.detector import ANCHOR_RATIO, Grid
from tsr_jax.signs.synthesis.source import NO_CLASS

# The labels of an ignore region and of padding. `NO_CLASS` is that of a sign of no class.
IGNORED, EMPTY = NO_CLASS - 1, NO_CLASS - 2
SMALLEST_PX = 11
# In multiples of `largest_px`, the longest side of a target and of an ignore region.
_MAX_TARGET_SIDE, _MAX_IGNORED_SIDE = 1.4, 1.7
_MIN_IN_VIEW = 0.6


class Targets(NamedTuple):
    """What each cell should predict. An anchor in an ignore region is in neither mask."""

    is_positive: Bool[Array, "*n cells anchors"]
    is_negative: Bool[Array, "*n cells anchors"]
    boxes_xyxy: Float[Array, "*n cells 4"]
    labels: Int[Array, "*n cells"]


def assign(
    xyxy: Float[Array, "n 4"], labels: Int[Array, " n"], grid: Grid, crop_size: int, largest_px: int
) -> Targets:
    """A box goes to the three cells nearest its centre, on each anchor of about its size.

    A sign that is mostly out of view, or tiny, is ignored. One far too large for this level of the
    pyramid is background, so that its parts are not taken for signs.
    """
    clipped = xyxy.clip(0, crop_size)
    side = boxes.sizes(xyxy).max(-1)
    in_view = boxes.areas(clipped) >= _MIN_IN_VIEW * boxes.areas(xyxy)
    is_target = (labels >= NO_CLASS) & in_view & (side >= SMALLEST_PX)
    is_target &= side <= _MAX_TARGET_SIDE * largest_px

    offsets = abs(boxes.centres(clipped) - grid.centres_xy[:, None]) / grid.strides[:, None]
    is_near = (offsets.max(-1) < 1) & (offsets.min(-1) <= 0.5) & is_target
    ratios = boxes.sizes(clipped)[:, None] / grid.anchors_wh[:, None]
    fits = ((ratios < ANCHOR_RATIO) & (ratios > 1 / ANCHOR_RATIO)).all(-1) & is_near[..., None]
    owner = jnp.where(fits.any(-1), offsets.sum(-1), jnp.inf).argmin(1)
    is_positive = jnp.take_along_axis(fits, owner[:, None, None], 1)[:, 0]

    is_sign = (labels >= NO_CLASS) & (side <= _MAX_IGNORED_SIDE * largest_px)
    is_ignored = ((labels == IGNORED) | is_sign) & ~fits.any((0, 2))
    reach = (boxes.sizes(clipped) + grid.strides[:, None]) / 2
    in_ignore_region = (offsets * grid.strides[:, None] < reach).all(-1) & is_ignored
    is_negative = ~is_positive & ~in_ignore_region.any(1, keepdims=True)
    return Targets(is_positive, is_negative, clipped[owner], labels[owner])
