"""Covers a frame of any size with tiles: at full resolution, and shrunk for the large signs."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from tsr_jax.data.media import images
from tsr_jax.detection import boxes
from tsr_jax.detection.recipe import SIDE_MULTIPLE

PAD_VALUE = 96
_MAX_TILE_PX = 1536
# In multiples of `largest_px`: the longest box that a level reports, and the overlap of tiles.
_MAX_BOX_SIDE, _OVERLAP = 1.2, 1.5
# A centre this near the border of two tiles' cores is in both, so that neither loses it.
_SLACK_PX = 6


class Tile(NamedTuple):
    """Padded pixels, and which boxes the tile is responsible for.

    Attributes:
        corner_xy: Where the tile begins in its level.
        scale: The frame's pixels for one of the tile's.
        core_xyxy: A box's centre must lie here. Other tiles see the rest whole.
        side_range_px: The range of a box's longer side. Other levels see the rest better.
    """

    pixels: images.Pixels
    corner_xy: tuple[int, int]
    scale: int
    core_xyxy: Float[np.ndarray, " 4"]
    side_range_px: tuple[float, float]

    def in_frame(self, boxes_xyxy: Float[np.ndarray, "n 4"]) -> Float[np.ndarray, "n 4"]:
        return np.asarray((boxes_xyxy + np.tile(self.corner_xy, 2)) * self.scale, np.float32)

    def is_responsible(self, boxes_xyxy: boxes.ArrayT) -> boxes.ArrayT:
        centres, side = boxes.centres(boxes_xyxy), boxes.sizes(boxes_xyxy).max(-1)
        in_core = ((centres >= self.core_xyxy[:2]) & (centres <= self.core_xyxy[2:])).all(-1)
        return in_core & (side >= self.side_range_px[0]) & (side <= self.side_range_px[1])


def cover(frame: images.Pixels, largest_px: int) -> Iterator[Tile]:
    levels = images.pyramid(frame, largest_px)
    while len(levels) > 1 and min(levels[-2].shape[:2]) <= largest_px:
        levels.pop()  # No sign is much longer than the frame is narrow.
    for number, level in enumerate(levels):
        side_range_px = (
            0.8 * largest_px / images.PYRAMID_STEP if number else 0,
            math.inf if level is levels[-1] else _MAX_BOX_SIDE * largest_px,
        )
        spans = (_spans(side, int(_OVERLAP * largest_px)) for side in level.shape[:2])
        for (top, height, *down), (left, width, *across) in itertools.product(*spans):
            part = level[top : top + height, left : left + width]
            pixels = np.full((height, width, 3), PAD_VALUE, np.uint8)
            pixels[: part.shape[0], : part.shape[1]] = part
            core = np.array([across[0], down[0], across[1], down[1]], np.float32)
            yield Tile(pixels, (left, top), images.PYRAMID_STEP**number, core, side_range_px)


def _spans(side: int, overlap: int) -> Iterator[tuple[int, int, int, int]]:
    """Each tile's start and length along an axis, and where in it its core starts and ends."""
    count = max(1, math.ceil((side - overlap) / (_MAX_TILE_PX - overlap)))
    length = SIDE_MULTIPLE * math.ceil((overlap + (side - overlap) / count) / SIDE_MULTIPLE)
    margin = overlap // 2 - _SLACK_PX
    for index in range(count):
        start = index * (length - overlap)
        core_end = side - start if index == count - 1 else length - margin
        yield start, length, margin if start else 0, core_end
