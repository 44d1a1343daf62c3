"""Makes readings regular: no stops, reversals or dead channels, and the Ecodyn3's spacing."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage, sparse

from tsr_jax.data import spill
from tsr_jax.markings.scans.scan import CHANNELS, PITCH_M, WIDTH_M, Readings, Scan

# Rows spaced within these bounds stay as they are, since resampling would blur short dashes.
_CLOSEST_M, _FARTHEST_M = 0.25, 0.6
_LONGEST_BRIDGE_M = 1.3
_BLOCK_ROWS = 256
_PAINT_RL = 60


def progress(distance_m: Any) -> Any:
    """The distance, with the sign that makes most of its steps positive."""
    return distance_m if np.sign(np.diff(distance_m)).sum() >= 0 else -distance_m


def first_pass(distance_m: Any) -> Any:
    """Marks the rows that do not lie behind an earlier one."""
    driven = progress(distance_m)
    return driven >= np.maximum.accumulate(driven)


def pitch(distance_m: Any) -> float:
    """The step in which half of the road was covered. Stops and a few gaps do not move it."""
    steps = np.sort(abs(np.diff(distance_m)))
    weights = np.cumsum(np.minimum(steps, np.quantile(steps, 0.99)))
    return float(steps[np.searchsorted(weights, weights[-1] / 2)] or steps[-1])


def make_regular(name: str, readings: Readings) -> Scan:
    """Mends the readings' arrays in place. Each row needs a distance and some R_L."""
    is_live = _mend(readings.rl)
    for part in spill.in_blocks(len(is_live)):
        is_live[part] &= ~_dropped(readings.rl[part])
    if readings.luminance is not None:
        _mend(readings.luminance)
    native_m = pitch(readings.distance_m)
    rows = _rows(readings.distance_m, max(_LONGEST_BRIDGE_M, 2.5 * native_m))
    across = _channels(readings.rl.shape[1], readings.width_m)
    count, channels = len(rows.before), readings.rl.shape[1]
    is_same = rows.means.shape == (count, count)

    def resampled(values: Any, across: Any = None) -> Any:
        def block(part: slice) -> Any:
            weights = rows.weights(part)
            used = slice(weights.indices.min(), weights.indices.max() + 1)
            mixed = weights[:, used].astype(np.result_type(values, np.float32)) @ values[used]
            mixed = mixed if across is None else mixed @ across
            return mixed > 0.99 if values.dtype == bool else mixed

        is_ready = values is None or (is_same and across is None)
        return values if is_ready else spill.by_rows(block, count)

    stretch = 1 if across is None else across.shape[1] / channels
    return Scan(
        name,
        resampled(readings.distance_m),
        resampled(readings.rl, across),
        resampled(readings.luminance, across),
        resampled(readings.position),
        resampled(readings.paint, across),
        rows.is_measured,
        resampled(is_live, across),
        readings.width_m,
        readings.distance_m[0] if readings.origin_m is None else readings.origin_m,
        (max(1, round(native_m / PITCH_M)), int(np.ceil(stretch))),
        max(stretch, 1),
        readings.last_m,
    )


class _Rows(NamedTuple):
    """Each new row lies a `share` of the way from one of the `means` of close rows to the next."""

    means: Any
    before: Any
    share: Any
    is_measured: Any

    def weights(self, part: slice) -> Any:
        before, share = self.before[part], self.share[part]
        return (
            sparse.diags_array(1 - share) @ self.means[before]
            + sparse.diags_array(share) @ self.means[before + (share > 0)]
        )


def _rows(distance_m: Any, longest_bridge_m: float) -> _Rows:
    kept = np.flatnonzero(first_pass(distance_m)).astype(np.int32)
    driven = progress(distance_m)[kept]
    steps = np.diff(driven, prepend=driven[0])
    group = (np.cumsum(np.where(steps >= _CLOSEST_M, 1, steps / PITCH_M)) + 1e-3).astype(np.int32)
    sizes = np.bincount(group)
    ends = np.cumulative_sum(sizes, dtype=np.int32, include_initial=True)
    means = sparse.csr_array((1 / sizes[group], kept, ends), (len(sizes), len(distance_m)))

    steps = np.append(np.diff(np.bincount(group, driven) / sizes), 0)
    del driven, group, sizes
    is_gap = steps > longest_bridge_m
    parts = np.where(is_gap, 2, np.where(steps > _FARTHEST_M, np.rint(steps / PITCH_M), 1))
    before = np.repeat(np.arange(len(steps)), parts.astype(int))
    share = (np.arange(len(before)) - np.searchsorted(before, before)) / parts[before]
    return _Rows(means, before, share, ~(is_gap[before] & (share > 0)))


def _channels(count: int, width_m: float) -> Any:
    """Wide channels are repeated, so that their values stay true, and narrow ones averaged."""
    wanted = round(width_m * CHANNELS / WIDTH_M)
    if 0.8 <= count / wanted <= 1.3:
        return None
    many, few = max(count, wanted), min(count, wanted)
    nearest = np.eye(few, dtype=np.float32)[((np.arange(many) + 0.5) * few / many).astype(int)]
    return sparse.csr_array(nearest.T if count < wanted else nearest / nearest.sum(0))


def _mend(values: Any) -> Any:
    """Fills missing and dead pixels from their row, and marks those that were not."""
    is_live = spill.by_rows(lambda x: np.isfinite(values[x]), len(values))
    channels = np.arange(values.shape[1])
    for start in range(0, len(values), _BLOCK_ROWS):
        part, live = values[start : start + _BLOCK_ROWS], is_live[start : start + _BLOCK_ROWS]
        part[~live] = 0
        live &= ~_dead(part)
        if live.all():
            continue
        left = np.maximum.accumulate(np.where(live, channels, -1), 1)
        right = np.minimum.accumulate(np.where(live, channels, len(channels))[:, ::-1], 1)[:, ::-1]
        left, right = np.where(left < 0, right, left), np.where(right > channels[-1], left, right)
        low, high = (np.take_along_axis(part, x.clip(0, channels[-1]), 1) for x in (left, right))
        part[:] = low + (high - low) * (channels - left) / np.maximum(right - left, 1)
    return is_live


def _dropped(part: Any) -> Any:
    """Zeros within paint, as a code such as -1 leaves them."""
    if not (is_zero := part == 0).any():
        return is_zero
    along, across = (ndimage.maximum_filter1d(part, 3, axis) >= _PAINT_RL for axis in (0, 1))
    return is_zero & along & across & (np.median(part) > 0)


def _dead(part: Any) -> Any:
    """Channels that stand still while the others change, or are far darker than any road."""
    if len(part) < 32:
        return np.False_
    changing, level = (part[1:] != part[:-1]).mean(0), part.mean(0)
    is_stuck = (changing == 0) & (np.sort(changing)[len(level) // 4] > 0.3)
    beside = np.pad(level, 1, "reflect")
    is_stuck &= (level < 150) | (np.maximum(beside[2:], beside[:-2]) < level / 3)  # Or saturated.
    darkest = np.minimum(np.minimum(beside[2:], beside[:-2]), np.median(level))
    return is_stuck | (level < 0.2 * darkest)
