"""Finds the rows of a scan where the instrument could have missed a line, or a part of one."""

import numpy as np
from scipy import ndimage

from tsr_jax.markings.identification.pieces import Pieces
from tsr_jax.markings.scans.scan import PITCH_M, Flags, Scan
from tsr_jax.markings.survey.stripes import Axis

_FROZEN_ROWS = 10
# A line needs this width to hide in, and is expected this near to where it was last seen.
_HIDING_M, _NEAR_M = 0.09, 0.15
# The lines of a pair are at most this far apart. One that is this near a side is leaving.
_PAIR_M, _LEAVING_M, _LAST_SEEN_ROWS = 0.3, 0.12, round(15 / PITCH_M)
# From this width, the instrument's channels blur a pair into one line.
_COARSE_M = 0.065
# A channel with this share of the brightest one's light is full. Crosstalk gives less than this.
_FULL, _CROSSTALK = 0.7, 0.15
# A second line raises a channel by at least this share of the road's R_L, and this much.
_MIN_CONTRAST, _MIN_RL = 0.45, 6


def frozen(scan: Scan) -> Flags:
    """Rows that repeat exactly, noise and all, where the instrument's readings otherwise vary."""
    changes = scan.map_rows(lambda x: (scan.rl[1:][x] != scan.rl[:-1][x]).mean(1, np.float32))
    if (changes > 0.5).sum() < _FROZEN_ROWS:
        return np.zeros(len(scan.rl), bool)
    return ndimage.grey_opening(np.append(False, changes == 0), _FROZEN_ROWS)


def behind_dead_channels(scan: Scan, axis: Axis, is_bare: Flags) -> Flags:
    """The bare rows whose dead channels would hide a line, where that was last or is next seen."""
    offsets_m = scan.to_offset(np.arange(scan.rl.shape[1]))
    reach_m = _NEAR_M if np.isfinite(axis.width_m[0]) else np.inf

    def block(part: slice) -> Flags:
        is_hidden = is_bare[part].copy()
        rows = part.start + np.flatnonzero(is_hidden)
        is_near = abs(offsets_m - np.interp(rows, axis.row, axis.offset_m)[:, None]) < reach_m
        is_hidden[is_hidden] = (is_near & ~scan.is_live[rows]).sum(1) * scan.channel_m >= _HIDING_M
        return is_hidden

    return scan.map_rows(block)


def partner_out_of_view(scan: Scan, pieces: Pieces, axis: Axis, is_paired: Flags) -> Flags:
    """Rows where one of two lines has left at a side, and the other keeps near that side."""
    rows, half_m = np.arange(len(scan.rl)), scan.width_m / 2
    is_hidden = np.zeros_like(is_paired)
    if not is_paired.any():
        return is_hidden
    offset_m, slices = np.interp(rows, axis.row, axis.offset_m), pieces.slices
    for side in (-1, 1):
        is_leaving = side * offset_m > half_m - _PAIR_M - _LEAVING_M
        is_leaving[slices.row[side * slices.offset_m > half_m - _LEAVING_M]] = True
        just_left = ndimage.maximum_filter1d(is_leaving & is_paired, 2 * _LAST_SEEN_ROWS + 1)
        runs, _ = ndimage.label(side * offset_m > half_m - _PAIR_M)
        is_hidden |= (runs > 0) & np.isin(runs, runs[just_left])
    return is_hidden & ~ndimage.maximum_filter1d(is_paired, 2 * _LAST_SEEN_ROWS + 1)


def blurred_partner(scan: Scan, threshold: float) -> Flags:
    """Rows of a coarse instrument with more light beside a line than its edge would give.

    That may be a second line under the threshold, which such channels cannot resolve.
    """
    if scan.stretch * scan.channel_m < _COARSE_M:
        return np.zeros(len(scan.rl), bool)
    native = ((np.arange(round(scan.rl.shape[1] / scan.stretch)) + 0.5) * scan.stretch).astype(int)

    def block(rows: slice) -> Flags:
        rl = ndimage.median_filter(scan.rl[rows][:, native], (3, 1))
        road = np.quantile(rl, 0.25, axis=1, keepdims=True)
        light = rl - road
        min_light = np.maximum(_MIN_CONTRAST * road, _MIN_RL)
        is_full = (light > _FULL * light.max(1, keepdims=True)) | (rl >= threshold)
        is_explained = ndimage.maximum_filter1d(is_full, 3)  # An edge lights one channel.
        leak = _CROSSTALK * ndimage.maximum_filter1d(light, 3)
        return (~is_explained & (light - leak > min_light)).any(1)

    return scan.map_rows(block)
