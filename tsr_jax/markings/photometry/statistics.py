"""Figures of R_L and L over a segment or an interval."""

import functools
from typing import Any, NamedTuple

import numpy as np

from tsr_jax.markings.photometry.sampling import Sampled

# EN 1436, for dry white paint. R1 is for yellow only, and R0 means that nothing is required.
_CLASSES = {"below R2": 0, "R2": 100, "R3": 150, "R4": 200, "R5": 300}


class Figures(NamedTuple):
    """For each group of samples, weighted by length. A contrast is paint over road."""

    rl_mean: Any
    rl_min: Any
    rl_max: Any
    rl_std: Any
    share_above_threshold: Any
    l_mean: Any
    rl_paint_over_road: Any
    l_paint_over_road: Any


def en1436_class(rl: Any) -> Any:
    names = np.array([*_CLASSES, ""])
    return names[np.where(np.isnan(rl), -1, np.digitize(rl, list(_CLASSES.values())[1:]))]


def mean_by(sampled: Sampled, group: Any, count: int, values: Any) -> Any:
    """`group` numbers the samples, with -1 for those to leave out."""
    weights = np.where(np.isfinite(values), sampled.samples.road_m, 0)
    sums, totals = (
        np.bincount(group + 1, x * weights, count + 1)[1:] for x in (np.nan_to_num(values), 1)
    )
    return sums / np.where(totals > 0, totals, np.nan)


def summarise(sampled: Sampled, group: Any, count: int, threshold: float = 0) -> Figures:
    samples, bins = sampled.samples, group + 1
    mean = functools.partial(mean_by, sampled, group, count)

    def extreme(pick: Any) -> Any:
        found = np.full(count + 1, np.nan)
        pick.at(found, bins, samples.rl)
        return found[1:]

    rl = mean(samples.rl)
    luminance = mean(np.where(samples.luminance > 0, samples.luminance, np.nan))
    spread = np.sqrt(np.maximum(mean(samples.rl**2) - rl**2, 0))
    road_rl, road_l = (
        np.maximum(mean(x[samples.row]), 1) for x in (sampled.road_rl, sampled.road_l)
    )
    figures = extreme(np.fmin), extreme(np.fmax), spread, mean(samples.rl >= threshold)
    # Rounded here, so that a verdict agrees with the figure that is printed beside it.
    return Figures(rl.round(1), *figures, luminance, rl / road_rl, luminance / road_l)


def by_segment(sampled: Sampled, count: int, threshold: float = 0) -> Figures:
    return summarise(sampled, sampled.samples.segment, count, threshold)
