"""Statistics of R_L and L over a segment or an interval."""

import functools
from typing import NamedTuple

import numpy as np

from tsr_jax.markings.photometry.sampling import Photometry
from tsr_jax.markings.scans.scan import Floats, Indices

# EN 1436, for dry white paint. R1 is for yellow only, and R0 means that nothing is required.
_CLASSES = {"below R2": 0, "R2": 100, "R3": 150, "R4": 200, "R5": 300}


class PaintStatistics(NamedTuple):
    """For each group of samples, weighted by length. A contrast is paint over road."""

    rl_mean: Floats
    rl_min: Floats
    rl_max: Floats
    rl_std: Floats
    share_above_threshold: Floats
    l_mean: Floats
    rl_paint_over_road: Floats
    l_paint_over_road: Floats


def en1436_class(rl: Floats) -> np.ndarray:
    names = np.array([*_CLASSES, ""])
    return names[np.where(np.isnan(rl), -1, np.digitize(rl, list(_CLASSES.values())[1:]))]


def mean_by(sampled: Photometry, group: Indices, count: int, values: np.ndarray) -> Floats:
    """`group` numbers the samples, with -1 for those to leave out."""
    weights = np.where(np.isfinite(values), sampled.samples.road_m, 0)
    sums = np.bincount(group + 1, np.nan_to_num(values) * weights, count + 1)[1:]
    totals = np.bincount(group + 1, weights, count + 1)[1:]
    return sums / np.where(totals > 0, totals, np.nan)


def summarise(
    sampled: Photometry, group: Indices, count: int, threshold: float = 0
) -> PaintStatistics:
    samples, bins = sampled.samples, group + 1
    mean = functools.partial(mean_by, sampled, group, count)

    def extreme(pick: np.ufunc) -> Floats:
        found = np.full(count + 1, np.nan)
        pick.at(found, bins, samples.rl)
        return found[1:]

    rl = mean(samples.rl)
    luminance = mean(np.where(samples.luminance > 0, samples.luminance, np.nan))
    std = np.sqrt(np.maximum(mean(samples.rl**2) - rl**2, 0))
    road_rl = np.maximum(mean(sampled.road_rl[samples.row]), 1)
    road_l = np.maximum(mean(sampled.road_l[samples.row]), 1)
    stats = extreme(np.fmin), extreme(np.fmax), std, mean(samples.rl >= threshold)
    # Rounded here, so that a verdict agrees with the figure that is printed beside it.
    return PaintStatistics(rl.round(1), *stats, luminance, rl / road_rl, luminance / road_l)


def by_segment(sampled: Photometry, count: int, threshold: float = 0) -> PaintStatistics:
    return summarise(sampled, sampled.samples.segment, count, threshold)
