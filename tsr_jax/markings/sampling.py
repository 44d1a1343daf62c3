"""Takes readings of the paint alone, which its edges have not diluted."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from tsr_jax.data import spill
from tsr_jax.markings.country import Country
from tsr_jax.markings.identification import Gap, Identified, Segment
from tsr_jax.markings.pieces import Pieces
from tsr_jax.markings.scans.scan import FOOTPRINT_M, Scan

_BRIGHTEST_ROAD_RL = 80


class Samples(NamedTuple):
    """One for each row of a segment that has full pixels, or else one corrected for coverage.

    Attributes:
        road_m: The length of road that it stands for, which for a dash includes its gap.
    """

    segment: Any
    row: Any
    rl: Any
    luminance: Any
    is_corrected: Any
    road_m: Any


class Sampled(NamedTuple):
    """`is_full` has an entry for each of the pieces' pixels, and the road's values for each row."""

    samples: Samples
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
    counts[chosen[~is_kept]] = 0
    chosen, means = chosen[is_kept], means[is_kept]

    others = np.setdiff1d(np.arange(len(segments)), owner[chosen])
    corrected = [_corrected(scan, pieces, segments[x], country, roads) for x in others.tolist()]
    values = np.reshape(corrected, (-1, 3))
    others, values = (x[np.isfinite(values[:, 1])] for x in (others, values))
    others, values = (x[~_is_glint(values[:, 1], 3)] for x in (others, values))

    segment = np.append(owner[chosen], others)
    row = np.append(slices.row[chosen], values[:, 0].astype(np.int32))
    rl, luminance = np.concatenate([means, values[:, 1:]]).T
    spans_m = np.array(
        [x.end_m - x.start_m + (x.gap_m if x.gap is Gap.USUAL else 0) for x in segments]
    )
    is_dash = np.array([x.kind in country.lines for x in segments], bool)[segment]
    shared_m = spans_m[segment] / np.bincount(segment)[segment]
    road_m = np.where(is_dash, shared_m, np.diff(scan.edges_m)[row])
    is_corrected = np.arange(len(row)) >= len(chosen)
    samples = Samples(*map(spill.copy, (segment, row, rl, luminance, is_corrected, road_m)))
    return Sampled(samples, is_full & np.repeat(counts > 0, slices.count), *roads)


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
        ~np.logical_or.reduceat(is_inner, first) & (count > across) & (count <= 2 * across + 1)
    )
    brightest = np.where(is_narrow, np.maximum.reduceat(rl * is_usable, first), np.nan)
    return is_inner | (is_usable & (rl == np.repeat(brightest, count)))


def _corrected(
    scan: Scan, pieces: Pieces, segment: Segment, country: Country, roads: tuple[Any, Any]
) -> list[float]:
    """Its row, R_L and L. A dash shorter than a footprint spreads its light, but loses none."""
    line, own = country.lines.get(segment.kind), pieces.first_slice[segment.pieces[0]]
    row, first, count = (x[own] for x in pieces.slices[1:4])
    margin = scan.coarseness[1]
    inner = pieces.pixel_channels[first + margin : max(first, first + count - margin)]
    inner = inner[scan.is_live[row, inner]]
    is_short = line and segment.is_standard and not segment.is_cut and line.dash_m < 2
    if not (line and is_short and len(inner) and scan.coarseness[0] == 1):
        return [row, np.nan, np.nan]
    middle_m = (segment.start_m + segment.end_m) / 2
    reach_m = line.dash_m / 2 + min(line.gap_m / 2, FOOTPRINT_M)
    rows = slice(max(row - 8, 0), row + 12)
    edges_m = scan.edges_m[rows.start : rows.stop + 1]
    shares = np.diff(edges_m.clip(middle_m - reach_m, middle_m + reach_m)) / line.dash_m
    return [row] + [
        np.nan if image is None else road[row] + shares @ (image[rows, inner].mean(1) - road[rows])
        for image, road in zip((scan.rl, scan.luminance), roads, strict=True)
    ]


def _roads(scan: Scan, is_paint: Any) -> tuple[Any, Any]:
    """Each row's mean where no paint is near."""
    means = np.full((2, len(is_paint)), np.nan, np.float32)
    along, across = scan.coarseness
    near = spill.zeros(is_paint.shape, bool)
    ndimage.maximum_filter(is_paint, [2 * along + 1, 2 * across + 3], output=near)
    for rows in spill.in_blocks(len(is_paint)):
        is_road = ~near[rows] & scan.is_live[rows]
        counts = np.where(is_road.any(1), is_road.sum(1), np.nan)
        means[0, rows] = (np.minimum(scan.rl[rows], _BRIGHTEST_ROAD_RL) * is_road).sum(1) / counts
        if scan.luminance is not None:
            means[1, rows] = (scan.luminance[rows] * is_road).sum(1) / counts
    return means[0], means[1]
