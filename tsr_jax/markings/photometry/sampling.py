"""Takes readings of the paint alone, which its edges have not diluted."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from tsr_jax.data import spill
from tsr_jax.markings.country import CONTINUOUS, Country
from tsr_jax.markings.identification.pieces import Pieces
from tsr_jax.markings.identification.segments import Identified, Segment
from tsr_jax.markings.scans.scan import FOOTPRINT_M, Scan

# A pixel of road that is brighter than this and than twice its row's darkest is a glint.
_GLINT_RL = 80
# No white line is narrower. Crosstalk gives a channel less of its neighbour's light than this.
_NARROWEST_M, _CROSSTALK = 0.075, 0.2
# The length of a short dash in a pattern that the country lacks may be measured this much too long.
_LENGTH_ERROR_M = 0.3
# The difference of two readings of one paint, over their sum, is seldom above this.
_JUMP = 0.2


class PaintSamples(NamedTuple):
    """One for each row of a segment that has full pixels, or else one corrected for coverage.

    Attributes:
        road_m: The length of road that it stands for, which for a dash includes its gap.
        rl_most: What the paint's R_L may be, if it did not fill the instrument's footprint.
        slice: Its place among the pieces' slices.
    """

    segment: Any
    row: Any
    rl: Any
    luminance: Any
    is_corrected: Any
    road_m: Any
    rl_most: Any
    slice: Any


class Sampled(NamedTuple):
    """`is_full` has an entry for each of the pieces' pixels, and the road's values for each row."""

    samples: PaintSamples
    is_full: Any
    road_rl: Any
    road_l: Any


def sample(scan: Scan, found: Identified, country: Country) -> Sampled:
    pieces, slices, segments = found.pieces, found.pieces.slices, found.segments
    pixels = pieces.pixel_rows, pieces.pixel_channels
    is_paint = spill.zeros(scan.rl.shape, bool)
    is_paint[pixels] = True
    roads, owner = _roads(scan, is_paint), found.segment_of_piece()[slices.piece]
    is_full = _full(scan, pieces, is_paint) & np.repeat(owner >= 0, slices.count)
    counts = np.add.reduceat(is_full, slices.first, dtype=np.int32)
    chosen = np.flatnonzero(counts)
    means = np.full((len(chosen), 2), np.nan)
    for mean, image in zip(means.T, (scan.rl, scan.luminance), strict=True):
        if image is not None:
            mean[:] = (
                np.add.reduceat(image[pixels] * is_full, slices.first)[chosen] / counts[chosen]
            )
    along = scan.coarseness[0]
    is_kept = ~_is_glint(means[:, 0], 4 * along) | _is_like_its_segment(
        means[:, 0], owner[chosen], along
    )
    most = _most(scan, pieces, chosen, means[:, 0], roads[0])
    is_odd = [
        x.kind not in (*country.lines, CONTINUOUS) or x.end_m - x.start_m < 2 for x in segments
    ]
    is_coarse = np.array(is_odd, bool)[owner[chosen]] & (along > 1)
    most *= 1 + (is_coarse | _keeps_jumping(means[:, 0], owner[chosen], along))  # Or half is gap.
    is_kept &= np.isfinite(most)
    counts[chosen[~is_kept]] = 0
    chosen, means, most = chosen[is_kept], means[is_kept], most[is_kept]

    others = np.setdiff1d(np.arange(len(segments)), owner[chosen])
    corrected = [_corrected(scan, pieces, segments[x], roads) for x in others.tolist()]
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
    widening = _most(scan, pieces, firsts, peaks, roads[0]) / peaks if scan.stretch > 1 else 1
    most = np.append(most, values[:, 3] * np.minimum(widening, scan.rl.shape[1]))
    own = np.append(chosen, firsts).astype(np.int32)
    columns = segment, row, rl, luminance, is_corrected, road_m, most.astype(np.float32), own
    samples = PaintSamples(*map(spill.copy, columns))
    return Sampled(samples, is_full & np.repeat(counts > 0, slices.count), *roads)


def _road_m(segment: Segment) -> float:
    length_m, line = segment.end_m - segment.start_m, segment.line
    return length_m + (line.gap_m * min(length_m / line.dash_m, 1) if line else 0)


def _most(scan: Scan, pieces: Pieces, chosen: Any, rl: Any, road_rl: Any) -> Any:
    """For those slices: what R_L may be, where the line may fill none of the instrument's channels.

    Such a line spreads its light but loses none, and is at least so wide. At a side of the scan,
    nothing limits it.
    """
    slices, across, most = pieces.slices, scan.coarseness[1], rl.copy()
    narrow = np.flatnonzero(slices.count[chosen] <= 3 * across + 1)
    min_channels = min(_NARROWEST_M / scan.channel_m, scan.stretch)
    for part in spill.in_blocks(len(narrow)):
        own = narrow[part]
        row, first, count = (x[chosen[own]] for x in slices[1:4])
        road = np.nan_to_num(road_rl[row])
        from_left = np.arange(scan.rl.shape[1]) - pieces.pixel_channels[first, None]
        is_near = (from_left >= -across) & (from_left < count[:, None] + across)
        light = (scan.rl[row] - road[:, None]) * is_near
        peak, total = light.max(1), light.sum(1)
        is_lit = light > _CROSSTALK * peak[:, None]
        is_filled = is_lit.sum(1) > np.ceil(2 * scan.stretch)
        spread = np.where(is_lit[:, [0, -1]].any(1), np.inf, total / min_channels)
        filled = road + peak if across > 1 else rl[own]
        most[own] = np.maximum(rl[own], np.where(is_filled, filled, road + spread))
    return most


def _keeps_jumping(rl: Any, segment: Any, along: int) -> Any:
    """Such readings may be of dashes and gaps that are too short to be told apart."""
    before = np.roll(rl, along)
    is_jump = (abs(rl - before) > _JUMP * (rl + before)) & (segment == np.roll(segment, along))
    return ndimage.uniform_filter1d(is_jump, 41, output=np.float32) > 0.5


def _is_glint(rl: Any, reach: int) -> Any:
    """A stud or a flash is brighter than the paint on both sides of it."""
    return _outshines(rl, ndimage.median_filter(rl, 2 * reach + 1, mode="wrap"))


def _is_like_its_segment(rl: Any, segment: Any, along: int) -> Any:
    """A glint lights two readings at most. A longer dash that is bright throughout is paint."""
    counts = np.bincount(segment)
    dimmest = np.full(len(counts), np.inf)
    np.minimum.at(dimmest, segment, rl)
    return (counts[segment] > 2 * along) & ~_outshines(rl, dimmest[segment])


def _outshines(rl: Any, other: Any) -> Any:
    return rl > 1.6 * other + 25


def _full(scan: Scan, pieces: Pieces, is_paint: Any) -> Any:
    """Live pixels with paint all around, or the brightest of a narrow line."""
    rows, channels, (along, across) = pieces.pixel_rows, pieces.pixel_channels, scan.coarseness
    padded = spill.zeros(tuple(np.add(is_paint.shape, (2 * along, 2 * across))), bool)
    padded[along:-along, across:-across] = is_paint

    def has_paint(down: int, right: int) -> Any:
        return padded[along + down :, across + right :][rows, channels]

    is_usable = has_paint(along, 0) & has_paint(-along, 0) & scan.is_live[rows, channels]
    is_inner = is_usable & has_paint(0, across) & has_paint(0, -across)
    first, count, rl = pieces.slices.first, pieces.slices.count, scan.rl[rows, channels]
    is_narrow = (
        ~np.logical_or.reduceat(is_inner, first)
        & (count >= max(across - 1, 2))
        & (count <= 2 * across + 1)
    )
    brightest = np.where(is_narrow, np.maximum.reduceat(rl * is_usable, first), np.nan)
    return is_inner | (is_usable & (rl == np.repeat(brightest, count)))


def _corrected(scan: Scan, pieces: Pieces, segment: Segment, roads: tuple[Any, Any]) -> list[float]:
    """Its row, R_L, L and highest R_L. A dash shorter than a footprint loses none of its light."""
    line, own = segment.line, pieces.first_slice[segment.pieces[0]]
    row, first, count = (x[own] for x in pieces.slices[1:4])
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
    widening = line.dash_m / max(line.dash_m - _LENGTH_ERROR_M, 0.2)
    return [row, min(rl, 1.2 * peak), luminance, rl * max(widening, 1)]


def _roads(scan: Scan, is_paint: Any) -> tuple[Any, Any]:
    """Each row's mean where no paint is near."""
    means = np.full((2, len(is_paint)), np.nan, np.float32)
    along, across = scan.coarseness
    near = spill.zeros(is_paint.shape, bool)
    ndimage.maximum_filter(is_paint, [2 * along + 1, 2 * across + 3], output=near)
    for rows in spill.in_blocks(len(is_paint)):
        is_road = ~near[rows] & scan.is_live[rows]
        counts = np.where(is_road.any(1), is_road.sum(1), np.nan)
        highest = np.maximum(2 * scan.rl[rows].min(1, keepdims=True), _GLINT_RL)
        means[0, rows] = (np.minimum(scan.rl[rows], highest) * is_road).sum(1) / counts
        if scan.luminance is not None:
            means[1, rows] = (scan.luminance[rows] * is_road).sum(1) / counts
    return means[0], means[1]
