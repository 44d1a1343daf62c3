"""Looks in the readings themselves for a faint line beside the one that the U-Net found.

The U-Net takes such a stripe for the trace of a removed line, which it may be.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tsr_jax.markings.identification.segments import Identification
from tsr_jax.markings.photometry.sampling import Photometry
from tsr_jax.markings.scans.scan import PITCH_M, Flags, Floats, Indices, Mask, Scan

# A stripe's contrasts with the road, in R_L and in L, add up to at least the first of these plus
# the second times the noise. The third is a floor under the road's R_L.
_MIN_CONTRAST, _NOISE_FACTOR, _MIN_RL = 0.3, 1.0, 8
# Its middle is at most this far from the road on either side.
_FLANK_M = 0.2
# Its dashes are joined across a gap of twice this many cells, to a line of at least this length.
_CELL_M, _REACH_CELLS, _MIN_LENGTH_M, _MIN_PAINTED = 4.0, 2, 40.0, 0.08
_STRAIGHT_M = 0.045
# The minimum ratio and difference between R_L and the road's, for a faint and for a clear stripe.
_FAINT, _CLEAR = (1.35, 4), (1.6, 15)
# Contrasts in L. By day, a removed line is dark or hardly shows, and paint is light.
_DARK, _PALE, _LIGHT = -0.03, 0.1, 0.32
# The lines of a pair are about as wide as each other, and at most this far apart.
_ALIKE, _APART_M = 1.3, 0.4
# The brightest line is what has this share of the highest R_L within this distance.
_AS_BRIGHT, _NEARBY_M = 0.5, 15
# A line's samples lie this near its axis.
_IN_LINE_M = 0.13
# A stripe is paint if it joins more than this many samples of a line that the U-Net found.
_MIN_FOUND = 20
_BLOCK_ROWS = 4096


class Stripes(NamedTuple):
    """Rows of faint lines. `is_paint` marks one of a pair, or one as light as paint by day."""

    row: Indices
    rl: Floats
    is_paint: Flags


class _Ridges(NamedTuple):
    """The best ridge of each row that has one. `daylight` is its contrast in L, or NaN."""

    row: Indices
    channel: Floats
    rl: Floats
    daylight: Floats
    channels: Indices


class Axis(NamedTuple):
    """The brightest line's middle and width in some rows, and each sample's distance from it."""

    row: Indices
    offset_m: Floats
    width_m: Floats
    aside_m: Floats

    @property
    def is_off(self) -> Flags:
        """Marks the samples of a dimmer line."""
        return abs(self.aside_m) > _IN_LINE_M


def find_axis(scan: Scan, found: Identification, sampled: Photometry) -> Axis:
    samples, slices = sampled.samples, found.pieces.slices
    is_line = found.is_line()[samples.segment]
    brightest = np.zeros(len(scan.rl), np.float32)
    np.maximum.at(brightest, samples.row[is_line], samples.rl[is_line].astype(np.float32))
    nearby = ndimage.grey_closing(brightest, round(2 * _NEARBY_M / PITCH_M) | 1)
    is_bright = is_line & (samples.rl >= _AS_BRIGHT * nearby[samples.row])
    own = np.flatnonzero(is_bright)
    own = own[np.argsort(samples.row[own], kind="stable")]
    if not len(own):
        return Axis(np.zeros(1, np.intp), np.zeros(1), np.full(1, np.inf), np.zeros(len(is_line)))
    rows, offset_m = samples.row[own], slices.offset_m[samples.slice].astype(np.float32)
    aside_m = (offset_m - np.interp(samples.row, rows, offset_m[own])) * (is_line & ~is_bright)
    width_m = (slices.size[samples.slice[own]] * scan.channel_m).astype(np.float32)
    return Axis(rows, offset_m[own], width_m, aside_m.astype(np.float32))


def find_stripes(
    scan: Scan, found: Identification, sampled: Photometry, axis: Axis, is_checked: Flags
) -> Stripes:
    """What an operator has erased is left alone, and a check mark settles a doubtful stripe."""
    pieces, is_taken = found.pieces, scan.map_rows(lambda x: found.coverage[x] == 0)
    is_taken[pieces.pixel_rows, pieces.pixel_channels] = found.segment_of_pixel() >= 0
    every = np.arange(1, len(scan.rl) - 1, 2)
    every = every[scan.is_measured[every]]
    blocks = (slice(x, x + _BLOCK_ROWS) for x in range(0, len(every) + 1, _BLOCK_ROWS))
    parts = (_ridges(scan, is_taken, sampled, every[x]) for x in blocks)
    ridges = _Ridges(*map(np.concatenate, zip(*parts, strict=True)))
    axis_m, width_m = (np.interp(ridges.row, axis.row, x) for x in (axis.offset_m, axis.width_m))
    aside_m = scan.to_offset(ridges.channel) - axis_m
    is_beside = abs(aside_m) > width_m / 2 + 2 * scan.channel_m
    ridges = _Ridges(*(x[is_beside] for x in ridges))
    aside_m, width_m = aside_m[is_beside], width_m[is_beside]
    if not len(aside_m):
        return Stripes(np.zeros(0, np.intp), np.zeros(0), np.zeros(0, bool))
    # What the U-Net found of a second line joins up the stripes that it missed.
    second = np.flatnonzero(axis.is_off & (sampled.samples.row % 2 == 1))
    rows = np.append(ridges.row, sampled.samples.row[second])
    all_aside_m = np.append(aside_m, axis.aside_m[second])
    stripe, is_straight, length_m, straight_m, is_line = _trace(scan, rows, all_aside_m)
    goes_on = np.bincount(stripe[len(aside_m) :], minlength=len(length_m)) > _MIN_FOUND
    numbers, stripe = np.unique(stripe[: len(aside_m)], return_inverse=True)
    length_m, straight_m, is_line = length_m[numbers], straight_m[numbers], is_line[numbers]
    is_straight, native_m = is_straight[: len(aside_m)], scan.channel_m * scan.stretch

    def median(values: Floats) -> Floats:
        return ndimage.median(values, stripe, np.arange(len(numbers)))

    own_m, other_m = median(ridges.channels * scan.channel_m), median(width_m)
    is_twin = np.maximum(own_m, other_m) < _ALIKE * np.minimum(own_m, other_m) + native_m
    is_twin &= median(abs(aside_m)) - other_m < _APART_M
    undiluted = _undiluted(ridges.row, ridges.rl)
    rl, road = median(undiluted), median(sampled.road_rl[ridges.row])
    daylight = median(ridges.daylight)
    is_faint, is_clear = (rl > np.maximum(x * road, road + y) for x, y in (_FAINT, _CLEAR))
    # Sunlight between shadows draws stripes too, but none so long and unbroken.
    is_unbroken = (straight_m > 0.9 * length_m) & (length_m > 2 * _MIN_LENGTH_M)
    is_light = (daylight > _LIGHT) & (is_faint | is_unbroken)
    is_lighter = scan.luminance is None or daylight > _PALE
    is_paint = (is_twin & (is_light | (is_clear & is_lighter))) | (is_light & is_clear)
    is_paint |= goes_on[numbers] & is_faint & (daylight > _DARK)
    is_doubtful = (daylight > _DARK) & ((is_twin & is_faint) | is_clear)
    is_kept = is_paint[stripe] | (is_doubtful[stripe] & ~is_checked[ridges.row])
    is_kept &= is_line[stripe] & is_straight
    return Stripes(ridges.row[is_kept], undiluted[is_kept], is_paint[stripe][is_kept])


def _undiluted(rows: Indices, rl: Floats) -> Floats:
    """A row at the end of a dash is partly road, so it takes a brighter neighbour's value."""
    before = np.where(np.roll(rows, 1) == rows - 2, np.roll(rl, 1), np.nan)
    after = np.where(np.roll(rows, -1) == rows + 2, np.roll(rl, -1), np.nan)
    brightest = np.fmax.reduce([rl, before, after])
    return np.where(np.isnan(before + after), brightest, rl)


