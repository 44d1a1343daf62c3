"""Passes or fails a stretch of line, where the readings support a verdict."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from tsr_jax.markings.country import ARROW, CONTINUOUS
from tsr_jax.markings.identification.segments import Gap, Identification
from tsr_jax.markings.photometry.sampling import Photometry
from tsr_jax.markings.photometry.statistics import mean_by
from tsr_jax.markings.scans.scan import PITCH_M, Flags, Floats, Indices, Scan
from tsr_jax.markings.survey import blind_spots, presence
from tsr_jax.markings.survey.presence import Presence
from tsr_jax.markings.survey.stripes import Axis, Stripes, find_axis, find_stripes

RESULTS = "pass", "fail", "no_marking", "not_measured"
PASS, FAIL, NO_MARKING, NOT_MEASURED = RESULTS
TOO_DIM, WORN_AWAY = "R_L below the threshold", "line not visible"
PARTLY_WORN_AWAY = "R_L below the threshold, counting the parts that are not visible"
BARE = "no line seen: worn away, or never painted"
NOT_LOGGED = "no readings: a gap in the log, dead channels or a frozen instrument"
OUT_OF_VIEW = "the line left the instrument's view"
TOO_BRIGHT = "the bare road reads too bright: check the instrument's calibration"
TOO_FINE = "paint too narrow or too short for this instrument"
UNREAD = "marks too short or too odd to be made out as a line"
FAINT_STRIPE = "a faint stripe beside the line: worn paint, or a removed line"
ONE_MISSING = "one of two lines is missing: worn away, or never painted"
ONE_OUT_OF_VIEW = "one of two lines left the instrument's view"
THINNED = "fewer or shorter dashes than just before or after: worn away, or another line"
# What bare road reads at most, in mcd/m²/lx. Beyond concrete's, a pass must not need the excess.
_ASPHALT_RL, _CONCRETE_RL, _MAX_ROAD_RL = 20, 42, 50
# An interval fails with this share of its line gone, and is judged with this share measured.
_MAX_GONE, _MIN_MEASURED = 1 / 3, 0.25
# A broken second line shows in at least this share of the rows.
_MIN_BLURRED = 0.1
# The road's R_L is taken over about this length.
_AROUND_ROWS = round(30 / PITCH_M) | 1
# Paint this wide, with one side this much dimmer, is two lines that were taken for one.
_TWO_LINES_M, _UNLIKE = 0.24, 0.7
# One of two lines is missing, and has not ended, if it comes back within this length.
_MAX_MISSING_M, _MAX_GAP_M = 500, 15


class Verdicts(NamedTuple):
    """For each interval. `dimmest` is the mean R_L of its dimmest line."""

    result: NDArray[np.str_]
    reason: NDArray[np.str_]
    dimmest: Floats
    gone_m: Floats
    unmeasured_m: Floats
    road_rl: Floats


@dataclasses.dataclass(frozen=True)
class Assessor:
    """Judges a scan's segments and intervals, by the paint that was found and the raw readings."""

    scan: Scan
    found: Identification
    sampled: Photometry
    is_checked: Flags
    threshold: float

    def judge_segments(self, rl_mean: Floats) -> NDArray[np.str_]:
        samples = self.sampled.samples
        mean = functools.partial(mean_by, self.sampled, samples.segment, len(rl_mean))
        is_sound = mean(self._road_rl[samples.row]) <= _MAX_ROAD_RL
        cases = rl_mean >= self.threshold, mean(samples.rl_upper).round(1) < self.threshold
        return np.select([is_sound & x for x in cases], [PASS, FAIL], NOT_MEASURED)

    def interval_of_sample(self, bounds_m: Floats) -> Indices:
        """Each sample's interval, or -1. Arrows are no part of the line."""
        samples = self.sampled.samples
        is_line = self.found.is_line()[samples.segment]
        return np.where(is_line, self._interval_of(samples.row, bounds_m), -1)

    def judge_intervals(self, bounds_m: Floats) -> Verdicts:
        scan, threshold, count = self.scan, self.threshold, len(bounds_m) - 1
        length_m = functools.partial(presence.lengths_m, scan, bounds_m=bounds_m)
        state = presence.presence(scan, self.found, self._is_mark())
        is_bare = np.isin(state, (Presence.WORN_AWAY, Presence.UNMARKED))
        is_hidden = blind_spots.behind_dead_channels(scan, self._axis, is_bare)
        state[is_hidden | blind_spots.frozen(scan)] = Presence.NOT_LOGGED
        line_m, gone_m, unmarked_m, *unmeasured_m = (length_m(state == x) for x in Presence)
        unlogged_m, aside_m, unread_m = unmeasured_m
        seen_m, whole_m = line_m + gone_m + unmarked_m, np.diff(bounds_m)
        within_m = np.diff(bounds_m.clip(*scan.edges_m[[0, -1]]))
        unlogged_m += whole_m - within_m
        road_rl = length_m(self._road_rl) / np.where(within_m > 0, within_m, np.nan)

        group, samples = self.interval_of_sample(bounds_m), self.sampled.samples
        sampled_m = np.bincount(group + 1, samples.road_m, count + 1)[1:]
        lower, upper = self._dimmest(group, bounds_m)
        stripes = find_stripes(scan, self.found, self.sampled, self._axis, self.is_checked)
        paint = self._faint_rl(stripes, stripes.is_paint, bounds_m)
        doubtful = self._faint_rl(stripes, ~stripes.is_paint, bounds_m)
        lower, upper = np.fmin(lower, paint), np.fmin(upper, paint)

        def falls_short(rl: Floats, lost_m: Floats) -> Flags:
            """A line that has worn away is as dim as the road."""
            share = lost_m / np.maximum(line_m + gone_m, 1e-6)
            return (rl + share * (road_rl - rl)).round(1) < threshold

        lines = [x for x in self.found.segments if x.kind != ARROW]
        thinned = [x for x in lines if x.is_thinned]
        is_paired = presence.spanned(scan, [x for x in lines if x.side])
        is_paired[stripes.row] = is_paired[stripes.row + 1] = True
        missing_m = length_m(self._lacks_a_line(is_paired))
        pieces, is_open = self.found.pieces, ~self.is_checked
        hidden_m = length_m(blind_spots.partner_out_of_view(scan, pieces, self._axis, is_paired))
        blurred_m = length_m(blind_spots.blurred_partner(scan, threshold) & is_open)
        is_unseen = seen_m < _MIN_MEASURED * whole_m
        is_measured = np.isfinite(lower) & (sampled_m >= _MIN_MEASURED * line_m)
        thinned_m = length_m(presence.spanned(scan, thinned, _MAX_GAP_M / 2))
        needs_bright_road = (road_rl > _CONCRETE_RL) & (lower - road_rl + _ASPHALT_RL < threshold)
        cases = [  # The first that holds decides.
            (length_m(self._road_rl > _MAX_ROAD_RL) > 0, NOT_MEASURED, TOO_BRIGHT),
            (is_unseen & (unlogged_m >= aside_m + unread_m), NOT_MEASURED, NOT_LOGGED),
            (is_unseen & (aside_m >= unread_m), NOT_MEASURED, OUT_OF_VIEW),
            (is_unseen, NOT_MEASURED, UNREAD),
            (gone_m > _MAX_GONE * np.maximum(seen_m + unread_m, 1e-6), FAIL, WORN_AWAY),
            ((upper < threshold) & (is_measured | (scan.coarseness[0] == 1)), FAIL, TOO_DIM),
            (is_measured & falls_short(upper, gone_m), FAIL, PARTLY_WORN_AWAY),
            (unmarked_m > _MAX_GONE * seen_m, NO_MARKING, BARE),
            (falls_short(lower, gone_m), NOT_MEASURED, TOO_FINE),
            (gone_m + unread_m > _MAX_GONE * (seen_m + unread_m), NOT_MEASURED, UNREAD),
            (falls_short(lower, gone_m + unread_m), NOT_MEASURED, UNREAD),
            (doubtful < threshold, NOT_MEASURED, FAINT_STRIPE),
            (blurred_m > _MIN_BLURRED * seen_m, NOT_MEASURED, FAINT_STRIPE),
            (hidden_m > _MAX_GONE * seen_m, NOT_MEASURED, ONE_OUT_OF_VIEW),
            (missing_m > _MAX_GONE * seen_m, NOT_MEASURED, ONE_MISSING),
            (falls_short(lower, missing_m), NOT_MEASURED, ONE_MISSING),
            (thinned_m > _MAX_GONE * seen_m, NOT_MEASURED, THINNED),
            (needs_bright_road, NOT_MEASURED, TOO_BRIGHT),
            (is_measured, PASS, ""),
            (length_m(presence.spanned(scan, lines)) == 0, NO_MARKING, ""),
        ]
        conditions, results, reasons = zip(*cases, strict=True)
        result = np.select(conditions, results, NOT_MEASURED)
        reason = np.select(conditions, reasons, TOO_FINE)
        return Verdicts(result, reason, lower, gone_m, unlogged_m + aside_m + unread_m, road_rl)

    def _interval_of(self, rows: Indices, bounds_m: Floats) -> Indices:
        after = np.searchsorted(bounds_m, self.scan.along_m[rows], "right")
        return (after - 1).clip(0, len(bounds_m) - 2)

    @functools.cached_property
    def _road_rl(self) -> Floats:
        """For each row. Where all is taken for paint, the darkest channel stands for the road."""
        darkest, road = self.scan.rl.min(1), self.sampled.road_rl
        levels = np.where(np.isnan(road), darkest, np.minimum(road, 2 * darkest + 25))
        return ndimage.median_filter(levels, _AROUND_ROWS)

    def _is_mark(self) -> Flags:
        """The rows with something as bright as paint, that no operator has called road."""
        scan, found = self.scan, self.found

        def block(rows: slice) -> Flags:
            rl = scan.rl[rows] * (found.coverage[rows] > 0)
            peak, road = np.minimum(rl[:, 1:], rl[:, :-1]).max(1), self._road_rl[rows]
            return peak > 2 * road + self.threshold / 4

        return scan.map_rows(block) & ~self.is_checked

    @functools.cached_property
    def _axis(self) -> Axis:
        return find_axis(self.scan, self.found, self.sampled)

    def _dimmest(self, group: Indices, bounds_m: Floats) -> tuple[Floats, Floats]:
        """Lower and upper bounds on the mean R_L of each interval's dimmest line.

        Scraps of a dim line are not identified as a second line, but they lie off the axis.
        """
        count, samples, is_off = len(bounds_m) - 1, self.sampled.samples, self._axis.is_off
        is_beside = np.array([x.side for x in self.found.segments], bool)[samples.segment]
        along_m, off = self.scan.along_m[samples.row[is_off]], group[is_off] + 1
        first_m, last_m = np.full((2, count + 1), np.nan)
        np.fmin.at(first_m, off, along_m)
        np.fmax.at(last_m, off, along_m)
        is_off &= (last_m - first_m > np.append(0, np.diff(bounds_m)) / 2)[group + 1]
        lines = [np.where(x, group, -1) for x in (is_beside, ~is_beside, is_off)]
        lower = np.fmin.reduce([mean_by(self.sampled, x, count, samples.rl) for x in lines])
        upper = np.fmin.reduce([mean_by(self.sampled, x, count, samples.rl_upper) for x in lines])
        halves = [mean_by(self.sampled, group, count, x) for x in self._halves()]
        dimmer = np.where(np.fmin(*halves) < _UNLIKE * np.fmax(*halves), np.fmin(*halves), np.nan)
        upper = np.fmin(upper, dimmer) if self.scan.stretch < 1.5 else upper
        return np.fmin(lower, dimmer).round(1), upper.round(1)

    def _faint_rl(self, stripes: Stripes, is_chosen: Flags, bounds_m: Floats) -> Floats:
        """Each interval's mean over those stripes, and what the U-Net found of the same line."""
        count, samples, is_off = len(bounds_m) - 1, self.sampled.samples, self._axis.is_off
        rows = np.append(stripes.row[is_chosen].repeat(2), samples.row[is_off])
        rl = np.append(stripes.rl[is_chosen].repeat(2), samples.rl[is_off])
        interval = self._interval_of(rows, bounds_m)
        counts, sums = (np.bincount(interval, x, count) for x in (None, rl))
        own = np.bincount(self._interval_of(stripes.row[is_chosen], bounds_m), None, count)
        return np.where(own > 2, sums / counts.clip(1), np.nan).round(1)

    def _halves(self) -> Floats:
        """`2 samples`: R_L near each side of paint that is wide enough to be two lines."""
        scan, pieces, samples = self.scan, self.found.pieces, self.sampled.samples
        count, across = pieces.slices.size[samples.slice], scan.coarseness[1]
        wide = np.flatnonzero((count * scan.channel_m > _TWO_LINES_M) & (count > 2 * across))
        first, rows = pieces.slices.first[samples.slice[wide]], samples.row[wide]
        ends = pieces.pixel_channels[first], pieces.pixel_channels[first + count[wide] - 1]
        halves = np.full((2, len(count)), np.nan, np.float32)
        for half, end, sign in zip(halves, ends, (1, -1), strict=True):
            half[wide] = np.maximum(*(scan.rl[rows, end + sign * x] for x in (1, 2)))
        return np.where(np.isnan(halves), samples.rl, halves)

    def _lacks_a_line(self, is_paired: Flags) -> Flags:
        """The rows where a continuous line goes on alone, between two stretches of a pair."""
        scan, segments = self.scan, self.found.segments
        is_continuous = presence.spanned(scan, [x for x in segments if x.kind == CONTINUOUS])

        def between(is_seen: Flags, min_m: float) -> Flags:
            rows, lacks = np.flatnonzero(is_seen), np.zeros_like(is_seen)
            apart_m = np.diff(scan.along_m[rows])
            for each in np.flatnonzero((apart_m > min_m) & (apart_m < _MAX_MISSING_M)):
                own = slice(rows[each] + 1, rows[each + 1])
                lacks[own] = is_continuous[own].all()
            return lacks

        # Every gap in an unbroken second line counts, except where that was found to be dashed.
        is_unbroken = ndimage.grey_opening(is_paired, _AROUND_ROWS // 2)
        dashes = [x for x in segments if x.side and x.gap is Gap.USUAL]
        is_dashed = presence.spanned(scan, dashes, _MAX_GAP_M)
        lacks = between(is_paired, _MAX_GAP_M) | (between(is_unbroken, 1) & ~is_dashed)
        return lacks & ~is_paired & ~self.is_checked
