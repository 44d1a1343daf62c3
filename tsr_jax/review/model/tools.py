"""Turns what an operator points at into an edit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from scipy import ndimage

from tsr_jax.errors import TsrError
from tsr_jax.markings.corrections.corrected import CONTEXT_ROWS, Corrected, Findings
from tsr_jax.markings.corrections.dismissal import Dismissal
from tsr_jax.markings.corrections.edits import Action, Edit
from tsr_jax.markings.corrections.overview import ALARM_ROWS, Alarm
from tsr_jax.markings.country import ARROW, CONTINUOUS
from tsr_jax.markings.identification.segments import Segment
from tsr_jax.markings.photometry.sampling import sample_paint
from tsr_jax.markings.photometry.statistics import by_segment
from tsr_jax.markings.scans.scan import HALF
from tsr_jax.review.model import flood_fill

_EIGHT_CONNECTED = np.ones((3, 3), bool)


class EditTools(NamedTuple):
    """A tool returns `None` if its edit would change nothing."""

    corrected: Corrected
    alarms: Sequence[Alarm]

    def brush(self, pixels: Int[np.ndarray, "n 2"] | list[tuple[int, int]], *, erase: bool) -> Edit:
        """A pixel is its row and its channel."""
        rows, channels = np.transpose(pixels)
        self._check_bounds(rows, channels)
        span = slice(int(rows.min()), int(rows.max()) + 1)
        shares = np.full_like(self.corrected.coverage[span], np.nan)
        shares[rows - span.start, channels] = not erase
        return Edit(Action.PAINT, span, shares)

    def fill(
        self, row: int, channel: int, within: slice, *, erase: bool, by_daylight: bool
    ) -> Edit | None:
        """Wipes a piece of paint, or else closes a hole in one or paints a bright region."""
        scan, within = self.corrected.scan, self._rows(within)
        self._check_bounds(row, channel)
        within = slice(min(within.start, row), max(within.stop, row + 1))
        is_paint, seed = self.corrected.coverage[within] >= HALF, (row - within.start, channel)
        if is_paint[seed] != erase:
            return None
        image = scan.luminance if by_daylight and scan.luminance is not None else scan.rl
        rows, channels = np.nonzero(flood_fill.region(image[within], is_paint, seed))
        return self.brush(np.stack([within.start + rows, channels], -1), erase=erase)

    def check(self, rows: slice, *, is_checked: bool) -> Edit:
        action, rows = Action.CHECK if is_checked else Action.UNCHECK, self._rows(rows)
        return Edit(action, rows, self.corrected.coverage[rows])

    def type_of_segment(self, row: int, channel: int, kind: str) -> Edit:
        rows = slice(row, row + 1)
        return self._type_edit(rows, kind, lambda x: [self._segment_at(x, row, channel)])

    def type_of_range(self, rows: slice, kind: str) -> Edit:
        rows = self._rows(rows)
        ends_m = self.corrected.scan.distance_m[[rows.start, rows.stop - 1]]
        return self._type_edit(
            rows,
            kind,
            lambda x: _segments_in_range(x.found.segments, x.scan.to_along(ends_m), kind),
        )

    def dismiss(self, row: int, channel: int, *, is_false: bool, seen: str = "") -> Edit | None:
        """`seen` is what the alarm said when the operator judged it."""
        findings = self._findings_near(slice(row, row + 1))
        pixels = findings.found.segment_of_pixel() == self._segment_at(findings, row, channel)
        if not (alarm := self._alarm_on(findings, pixels)):
            raise TsrError("That segment has no alarm.")
        if seen and not Dismissal(alarm.kind, seen).covers(alarm.kind, alarm.expected):
            raise TsrError(
                f"That alarm has changed, and is left as it is: expected {alarm.expected}."
            )
        if alarm.is_dismissed == is_false:
            return None
        if not is_false:
            return self._pinning_edit(Action.RESTORE, findings, pixels)
        rows = findings.found.pieces.pixel_rows
        pixels &= rows < rows[pixels].min() + ALARM_ROWS
        edit = self._pinning_edit(Action.DISMISS, findings, pixels, alarm.kind)
        return edit._replace(expected=alarm.expected)

    def describe(self, row: int, channel: int) -> dict[str, object]:
        findings = self._findings_near(slice(row, row + 1))
        number = self._segment_at(findings, row, channel)
        found, segment = findings.found, findings.found.segments[number]
        sampled = sample_paint(findings.scan, found, self.corrected.country)
        figures, own = by_segment(sampled, len(found.segments)), found.segment_of_pixel() == number
        rows = findings.first_row + found.pieces.pixel_rows[own]
        channels = found.pieces.pixel_channels[own]
        rl, contrast = (float(x[number]) for x in (figures.rl_mean, figures.rl_paint_over_road))
        return {
            "rows": (int(rows.min()), int(rows.max()) + 1),
            "channels": (int(channels.min()), int(channels.max()) + 1),
            "kind": segment.kind,
            "is_typed": bool(found.pieces.given[segment.pieces[0]] >= 0),
            "length_m": float(segment.end_m - segment.start_m),
            "is_longer": self._is_truncated(findings, number),
            "rl_mean": rl if np.isfinite(rl) else None,
            "contrast": contrast if np.isfinite(contrast) else None,
            "alarm": alarm._asdict() if (alarm := self._alarm_on(findings, own)) else None,
        }

    def _alarm_on(self, findings: Findings, pixels: np.ndarray) -> Alarm | None:
        pieces, first = findings.found.pieces, pixels.argmax()
        start = findings.first_row + pieces.pixel_rows[first], pieces.pixel_channels[first]
        return next((x for x in self.alarms if x[:2] == start), None)

    def _findings_near(self, rows: slice, margin: int = CONTEXT_ROWS) -> Findings:
        return self.corrected.findings(None, self.corrected.expand(self._rows(rows), margin))

    def _segment_at(self, findings: Findings, row: int, channel: int) -> int:
        pieces, owners = findings.found.pieces, findings.found.segment_of_pixel()
        is_there = (pieces.pixel_rows == row - findings.first_row) & (owners >= 0)
        apart = abs(pieces.pixel_channels[is_there] - channel)
        if apart.min(initial=9) > 2:
            raise TsrError("There is no segment there.")
        return int(owners[is_there][apart.argmin()])

    def _type_edit(self, rows: slice, kind: str, choose: Callable[[Findings], list[int]]) -> Edit:
        """Widens the context until it holds the whole of each chosen segment."""
        margin = CONTEXT_ROWS
        while True:
            chosen = choose(findings := self._findings_near(rows, margin))
            if not any(self._is_truncated(findings, x) for x in chosen):
                pixels = np.isin(findings.found.segment_of_pixel(), chosen)
                return self._pinning_edit(Action.TYPE, findings, pixels, kind)
            margin *= 4

    def _is_truncated(self, findings: Findings, number: int) -> bool:
        """Whether the segment may go on beyond the rows that were looked at."""
        segment, first = findings.found.segments[number], findings.first_row
        is_short_of_the_end = first + len(findings.scan.rl) < len(self.corrected.coverage)
        return bool(
            (first and segment.start_m < 5)
            or (is_short_of_the_end and segment.end_m > findings.scan.along_m[-1] - 5)
        )

    def _pinning_edit(
        self, action: Action, findings: Findings, pixels: np.ndarray, kind: str = ""
    ) -> Edit:
        """Pins those pixels and the road around them, so that they stay a segment of their own."""
        self.corrected.type_number(kind)
        rows = findings.first_row + findings.found.pieces.pixel_rows[pixels]
        span = self.corrected.expand(slice(int(rows.min()), int(rows.max()) + 1), 1)
        coverage = self.corrected.coverage[span]
        is_own = np.zeros(coverage.shape, bool)
        is_own[rows - span.start, findings.found.pieces.pixel_channels[pixels]] = True
        is_fixed = is_own | (ndimage.binary_dilation(is_own, _EIGHT_CONNECTED) & (coverage < HALF))
        return Edit(action, span, np.where(is_fixed, coverage, np.nan), kind)

    def _rows(self, rows: slice) -> slice:
        rows = self.corrected.expand(rows, 0)
        if rows.start >= rows.stop:
            raise TsrError("That range is outside the scan.")
        return rows

    def _check_bounds(self, rows: np.ndarray | int, channels: np.ndarray | int) -> None:
        for places, count in zip((rows, channels), self.corrected.coverage.shape, strict=True):
            if np.min(places) < 0 or np.max(places) >= count:
                raise TsrError("That is outside the scan.")


def _segments_in_range(segments: Sequence[Segment], range_m: np.ndarray, kind: str) -> list[int]:
    """Those that lie mostly in a range, except arrows and the other half of a mixed line."""
    low_m, high_m = range_m
    mixed_dashes_m = sorted(
        x.start_m for x in segments if x.is_beside_continuous and x.kind != CONTINUOUS
    )

    def is_included(segment: Segment) -> bool:
        if not kind:
            return segment.end_m > low_m and segment.start_m < high_m
        if not low_m <= (segment.start_m + segment.end_m) / 2 <= high_m:
            return False
        if segment.kind == CONTINUOUS:
            return not np.ptp(np.searchsorted(mixed_dashes_m, segment[:2]))
        return segment.kind != ARROW and not (kind == CONTINUOUS and segment.is_beside_continuous)

    if not (chosen := [number for number, x in enumerate(segments) if is_included(x)]):
        raise TsrError("No segment lies mostly in that range. Click one to set its type.")
    return chosen
