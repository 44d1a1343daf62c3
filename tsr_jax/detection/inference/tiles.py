"""Covers a frame of any size with tiles: at full resolution, and shrunk for the large signs."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from tsr_jax.data.media import images
from tsr_jax.detection import boxes
from tsr_jax.detection.recipe import SIDE_MULTIPLE

BEYOND_THE_EDGE = 96
_LONGEST_TILE_PX = 1536
# Against the largest sign of a level: the longest box that it reports, and the overlap of tiles.
_LONGEST_BOX, _OVERLAP = 1.2, 1.5
# A centre this near the border of two tiles' shares is in both, so that neither loses it.
_SLACK_PX = 6


class Tile(NamedTuple):
    """Padded pixels, and which of their boxes to believe.

    Attributes:
        corner_xy: Where the tile begins in its level.
        scale: The frame's pixels for one of the tile's.
        share_xyxy: A box's centre must lie here. Other tiles see the rest whole.
        sides_px: The range of a box's longer side. Other levels see the rest better.
    """

    pixels: images.Pixels
    corner_xy: tuple[int, int]
    scale: int
    share_xyxy: np.ndarray
    sides_px: tuple[float, float]

    def in_frame(self, boxes_xyxy: Float[np.ndarray, "n 4"]) -> Float[np.ndarray, "n 4"]:
        return np.asarray((boxes_xyxy + np.tile(self.corner_xy, 2)) * self.scale, np.float32)


def believes(
    share_xyxy: Float[np.ndarray, " 4"], sides_px: tuple[float, float], found: np.ndarray
) -> Bool[np.ndarray, " n"]:
    centres, side = boxes.centres(found), boxes.sizes(found).max(-1)
    is_ours = ((centres >= share_xyxy[:2]) & (centres <= share_xyxy[2:])).all(-1)
    return is_ours & (side >= sides_px[0]) & (side <= sides_px[1])


def cover(frame: images.Pixels, largest_px: int) -> Iterator[Tile]:
    levels = images.pyramid(frame, largest_px)
    while len(levels) > 1 and min(levels[-2].shape[:2]) <= largest_px:
        levels.pop()  # No sign is much longer than the frame is narrow.
    for number, level in enumerate(levels):
        sides_px = (
            0.8 * largest_px / images.PYRAMID_STEP if number else 0,
            math.inf if level is levels[-1] else _LONGEST_BOX * largest_px,
        )
        spans = (_spans(side, int(_OVERLAP * largest_px)) for side in level.shape[:2])
        for (top, height, *down), (left, width, *across) in itertools.product(*spans):
            part = level[top : top + height, left : left + width]
            pixels = np.full((height, width, 3), BEYOND_THE_EDGE, np.uint8)
            pixels[: part.shape[0], : part.shape[1]] = part
            share = np.float32([across[0], down[0], across[1], down[1]])
            yield Tile(pixels, (left, top), images.PYRAMID_STEP**number, share, sides_px)


def _spans(side: int, overlap: int) -> list[tuple[int, int, int, int]]:
    """Each tile's start and length along an axis, and where in it its share starts and ends."""
    count = max(1, math.ceil((side - overlap) / (_LONGEST_TILE_PX - overlap)))
    length = SIDE_MULTIPLE * math.ceil((overlap + (side - overlap) / count) / SIDE_MULTIPLE)
    margin = overlap // 2 - _SLACK_PX
    return [
        (
            start,
            length,
            margin if start else 0,
            side - start if index == count - 1 else length - margin,
        )
        for index in range(count)
        for start in [index * (length - overlap)]
    ]
