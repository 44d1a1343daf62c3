"""Resamples readings to the Ecodyn3's grid, without stops, reversals or dead channels."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

from tsr_jax.data import memmap
from tsr_jax.markings.scans import scan
from tsr_jax.markings.scans.scan import Flags, Floats, Image, Indices, Mask, Readings, Scan

# Rows spaced within these bounds stay as they are, since resampling would blur short dashes.
_MIN_PITCH_M, _MAX_PITCH_M = 0.25, 0.6
_MAX_BRIDGED_M = 1.3
_BLOCK_ROWS = 256
_PAINT_RL = 60


def progress(distance_m: Floats) -> Floats:
    """The distance, with the sign that makes most of its steps positive."""
    return distance_m if np.sign(np.diff(distance_m)).sum() >= 0 else -distance_m


def pitch(distance_m: Floats) -> float:
    """The median step, weighted by length, so that stops and a few gaps do not move it."""
    steps = np.sort(abs(np.diff(distance_m)))
    weights = np.cumsum(np.minimum(steps, np.quantile(steps, 0.99)))
    return float(steps[np.searchsorted(weights, weights[-1] / 2)] or steps[-1])


def make_regular(name: str, readings: Readings) -> Scan:
    """Fills in the readings' missing pixels in place. Each row needs a distance and some R_L."""
    is_live = _fill_missing(readings.rl)
    for part in memmap.in_blocks(len(is_live)):
        is_live[part] &= ~_dropouts(readings.rl[part])
    if readings.luminance is not None:
        _fill_missing(readings.luminance)
    native_m = pitch(readings.distance_m)
    rows = _row_resampling(readings.distance_m, max(_MAX_BRIDGED_M, 2.5 * native_m))
    across = _channel_resampling(readings.rl.shape[1], readings.width_m)
    count, channels = len(rows.before), readings.rl.shape[1]
    is_same = rows.means.shape == (count, count)

    def resampled(values: np.ndarray, across: sparse.csr_array | None = None) -> np.ndarray:
        def block(part: slice) -> np.ndarray:
            weights = rows.weights(part)
            used = slice(weights.indices.min(), weights.indices.max() + 1)
            mixed = weights[:, used].astype(np.result_type(values, np.float32)) @ values[used]
            mixed = mixed if across is None else mixed @ across
            return mixed > 0.99 if values.dtype == bool else mixed

        return values if is_same and across is None else memmap.by_rows(block, count)

    stretch = 1 if across is None else across.shape[1] / channels
    return Scan(
        name,
        resampled(readings.distance_m),
        resampled(readings.rl, across),
        None if readings.luminance is None else resampled(readings.luminance, across),
        None if readings.position is None else resampled(readings.position),
        None if readings.paint is None else resampled(readings.paint, across),
        rows.is_measured,
        resampled(is_live, across),
        readings.width_m,
        readings.distance_m[0] if readings.origin_m is None else readings.origin_m,
        (max(1, round(native_m / scan.PITCH_M)), int(np.ceil(stretch))),
        max(stretch, 1),
        readings.last_m,
    )


class _RowResampling(NamedTuple):
    """`means` averages rows that are too close. A new row is interpolated between two of those."""

    means: sparse.csr_array
    before: Indices
    share: Floats
    is_measured: Flags

    def weights(self, part: slice) -> sparse.csr_array:
        before, share = self.before[part], self.share[part]
        first, second = self.means[before], self.means[before + (share > 0)]
        return sparse.diags_array(1 - share) @ first + sparse.diags_array(share) @ second


def _row_resampling(distance_m: Floats, max_bridged_m: float) -> _RowResampling:
    driven = progress(distance_m)
    kept = np.flatnonzero(driven >= np.maximum.accumulate(driven)).astype(np.int32)  # No reversals.
    driven = driven[kept]
    steps = np.diff(driven, prepend=driven[0])
    steps = np.where(steps >= _MIN_PITCH_M, 1, steps / scan.PITCH_M)  # In rows of the grid.
    group = (np.cumsum(steps) + 1e-3).astype(np.int32)
    sizes = np.bincount(group)
    ends = np.cumulative_sum(sizes, dtype=np.int32, include_initial=True)
    means = sparse.csr_array((1 / sizes[group], kept, ends), (len(sizes), len(distance_m)))

    steps = np.append(np.diff(np.bincount(group, driven) / sizes), 0)
    del driven, group, sizes
    is_gap = steps > max_bridged_m
    parts = np.where(is_gap, 2, np.where(steps > _MAX_PITCH_M, np.rint(steps / scan.PITCH_M), 1))
    before = np.repeat(np.arange(len(steps)), parts.astype(int))
    share = (np.arange(len(before)) - np.searchsorted(before, before)) / parts[before]
    return _RowResampling(means, before, share, ~(is_gap[before] & (share > 0)))


def _channel_resampling(count: int, width_m: float) -> sparse.csr_array | None:
    """A matrix that averages narrow channels, or repeats wide ones so as to keep their values."""
    wanted = round(width_m * scan.CHANNELS / scan.WIDTH_M)
    if 0.8 <= count / wanted <= 1.3:
        return None
    many, few = max(count, wanted), min(count, wanted)
    nearest = np.eye(few, dtype=np.float32)[((np.arange(many) + 0.5) * few / many).astype(int)]
    return sparse.csr_array(nearest.T if count < wanted else nearest / nearest.sum(0))


def _fill_missing(values: Image) -> Mask:
    """Interpolates missing and dead pixels along their row, and gives a mask of the others."""
    is_live = memmap.by_rows(lambda x: np.isfinite(values[x]), len(values))
    channels = np.arange(values.shape[1])
    for start in range(0, len(values), _BLOCK_ROWS):
        part, live = values[start : start + _BLOCK_ROWS], is_live[start : start + _BLOCK_ROWS]
        part[~live] = 0
        live &= ~_dead_channels(part)
        if live.all():
            continue
        left = np.maximum.accumulate(np.where(live, channels, -1), 1)
        right = np.minimum.accumulate(np.where(live, channels, len(channels))[:, ::-1], 1)[:, ::-1]
        left, right = np.where(left < 0, right, left), np.where(right > channels[-1], left, right)
        low, high = (np.take_along_axis(part, x.clip(0, channels[-1]), 1) for x in (left, right))
        part[:] = low + (high - low) * (channels - left) / np.maximum(right - left, 1)
    return is_live


def _dropouts(part: Image) -> Mask:
    """Zeros within paint, as a code such as -1 leaves them."""
    if not (is_zero := part == 0).any():
        return is_zero
    along, across = (ndimage.maximum_filter1d(part, 3, axis) >= _PAINT_RL for axis in (0, 1))
    return is_zero & along & across & (np.median(part) > 0)


def _dead_channels(part: Image) -> Flags | np.bool_:
    """Channels that are constant while the others change, or are far darker than any road."""
    if len(part) < 32:
        return np.False_
    changing, level = (part[1:] != part[:-1]).mean(0), part.mean(0)
    is_stuck = (changing == 0) & (np.sort(changing)[len(level) // 4] > 0.3)
    beside = np.pad(level, 1, "reflect")
    is_stuck &= (level < 150) | (np.maximum(beside[2:], beside[:-2]) < level / 3)  # Or saturated.
    darkest = np.minimum(np.minimum(beside[2:], beside[:-2]), np.median(level))
    return is_stuck | (level < 0.2 * darkest)