def _ridges(scan: Scan, is_taken: Mask, sampled: Photometry, rows: Indices) -> _Ridges:
    across, reach = scan.coarseness[1], round(_FLANK_M / scan.channel_m) + scan.coarseness[1]
    rl = _median_of_3(*(scan.rl[rows + x] for x in (-1, 0, 1)))  # A glint lights one row.
    road = sampled.road_rl[rows, None]
    contrast = (rl - road) / np.maximum(road, _MIN_RL)
    noise = np.median(abs(scan.rl[rows, ::4] - scan.rl[rows - 1, ::4]), 1, keepdims=True)
    noise = ndimage.uniform_filter1d(noise, 31, 0) / np.maximum(road, _MIN_RL)
    daylight = np.zeros_like(contrast)
    if scan.luminance is not None:
        daylight = scan.luminance[rows] / np.maximum(sampled.road_l[rows, None], 1) - 1
        contrast += daylight.clip(-0.5, 0.5)
    core = _median_of_3(*_shifted(contrast, (-1, 0, 1)))
    flanks = (np.minimum.reduce(_shifted(contrast, range(x, x * reach, x))) for x in (-1, 1))
    flank = np.maximum(*flanks)
    is_taken = np.logical_or.reduce([is_taken[rows + x] for x in (-1, 0, 1)])
    is_taken = np.logical_or.reduce(_shifted(is_taken, range(-across, across + 1)))
    is_ridge = ~is_taken & (core > _MIN_CONTRAST + _NOISE_FACTOR * noise) & (flank < 0.6 * core)
    some = np.flatnonzero(is_ridge.any(1))
    is_ridge, core = is_ridge[some], core[some]
    peak = np.where(is_ridge, core, 0).argmax(1)[:, None]
    channels = np.arange(count := core.shape[1])
    is_off = is_taken[some] | (core < np.take_along_axis(core, peak, 1) / 2)
    left = np.where(is_off & (channels < peak), channels, -1).max(1, initial=-1)
    right = np.where(is_off & (channels > peak), channels, count).min(1, initial=count)
    lower, higher = (left + right) // 2, (left + right + 1) // 2
    middle = np.where(rl[some, higher] > rl[some, lower], higher, lower)
    centres, widths = (left + right) / 2, right - left - 1
    return _Ridges(rows[some], centres, rl[some, middle], daylight[some, middle], widths)


