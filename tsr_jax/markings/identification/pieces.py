"""Finds the connected components of paint in a scan, called pieces, and measures them."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from tsr_jax.data import memmap
from tsr_jax.markings.scans.scan import HALF, Floats, Image, Indices, Scan

# Coverage from which the segmenter is confident, and how often a long mark may dip below it.
_SURE, _DIP_EVERY_M = 0.8, 15
_VALLEY, _WINDOW_M = 0.1, 4.0
_ARROW_LENGTHS_M = (2.0, 16.0)
# A lane change moves a line by less than this slope.
_MAX_LINE_WIDTH_M, _MAX_LINE_SLOPE = 0.55, 0.07


class Slices(NamedTuple):
    """A slice is a piece's pixels in one row: `size` from `first`. Sorted by piece, then row."""

    piece: Int[np.ndarray, "slices"]
    row: Int[np.ndarray, "slices"]
    first: Int[np.ndarray, "slices"]
    size: Int[np.ndarray, "slices"]
    offset_m: Float[np.ndarray, "slices"]


class Pieces(NamedTuple):
    """Parallel arrays, with distances along the drive.

    Attributes:
        first_slice: Each piece's first slice, and then the number of slices.
        is_cut: It runs into an end of the scan or a gap in it, so its length is not known.
        is_sure: The segmenter was confident all along it.
        is_faint: The segmenter was confident nowhere.
        given: The index of the type that an operator gave it, or -1.
        leaves: Whether its start and its end taper off at a side of the scan.
        pixel_rows: With `pixel_channels`, every pixel of paint in the order of the slices.
    """

    start_m: Float[np.ndarray, "pieces"]
    end_m: Float[np.ndarray, "pieces"]
    is_arrow: Bool[np.ndarray, "pieces"]
    is_cut: Bool[np.ndarray, "pieces"]
    is_sure: Bool[np.ndarray, "pieces"]
    is_faint: Bool[np.ndarray, "pieces"]
    given: Int[np.ndarray, "pieces"]
    leaves: Bool[np.ndarray, "pieces 2"]
    ends_offset_m: Float[np.ndarray, "pieces 2"]
    first_slice: Int[np.ndarray, "pieces+1"]
    slices: Slices
    pixel_rows: Int[np.ndarray, "pixels"]
    pixel_channels: Int[np.ndarray, "pixels"]

    def offset_at(self, piece: int, row: int) -> float:
        first, end = self.first_slice[piece : piece + 2]
        index = min(max(first + row - self.slices.row[first], first), end - 1)
        return float(self.slices.offset_m[index])


def find_pieces(scan: Scan, coverage: Image) -> Pieces:
    """`coverage` is the share of each pixel that is paint."""
    coverage = _split_at_valleys(scan, coverage)
    rows, channels, piece, first, counts = map(memmap.copy, connected_components(scan, coverage))
    count = piece.max(initial=-1) + 1
    left, right = channels[first], channels[first + counts - 1]
    slices = Slices(piece, rows[first], first, counts, scan.to_offset((left + right) / 2))
    first_slice = np.searchsorted(slices.piece, np.arange(count + 1))
    ends = np.stack([first_slice[:-1], first_slice[1:] - 1], -1)

    # An end lies where the coverage, between its last row and the next, passes a half.
    inner = slices.row[ends]
    outer = (inner + np.array([-1, 1])).clip(0, len(coverage) - 1)
    is_cut = (outer == inner) | ~scan.is_measured[outer]
    middle = (left + right)[ends] // 2
    inside, outside = (coverage[x, middle].astype(float) for x in (inner, outer))
    share = ((inside - HALF) / np.maximum(inside - np.nan_to_num(outside), 1e-3)).clip(0, 1)
    step_m = scan.along_m[outer] - scan.along_m[inner]
    bounds = scan.along_m[inner] + np.nan_to_num(share) * step_m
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
    dips = np.add.reduceat(is_dip, ends[:, 0], dtype=int)
    is_sure = ~is_faint & (dips <= lengths // _DIP_EVERY_M)
    leaves = ((left == 0) | (right == coverage.shape[1] - 1))[ends] & (counts[ends] <= 2)
    return Pieces(
        start_m,
        end_m,
        is_arrow,
        is_cut.any(1),
        is_sure,
        is_faint,
        np.full(count, -1),
        leaves,
        slices.offset_m[ends],
        first_slice,
        slices,
        rows,
        channels,
    )


def connected_components(scan: Scan, coverage: Image) -> tuple[Indices, ...]:
    """Each pixel's row and channel, sorted by piece. Then each slice's piece, first and size."""
    is_paint = scan.map_rows(lambda x: (coverage[x] >= HALF) & scan.is_measured[x, None])
    labels = memmap.zeros(coverage.shape, np.int32)
    ndimage.label(is_paint, np.ones((3, 3)), output=labels)
    pixels = np.flatnonzero(is_paint).astype(np.int32)
    pixels = pixels[np.argsort(labels.take(pixels), kind="stable")]
    piece, (rows, channels) = labels.take(pixels) - 1, np.divmod(pixels, coverage.shape[1])
    is_first = np.ones(len(rows) + 1, bool)
    is_first[1:-1] = (piece[1:] != piece[:-1]) | (rows[1:] != rows[:-1])
    bounds = np.flatnonzero(is_first).astype(np.int32)
    return rows, channels.astype(np.int16), piece[bounds[:-1]], bounds[:-1], np.diff(bounds)


def _split_at_valleys(scan: Scan, coverage: Image) -> Image:
    """A gap as short as the footprint may only dim a row, so this turns such rows into road.

    Wear dims rows too, so a dim row counts only where they recur about every metre.
    """
    rows, channels, piece, first, counts = connected_components(scan, coverage)
    peak = np.maximum.reduceat(coverage[rows, channels], first)
    before, after = (np.where(np.roll(piece, x) == piece, np.roll(peak, x), 0) for x in (1, -1))
    low, high = np.minimum(before, after), np.maximum(before, after)
    is_valley = (peak < _SURE) & (peak <= low) & (peak < high - _VALLEY)
    at_m = scan.along_m[rows[first]]
    breaks_m = np.unique(at_m[is_valley | (before == 0)])
    nearby = [np.searchsorted(breaks_m, at_m[is_valley] + x) for x in (-_WINDOW_M, _WINDOW_M)]
    is_valley[is_valley] = nearby[1] - nearby[0] > 1.2 * _WINDOW_M
    is_road = np.repeat(is_valley, counts)
    deepened = memmap.copy(coverage)
    deepened[rows[is_road], channels[is_road]] = HALF / 2
    return deepened


def _is_arrow(widths_m: Floats, offsets_m: Floats, length_m: float) -> bool:
    """It has a head on a narrower shaft, is wider than any line, or runs steeply across."""
    head_m, shaft_m = widths_m.max(), np.sort(widths_m)[len(widths_m) * 2 // 5]
    sweep_m = np.ptp(offsets_m)
    has_head = head_m > 0.33 and head_m > 1.5 * shaft_m and length_m > 3.7
    is_steep = sweep_m > 0.35 and sweep_m > _MAX_LINE_SLOPE * length_m
    return bool(has_head or head_m > _MAX_LINE_WIDTH_M or is_steep)
