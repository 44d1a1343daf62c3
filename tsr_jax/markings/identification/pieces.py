"""The connected pieces of paint in a scan, and their dimensions."""

from typing import Any, NamedTuple

import numpy as np

from tsr_jax.data import spill
from tsr_jax.markings.identification.components import connected
from tsr_jax.markings.scans.scan import HALF, Scan

# Coverage that leaves no doubt, and how often a long mark may fall below it.
_SURE, _DIP_EVERY_M = 0.8, 15
_VALLEY, _RHYTHM_M = 0.1, 4.0
_ARROW_LENGTHS_M = (2.0, 16.0)
# A lane change moves a line by less than this slope.
_WIDER_THAN_A_LINE_M, _STEEPEST_LINE = 0.55, 0.07


class Slices(NamedTuple):
    """The part of a piece in one row, by piece and then by row. `first` is its first pixel."""

    piece: Any
    row: Any
    first: Any
    count: Any
    offset_m: Any


class Pieces(NamedTuple):
    """Parallel arrays, with distances along the drive.

    Attributes:
        first_slice: One more than there are pieces.
        is_cut: It runs into an end of the scan or a gap in it, so its length is not known.
        is_sure: The segmenter had no doubt of it, all along.
        is_faint: It was sure of no part.
        given: The index of the type that an operator gave it, or -1.
        leaves: `n 2`, whether its start and its end taper off at a side of the scan.
        ends_offset_m: `n 2`.
        pixel_rows: With `pixel_channels`, every pixel of paint in the order of the slices.
    """

    start_m: Any
    end_m: Any
    is_arrow: Any
    is_cut: Any
    is_sure: Any
    is_faint: Any
    given: Any
    leaves: Any
    ends_offset_m: Any
    first_slice: Any
    slices: Slices
    pixel_rows: Any
    pixel_channels: Any

    def offset_at(self, piece: int, row: int) -> float:
        first, end = self.first_slice[piece : piece + 2]
        return float(
            self.slices.offset_m[min(max(first + row - self.slices.row[first], first), end - 1)]
        )


def find_pieces(scan: Scan, coverage: Any) -> Pieces:
    """`coverage` is the share of each pixel that is paint."""
    coverage = _with_deeper_valleys(scan, coverage)
    rows, channels, piece, first, counts = map(spill.copy, connected(scan, coverage))
    count = piece.max(initial=-1) + 1
    left, right = channels[first], channels[first + counts - 1]
    offsets_m = spill.copy(scan.to_offset((left + right) / 2))
    slices = Slices(piece, rows[first], first, counts, offsets_m)
    first_slice = np.searchsorted(slices.piece, np.arange(count + 1))
    ends = np.stack([first_slice[:-1], first_slice[1:] - 1], -1)

    # An end lies where the coverage, between its last row and the next, passes a half.
    inner = slices.row[ends]
    outer = (inner + np.array([-1, 1])).clip(0, len(coverage) - 1)
    is_cut = (outer == inner) | ~scan.is_measured[outer]
    middle = (left + right)[ends] // 2
    inside, outside = (coverage[x, middle].astype(float) for x in (inner, outer))
    share = ((inside - HALF) / np.maximum(inside - np.nan_to_num(outside), 1e-3)).clip(0, 1)
    bounds = scan.along_m[inner] + np.nan_to_num(share) * (
        scan.along_m[outer] - scan.along_m[inner]
    )
    start_m, end_m = np.where(is_cut, scan.edges_m[inner + np.array([0, 1])], bounds).T

    is_arrow = np.zeros(count, bool)
    lengths, blur_m = end_m - start_m, (scan.coarseness[1] - 1) * scan.channel_m
    reach = np.maximum.reduceat(right, ends[:, 0]) - np.minimum.reduceat(left, ends[:, 0]) + 1
    may_be = (lengths > _ARROW_LENGTHS_M[0]) & (lengths < _ARROW_LENGTHS_M[1])
    for each in np.flatnonzero(may_be & (reach * scan.channel_m > 0.3)):
        own = slice(*first_slice[each : each + 2])
        widths_m = (right[own] - left[own] + 1) * scan.channel_m
        is_arrow[each] = _is_arrow(widths_m - blur_m, slices.offset_m[own], lengths[each])
    is_dip = np.maximum.reduceat(coverage[rows, channels], first) < _SURE
    is_faint = np.logical_and.reduceat(is_dip, ends[:, 0])
    is_dip[ends] = False
    is_sure = ~is_faint & (
        np.add.reduceat(is_dip, ends[:, 0], dtype=int) <= lengths // _DIP_EVERY_M
    )
    leaves = ((left == 0) | (right == coverage.shape[1] - 1))[ends] & (counts[ends] <= 2)
    offsets = slices.offset_m[ends]
    return Pieces(
        start_m,
        end_m,
        is_arrow,
        is_cut.any(1),
        is_sure,
        is_faint,
        np.full(count, -1),
        leaves,
        offsets,
        first_slice,
        slices,
        rows,
        channels,
    )


def _with_deeper_valleys(scan: Scan, coverage: Any) -> Any:
    """A gap as short as the footprint may only dim a row. Such rows become road.

    Wear dims rows too, so they must come about every metre.
    """
    rows, channels, piece, first, counts = connected(scan, coverage)
    peak = np.maximum.reduceat(coverage[rows, channels], first)
    before, after = (np.where(np.roll(piece, x) == piece, np.roll(peak, x), 0) for x in (1, -1))
    low, high = np.minimum(before, after), np.maximum(before, after)
    is_valley = (peak < _SURE) & (peak <= low) & (peak < high - _VALLEY)
    at_m = scan.along_m[rows[first]]
    breaks_m = np.unique(at_m[is_valley | (before == 0)])
    nearby = [np.searchsorted(breaks_m, at_m[is_valley] + x) for x in (-_RHYTHM_M, _RHYTHM_M)]
    is_valley[is_valley] = nearby[1] - nearby[0] > 1.2 * _RHYTHM_M
    is_road = np.repeat(is_valley, counts)
    deepened = spill.copy(coverage)
    deepened[rows[is_road], channels[is_road]] = HALF / 2
    return deepened


def _is_arrow(widths_m: Any, offsets_m: Any, length_m: float) -> bool:
    """It has a head on a narrower shaft, is wider than any line, or runs steeply across."""
    head_m, shaft_m = widths_m.max(), np.sort(widths_m)[len(widths_m) * 2 // 5]
    sweep_m = np.ptp(offsets_m)
    return bool(
        head_m > _WIDER_THAN_A_LINE_M
        or (head_m > 0.33 and head_m > 1.5 * shaft_m and length_m > 3.7)
        or (sweep_m > 0.35 and sweep_m > _STEEPEST_LINE * length_m)
    )
