"""Flood fill: finds the region under a click of the fill tool."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from tsr_jax.errors import TsrError

_MIN_CONTRAST, _MAX_WIDTH_SHARE = 1.15, 0.7
_ROAD_ROWS = 10


def region(
    image: Float[np.ndarray, "h w"], is_paint: Bool[np.ndarray, "h w"], seed: tuple[int, int]
) -> Bool[np.ndarray, "h w"]:
    """The piece of paint at the seed, or the hole in one, or else what is about as bright."""
    if is_paint[seed]:
        return _connected(is_paint, seed, connectivity=2)
    bare = _connected(~is_paint, seed)
    if not (bare[[0, -1]].any() or bare[:, [0, -1]].any()):
        return bare
    nearby = slice(max(seed[0] - _ROAD_ROWS, 0), seed[0] + _ROAD_ROWS)
    road, smooth = np.median(image[nearby]), ndimage.median_filter(image, 3)
    level = max(smooth[seed], (smooth[seed] + image[seed]) / 2)
    bright = _connected(np.maximum(smooth, image * is_paint) >= (road + level) / 2, seed)
    bright |= ndimage.binary_dilation(bright) & (image >= (road + level) / 2)
    width_share = np.median(bright[bright.any(1)].mean(1))
    if level < _MIN_CONTRAST * road + 1 or width_share > _MAX_WIDTH_SHARE:
        raise TsrError("Nothing there stands out from the road. Try the other strip, or the brush.")
    return bright


def _connected(mask: np.ndarray, seed: tuple[int, int], connectivity: int = 1) -> np.ndarray:
    mask = mask.copy()
    mask[seed] = True
    labels, _ = ndimage.label(mask, ndimage.generate_binary_structure(2, connectivity))
    return labels == labels[seed]
