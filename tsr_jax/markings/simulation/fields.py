"""Random fields along a road, or along and across it. Noise has a standard deviation near 1."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline

from tsr_jax.markings.scans.scan import Floats, Image, Indices


def smooth_noise(rng: Generator, along_m: Floats, scale_m: float) -> Floats:
    knots = rng.normal(size=int(along_m[-1] / scale_m) + 3)
    return CubicSpline(np.arange(len(knots)), knots)(along_m / scale_m + rng.random())


def stretches(rng: Generator, along_m: Floats, mean_m: float) -> Indices:
    """Each row's stretch, numbered from 0. The boundaries are a Poisson process."""
    return np.cumsum(rng.random(len(along_m)) < np.diff(along_m, prepend=along_m[0]) / mean_m)


def value_noise(rng: Generator, shape: tuple[int, int], rows: float, channels: float) -> Image:
    """Bilinear value noise, in patches of about that many rows and channels."""
    values = white_noise(rng, (int(shape[0] / rows) + 3, int(shape[1] / channels) + 3))
    for axis, scale in ((1, channels), (0, rows)):
        share, index = np.modf(np.arange(shape[axis], dtype=np.float32) / scale + rng.random())
        low, high = (values.take(index.astype(int) + x, axis) for x in (0, 1))
        values = low + (high - low) * np.expand_dims(share, 1 - axis)
    return 1.5 * values


def white_noise(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def log_uniform(
    rng: Generator, low: np.ndarray | float, high: np.ndarray | float, count: int | None = None
) -> Any:
    """A float, or an array of `count`."""
    return low * (high / low) ** rng.random(count)
