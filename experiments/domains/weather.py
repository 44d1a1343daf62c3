"""Graded rain, haze, darkness and blur, all simulated.

Augmentation and the generator have blur and darkness of their own, and the generator some haze.
"""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, UInt8
from scipy import ndimage

GRADES = (1, 2, 3, 4, 5)
Images = Float[np.ndarray, "n s s 3"]


def _rain(images: Images, strength: float, rng: np.random.Generator) -> Images:
    """Bright, slanting streaks."""
    length = images.shape[1] // 5
    drops = rng.random(images.shape[:3]) < 0.035 * strength
    streaks = np.sum([np.roll(drops, (row, row // 3), (1, 2)) for row in range(length)], 0)
    cover = ndimage.gaussian_filter(np.minimum(streaks, 1.0), (0, 0.5, 0.5))[..., None]
    light = np.minimum(1, 2 * images.mean((1, 2, 3), keepdims=True) + 0.1)
    return images + 0.8 * cover * (light - images)


def _haze(images: Images, strength: float, rng: np.random.Generator) -> Images:
    """Koschmieder's law, down to a transmission of 5%, under a sensor's noise."""
    transmission = np.exp(-3 * strength)
    return transmission * images + (1 - transmission) * 0.8 + rng.normal(0, 0.004, images.shape)


def _darkness(images: Images, strength: float, rng: np.random.Generator) -> Images:
    """Up to five stops less light, under a sensor's noise."""
    return images * 2 ** (-5 * strength) + rng.normal(0, 0.004, images.shape)


def _blur(images: Images, strength: float, rng: np.random.Generator) -> Images:
    sigma_px = 0.06 * strength * images.shape[1]
    return ndimage.gaussian_filter(images, (0, sigma_px, sigma_px, 0))


KINDS: dict[str, Callable[[Images, float, np.random.Generator], Images]] = {
    "rain": _rain,
    "haze": _haze,
    "darkness": _darkness,
    "blur": _blur,
}


def apply(kind: str, grade: int, pixels: UInt8[np.ndarray, "n s s 3"]) -> np.ndarray:
    changed = KINDS[kind](
        pixels / np.float32(255), grade / GRADES[-1], np.random.default_rng(grade)
    )
    return np.rint(255 * changed.clip(0, 1)).astype(np.uint8)
