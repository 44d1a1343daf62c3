"""R_L and L of the paint and of the road beside it."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from tsr_jax.markings.country import Country
from tsr_jax.markings.identification import Identified, Segment
from tsr_jax.markings.scans.scan import FOOTPRINT_M, Scan

# EN 1436, for dry white paint. R1 is for yellow only, and R0 means that nothing is required.
_CLASSES = {"below R2": 0, "R2": 100, "R3": 150, "R4": 200, "R5": 300}
_BLOCK_ROWS = 1 << 14


class Samples(NamedTuple):
    """Pixels that are all paint, and one corrected value for each segment that has none."""

    segment: Any
    row: Any
    rl: Any
    luminance: Any
    weight: Any


class Figures(NamedTuple):
    """For each group of samples. A contrast is the paint's mean over the road's."""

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


class Photometry:
    """`is_full` and `segment` have an entry for each of the pieces' pixels."""

    def __init__(self, scan: Scan, found: Identified, country: Country) -> None:
        self._scan, self._found, pieces = scan, found, found.pieces
        rows, channels = pieces.pixel_rows, pieces.pixel_channels
        is_paint = np.zeros(scan.rl.shape, bool)
        is_paint[rows, channels] = True
        self.road_rl, self.road_l = _roads(scan, is_paint)
        self.segment = np.repeat(found.segment_of_piece()[pieces.slices.piece], pieces.slices.count)
        self.rl = scan.rl[rows, channels]
        self.luminance = (
            np.full_like(self.rl, np.nan)
            if scan.luminance is None
            else scan.luminance[rows, channels]
        )
        self.is_full = self._full(is_paint) & (self.segment >= 0)
        self.is_corrected = np.bincount(self.segment[self.is_full], None, len(found.segments)) == 0
        full = (x[self.is_full] for x in (self.segment, rows, self.rl, self.luminance))
        corrected = [
            sample
            for number in np.flatnonzero(self.is_corrected)
            if (sample := self._corrected(number, found.segments[number], country))
        ]
        columns = [*full, np.ones(self.is_full.sum(), np.float32)]
        self.samples = Samples(
            *(
                np.append(x, np.array([y[i] for y in corrected], x.dtype))
                for i, x in enumerate(columns)
            )
        )

    def by_segment(self, threshold: float = 0) -> Figures:
        return self.by_group(self.samples.segment, len(self._found.segments), threshold)

    def by_group(self, group: Any, count: int, threshold: float) -> Figures:
        """`group` numbers the samples, with -1 for those to leave out."""
        samples, bins = self.samples, group + 1

        def mean(values: Any) -> Any:
            is_known = np.isfinite(values)
            sums, weights = (
                np.bincount(bins, np.where(is_known, x * samples.weight, 0), count + 1)[1:]
                for x in (values, 1)
            )
            return sums / np.where(weights > 0, weights, np.nan)

        def extreme(pick: Any) -> Any:
            found = np.full(count + 1, np.nan, np.float32)
            pick.at(found, bins, samples.rl)
            return found[1:].astype(float)

        rl = mean(samples.rl)
        luminance = mean(np.where(samples.luminance > 0, samples.luminance, np.nan))
        spread = np.sqrt(np.maximum(mean(samples.rl.astype(float) ** 2) - rl**2, 0))
        road_rl, road_l = (np.maximum(mean(x[samples.row]), 1) for x in (self.road_rl, self.road_l))
        figures = extreme(np.fmin), extreme(np.fmax), spread, mean(samples.rl >= threshold)
        return Figures(rl, *figures, luminance, rl / road_rl, luminance / road_l)

    def _full(self, is_paint: Any) -> Any:
        """Live pixels with paint all around, or the brightest of a narrow line. No glints."""
        scan, pieces = self._scan, self._found.pieces
        rows, channels, (along, across) = pieces.pixel_rows, pieces.pixel_channels, scan.coarseness
        padded = np.pad(is_paint, [(along, along), (across, across)])

        def has_paint(down: int, right: int) -> Any:
            return padded[rows + along + down, channels + across + right]

        ahead, behind = (scan.rl[(rows + x).clip(0, len(scan.rl) - 1), channels] for x in (2, -2))
        is_glint = self.rl > 2 * np.maximum(ahead, behind) + 60
        is_usable = has_paint(along, 0) & has_paint(-along, 0) & scan.is_live[rows, channels]
        is_usable &= ~is_glint
        is_inner = is_usable & has_paint(0, across) & has_paint(0, -across)
        first, count = pieces.slices.first, pieces.slices.count
        is_narrow = (
            ~np.logical_or.reduceat(is_inner, first) & (count > across) & (count <= 2 * across)
        )
        brightest = np.where(is_narrow, np.maximum.reduceat(self.rl, first), np.nan)
        return is_inner | (is_usable & (self.rl == np.repeat(brightest, count)))

    def _corrected(self, number: int, segment: Segment, country: Country) -> tuple[Any, ...] | None:
        """A dash too short to fill a footprint spreads its light over rows, but loses none."""
        scan, pieces, line = self._scan, self._found.pieces, country.lines.get(segment.kind)
        own = pieces.first_slice[segment.pieces[0]]
        first, count = pieces.slices.first[own], pieces.slices.count[own]
        is_short = line and segment.is_standard and not segment.is_cut and line.dash_m < 2
        if not (line and is_short and count > 2 * scan.coarseness[1] and scan.coarseness[0] == 1):
            return None
        row, inner = pieces.slices.row[own], pieces.pixel_channels[first + 1 : first + count - 1]
        middle_m = (segment.start_m + segment.end_m) / 2
        reach_m = line.dash_m / 2 + min(line.gap_m / 2, FOOTPRINT_M)
        rows = slice(max(row - 8, 0), row + 12)
        shares = np.diff(
            scan.edges_m[rows.start : rows.stop + 1].clip(middle_m - reach_m, middle_m + reach_m)
        )
        values = []
        for image, road in ((scan.rl, self.road_rl), (scan.luminance, self.road_l)):
            excess = np.nan if image is None else shares @ (image[rows, inner].mean(1) - road[rows])
            values.append(np.maximum(road[row] + excess / line.dash_m, 0))
        return (number, row, *values, len(inner)) if np.isfinite(values[0]) else None


def _roads(scan: Scan, is_paint: Any) -> tuple[Any, Any]:
    """Each row's mean where no paint is near. A glint counts as no more than bright concrete."""
    means = np.full((2, len(is_paint)), np.nan, np.float32)
    near = ndimage.maximum_filter(
        is_paint, [2 * scan.coarseness[0] + 1, 2 * scan.coarseness[1] + 3]
    )
    for start in range(0, len(is_paint), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        is_road = ~near[rows] & scan.is_live[rows]
        counts = np.where(is_road.any(1), is_road.sum(1), np.nan)
        means[0, rows] = (np.minimum(scan.rl[rows], 80) * is_road).sum(1) / counts
        if scan.luminance is not None:
            means[1, rows] = (scan.luminance[rows] * is_road).sum(1) / counts
    return means[0], means[1]
