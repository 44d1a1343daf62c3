"""Samples R_L and L at full pixels: those that paint covers, with no road mixed in."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from tsr_jax.markings.country import CONTINUOUS, Country
from tsr_jax.markings.identification.pieces import Pieces
from tsr_jax.markings.identification.segments import Identification, Segment
from tsr_jax.markings.scans.scan import FOOTPRINT_M, Flags, Floats, Indices, Mask, Scan

# A pixel of road that is brighter than this and than twice its row's darkest is a glint.
_GLINT_RL = 80
# No white line is narrower. Crosstalk gives a channel less of its neighbour's light than this.
_MIN_WIDTH_M, _CROSSTALK = 0.075, 0.2
# The length of a short dash in a pattern that the country lacks may be measured this much too long.
_LENGTH_ERROR_M = 0.3
# The difference of two readings of one paint, over their sum, is seldom above this.
_JUMP = 0.2
_BLOCK_SLICES = 1 << 14


class PaintSamples(NamedTuple):
    """One for each row of a segment that has full pixels, or else one corrected for coverage.

    Attributes:
        road_m: The length of road that it stands for, which for a dash includes its gap.
        rl_upper: An upper bound on R_L, since the paint may not fill the instrument's footprint.
        slice: Its index among the pieces' slices.
    """

    segment: Int[np.ndarray, "samples"]
    row: Int[np.ndarray, "samples"]
    rl: Float[np.ndarray, "samples"]
    luminance: Float[np.ndarray, "samples"]
    is_corrected: Bool[np.ndarray, "samples"]
    road_m: Float[np.ndarray, "samples"]
    rl_upper: Float[np.ndarray, "samples"]
    slice: Int[np.ndarray, "samples"]


class Photometry(NamedTuple):
    """The readings of the paint, and the mean R_L and L of the bare road."""

    samples: PaintSamples
    is_full: Bool[np.ndarray, "pixels"]
    road_rl: Float[np.ndarray, "rows"]
    road_l: Float[np.ndarray, "rows"]


def sample_paint(scan: Scan, found: Identification, country: Country) -> Photometry:
    pieces, slices, segments = found.pieces, found.pieces.slices, found.segments
    pixels = pieces.pixel_rows, pieces.pixel_channels
    is_paint = scan.map_rows(lambda x: np.zeros_like(scan.is_live[x]))
    is_paint[pixels] = True
    roads, owner = _road_means(scan, is_paint), found.segment_of_piece()[slices.piece]
    is_full = _full_pixels(scan, pieces, is_paint) & np.repeat(owner >= 0, slices.size)
    counts = np.add.reduceat(is_full, slices.first, dtype=np.int32)
    chosen = np.flatnonzero(counts)
    means = np.full((len(chosen), 2), np.nan)
    for mean, image in zip(means.T, (scan.rl, scan.luminance), strict=True):
        if image is not None:
            sums = np.add.reduceat(image[pixels] * is_full, slices.first)
            mean[:] = sums[chosen] / counts[chosen]
    along, rl = scan.coarseness[0], means[:, 0]
    is_kept = ~_is_glint(rl, 4 * along) | _is_like_its_segment(rl, owner[chosen], along)
    upper = _upper_bound(scan, pieces, chosen, rl, roads[0])
    is_odd = [x.kind not in (*country.lines, CONTINUOUS) or x.length_m < 2 for x in segments]
    is_coarse = np.array(is_odd, bool)[owner[chosen]] & (along > 1)
    upper *= 1 + (is_coarse | _keeps_jumping(rl, owner[chosen], along))  # Or half is gap.
    is_kept &= np.isfinite(upper)
    counts[chosen[~is_kept]] = 0
    chosen, means, upper = chosen[is_kept], means[is_kept], upper[is_kept]

    others = np.setdiff1d(np.arange(len(segments)), owner[chosen])
    corrected = [_coverage_corrected(scan, pieces, segments[x], roads) for x in others.tolist()]
    values = np.reshape(corrected, (-1, 4))
    others, values = (x[np.isfinite(values[:, 1])] for x in (others, values))
    others, values = (x[~_is_glint(values[:, 1], 3)] for x in (others, values))

    segment = np.append(owner[chosen], others)
    row = np.append(slices.row[chosen], values[:, 0].astype(np.int32))
    rl, luminance = np.concatenate([means, values[:, 1:3]]).T
    spans_m = np.array([_road_m(x) for x in segments])
    is_dash = np.array([x.line is not None for x in segments], bool)[segment]
    shared_m = spans_m[segment] / np.bincount(segment)[segment]
    road_m = np.where(is_dash, shared_m, np.diff(scan.edges_m)[row])
    is_corrected = np.arange(len(row)) >= len(chosen)
    firsts = pieces.first_slice[[segments[x].pieces[0] for x in others.tolist()]]
    peaks = scan.rl[slices.row[firsts]].max(1, initial=1)
    factor = _upper_bound(scan, pieces, firsts, peaks, roads[0]) / peaks if scan.stretch > 1 else 1
    upper = np.append(upper, values[:, 3] * np.minimum(factor, scan.rl.shape[1])).astype(np.float32)
    own = np.append(chosen, firsts).astype(np.int32)
    samples = PaintSamples(segment, row, rl, luminance, is_corrected, road_m, upper, own)
    return Photometry(samples, is_full & np.repeat(counts > 0, slices.size), *roads)


def _road_m(segment: Segment) -> float:
    length_m, line = segment.length_m, segment.line
    return length_m + (line.gap_m * min(length_m / line.dash_m, 1) if line else 0)


def _upper_bound(
    scan: Scan, pieces: Pieces, chosen: Indices, rl: Floats, road_rl: Floats
) -> Floats:
    """An upper bound on R_L in those slices, for a line that may fill no native channel.

    It is the row's total light over the narrowest width, and infinite at a side of the scan.
    """
    slices, across, upper = pieces.slices, scan.coarseness[1], rl.copy()
    narrow = np.flatnonzero(slices.size[chosen] <= 3 * across + 1)
    min_channels = min(_MIN_WIDTH_M / scan.channel_m, scan.stretch)
    for own in np.array_split(narrow, 1 + len(narrow) // _BLOCK_SLICES):
        row, first, count = (x[chosen[own]] for x in (slices.row, slices.first, slices.size))
        road = np.nan_to_num(road_rl[row])
        from_left = np.arange(scan.rl.shape[1]) - pieces.pixel_channels[first, None]
        is_near = (from_left >= -across) & (from_left < count[:, None] + across)
        light = (scan.rl[row] - road[:, None]) * is_near
        peak, total = light.max(1), light.sum(1)
        is_lit = light > _CROSSTALK * peak[:, None]
        is_filled = is_lit.sum(1) > np.ceil(2 * scan.stretch)
        spread = np.where(is_lit[:, [0, -1]].any(1), np.inf, total / min_channels)
        filled = road + peak if across > 1 else rl[own]
        upper[own] = np.where(is_filled, filled, road + spread).clip(rl[own])
    return upper


def _keeps_jumping(rl: Floats, segment: Indices, along: int) -> Flags:
    """Such readings may be of dashes and gaps that are too short to be told apart."""
    before = np.roll(rl, along)
    is_jump = (abs(rl - before) > _JUMP * (rl + before)) & (segment == np.roll(segment, along))
    return ndimage.uniform_filter1d(is_jump, 41, output=np.float32) > 0.5


def _is_glint(rl: Floats, reach: int) -> Flags:
    """A stud or a flash is brighter than the paint on both sides of it."""
    return _outshines(rl, ndimage.median_filter(rl, 2 * reach + 1, mode="wrap"))


def _is_like_its_segment(rl: Floats, segment: Indices, along: int) -> Flags:
    """A glint lights two readings at most. A longer dash that is bright throughout is paint."""
    counts = np.bincount(segment)
    dimmest = np.full(len(counts), np.inf)
    np.minimum.at(dimmest, segment, rl)
    return (counts[segment] > 2 * along) & ~_outshines(rl, dimmest[segment])


def _outshines(rl: Floats, other: Floats) -> Flags:
    return rl > 1.6 * other + 25


def _full_pixels(scan: Scan, pieces: Pieces, is_paint: Mask) -> Flags:
    """Live pixels with paint all around, or the brightest of a narrow line."""
    rows, channels, (along, across) = pieces.pixel_rows, pieces.pixel_channels, scan.coarseness
    padded = np.pad(is_paint, [(along, along), (across, across)])

    def has_paint(down: int, right: int) -> Flags:
        return padded[along + down :, across + right :][rows, channels]

    is_usable = has_paint(along, 0) & has_paint(-along, 0) & scan.is_live[rows, channels]
    is_inner = is_usable & has_paint(0, across) & has_paint(0, -across)
    first, count, rl = pieces.slices.first, pieces.slices.size, scan.rl[rows, channels]
    is_narrow = (count >= max(across - 1, 2)) & (count <= 2 * across + 1)
    is_narrow &= ~np.logical_or.reduceat(is_inner, first)
    brightest = np.where(is_narrow, np.maximum.reduceat(rl * is_usable, first), np.nan)
    return is_inner | (is_usable & (rl == np.repeat(brightest, count)))


def _coverage_corrected(
    scan: Scan, pieces: Pieces, segment: Segment, roads: tuple[Floats, Floats]
) -> list[float]:
    """Its row, R_L, L and upper bound, from a short dash's total light over its length."""
    line, own = segment.line, pieces.first_slice[segment.pieces[0]]
    row, first, count = pieces.slices.row[own], pieces.slices.first[own], pieces.slices.size[own]
    margin = scan.coarseness[1]
    inner = pieces.pixel_channels[first + margin : max(first, first + count - margin)]
    inner = inner[scan.is_live[row, inner]]
    is_short = line and segment.is_standard and not segment.is_cut and line.dash_m < 2
    is_short = is_short and line and not (segment.is_unlisted and line.may_be_studs)
    if not (line and is_short and len(inner) and scan.coarseness[0] == 1):
        return [row, np.nan, np.nan, np.nan]
    middle_m = (segment.start_m + segment.end_m) / 2
    reach_m = line.dash_m / 2 + min(line.gap_m / 2, FOOTPRINT_M)
    rows = slice(max(row - 8, 0), row + 12)
    edges_m = scan.edges_m[rows.start : rows.stop + 1]
    shares = np.diff(edges_m.clip(middle_m - reach_m, middle_m + reach_m)) / line.dash_m
    rl, luminance = (
        np.nan if image is None else road[row] + shares @ (image[rows, inner].mean(1) - road[rows])
        for image, road in zip((scan.rl, scan.luminance), roads, strict=True)
    )
    if not segment.is_unlisted:
        return [row, rl, luminance, rl]
    # Its length is only our own measure, so its brightest row must bear the figure out.
    peak = scan.rl[rows, inner].mean(1)[shares > 0].max(initial=0)
    factor = line.dash_m / max(line.dash_m - _LENGTH_ERROR_M, 0.2)
    return [row, min(rl, 1.2 * peak), luminance, rl * max(factor, 1)]


def _road_means(scan: Scan, is_paint: Mask) -> tuple[Floats, Floats]:
    """Each row's mean R_L and L where no paint is near."""
    along, across = scan.coarseness
    is_near = ndimage.maximum_filter(is_paint, [2 * along + 1, 2 * across + 3])

    def block(rows: slice) -> Float[np.ndarray, "rows 2"]:
        is_road = ~is_near[rows] & scan.is_live[rows]
        counts = np.where(is_road.any(1), is_road.sum(1), np.nan)
        highest = np.maximum(2 * scan.rl[rows].min(1, keepdims=True), _GLINT_RL)
        luminance = np.nan if scan.luminance is None else scan.luminance[rows]
        images = np.minimum(scan.rl[rows], highest), luminance
        return np.stack([(x * is_road).sum(1) / counts for x in images], -1).astype(np.float32)

    means = scan.map_rows(block)
    return means[:, 0], means[:, 1]