def _median_of_3(first: Floats, second: Floats, third: Floats) -> Floats:
    return third.clip(np.minimum(first, second), np.maximum(first, second))


def _shifted(image: np.ndarray, steps: Sequence[int]) -> list[np.ndarray]:
    """Sideways, with zeros beyond the edges."""
    pad, count = max(map(abs, steps)), image.shape[1]
    padded = np.pad(image, [(0, 0), (pad, pad)])
    return [padded[:, pad + x : pad + x + count] for x in steps]


def _trace(
    scan: Scan, rows: Indices, aside_m: Floats
) -> tuple[Indices, Flags, Floats, Floats, Flags]:
    """Joins ridges, in every other row, into stripes that keep their distance from the axis.

    Gives each ridge's stripe and whether it is in line with it. Then each stripe's length, how much
    of that is visible, and whether that is enough for a line.
    """
    along_m, native_m = scan.along_m[rows], scan.channel_m * scan.stretch
    cells = (along_m // _CELL_M).astype(int), ((aside_m - aside_m.min()) // native_m).astype(int)
    grid = np.zeros([x.max() + 1 for x in cells], bool)
    grid[cells] = True
    grid = ndimage.maximum_filter1d(grid, 2 * _REACH_CELLS + 1, 0)
    stripe = np.unique(ndimage.label(grid, np.ones((3, 3)))[0][cells], return_inverse=True)[1]
    own = stripe, np.arange(stripe.max() + 1)
    length_m = ndimage.maximum(along_m, *own) - ndimage.minimum(along_m, *own)
    off_m = abs(aside_m - ndimage.median(aside_m, *own)[stripe])
    is_straight, row_m = off_m < max(_STRAIGHT_M, 1.1 * native_m), np.diff(scan.edges_m)[rows]
    straight_m, shown_m = (np.bincount(stripe, 2 * row_m * x) for x in (is_straight, 1))
    is_line = length_m >= min(_MIN_LENGTH_M, scan.along_m[-1] / 2)
    is_line &= straight_m >= np.maximum(_MIN_PAINTED * length_m, 0.8 * shown_m)
    return stripe, is_straight, length_m, straight_m, is_line
