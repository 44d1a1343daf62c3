"""Random quantities that vary along a road, or along and across it. Their spread is about 1."""

from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline


def drift(rng: np.random.Generator, along_m: Any, scale_m: float) -> Any:
    knots = rng.normal(size=int(along_m[-1] / scale_m) + 3)
    return CubicSpline(np.arange(len(knots)), knots)(along_m / scale_m + rng.random())


def stretches(rng: np.random.Generator, along_m: Any, mean_m: float) -> Any:
    """Numbers the rows by stretches of random lengths, from 0."""
    return np.cumsum(rng.random(len(along_m)) < np.diff(along_m, prepend=along_m[0]) / mean_m)


def blotches(rng: np.random.Generator, shape: tuple[int, int], rows: float, channels: float) -> Any:
    """Patches of about that many rows and channels."""
    values = noise(rng, (int(shape[0] / rows) + 3, int(shape[1] / channels) + 3))
    for axis, scale in ((1, channels), (0, rows)):
        share, index = np.modf(np.arange(shape[axis], dtype=np.float32) / scale + rng.random())
        low, high = (values.take(index.astype(int) + x, axis) for x in (0, 1))
        values = low + (high - low) * np.expand_dims(share, 1 - axis)
    return 1.5 * values


def noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Any:
    return rng.standard_normal(shape, np.float32)


def log_uniform(rng: np.random.Generator, low: Any, high: Any, count: int | None = None) -> Any:
    return low * (high / low) ** rng.random(count)
