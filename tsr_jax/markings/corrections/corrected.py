"""Applies an operator's edits to a scan's predicted paint, and finds segments in the result."""

import copy
import dataclasses
import itertools
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, UInt8

from tsr_jax.data import memmap
from tsr_jax.errors import TsrError
from tsr_jax.markings.consistency import rules
from tsr_jax.markings.consistency.checker import Checker, check
from tsr_jax.markings.corrections.dismissal import Dismissal
from tsr_jax.markings.corrections.edits import Action, Edit
from tsr_jax.markings.country import Country
from tsr_jax.markings.identification.segments import Identification, identify
from tsr_jax.markings.scans.scan import HALF, Scan

# What lies further away has no bearing on a segment's type or verdict: six periods of T4.
CONTEXT_ROWS = 800


class Findings(NamedTuple):
    """The segments and alarms in a range of rows.

    Attributes:
        scan: Those rows, which begin at `first_row` of the whole scan.
        alarms: What was expected, by segment index. `None` if the country has no rules.
        dismissed: The segments that had an alarm dismissed, and have no other.
    """

    scan: Scan
    first_row: int
    found: Identification
    alarms: dict[int, str] | None
    dismissed: frozenset[int]

    @property
    def faults(self) -> dict[int, str] | None:
        """The alarms that are not dismissed."""
        return self.alarms and {x: y for x, y in self.alarms.items() if x not in self.dismissed}


@dataclasses.dataclass(frozen=True)
class Corrected:
    """A scan's paint and annotations, which `apply` changes in place.

    Attributes:
        coverage: Each pixel's share of paint.
        typed: For each pixel, 1 more than the index of the type that it was given, or 0.
        dismissals: By the row and channel of each pixel that `is_dismissed`.
        inferred: What each format-1 dismissal is taken to be about, by the edit's id.
    """

    scan: Scan
    country: Country
    coverage: Float[np.ndarray, "rows channels"]
    typed: UInt8[np.ndarray, "rows channels"]
    is_dismissed: Bool[np.ndarray, "rows channels"]
    is_checked: Bool[np.ndarray, " rows"]
    dismissals: dict[tuple[int, int], frozenset[Dismissal]]
    inferred: dict[str, frozenset[Dismissal]]

    @classmethod
    def of(
        cls, scan: Scan, country: Country, coverage: np.ndarray, edits: Iterable[Edit] = ()
    ) -> Self:
        """Changes `coverage` in place."""
        blank = memmap.zeros(coverage.shape, np.uint8), memmap.zeros(coverage.shape, bool)
        corrected = cls(scan, country, coverage, *blank, np.zeros(len(coverage), bool), {}, {})
        for edit in edits:
            corrected.apply(edit)
        return corrected

    def apply(self, edit: Edit, within: slice | None = None) -> None:
        rows = edit.rows
        if within:
            rows = slice(max(rows.start, within.start), min(rows.stop, within.stop))
        if rows.start >= rows.stop:
            return
        if edit.action is Action.UNCHECK:
            self.is_checked[rows] = False
            return
        shares = edit.shares[rows.start - edit.rows.start : rows.stop - edit.rows.start]
        is_touched, is_paint = np.isfinite(shares), shares >= HALF
        self.coverage[rows][is_touched] = shares[is_touched]
        for annotation in (self.typed, self.is_dismissed):
            annotation[rows][is_touched & ~is_paint] = 0
        if edit.action is Action.TYPE:
            self.typed[rows][is_paint] = self.type_number(edit.kind)
        elif edit.action is Action.DISMISS:
            alarms = self._dismissals_of(edit)
            for row, channel in (np.argwhere(is_paint) + np.array([rows.start, 0])).tolist():
                earlier = self.dismissals[row, channel] if self.is_dismissed[row, channel] else ()
                self.dismissals[row, channel] = alarms.union(earlier)
            self.is_dismissed[rows][is_paint] = True
        elif edit.action is Action.RESTORE:
            self.is_dismissed[rows][is_paint] = False
        elif edit.action is Action.CHECK:
            self.is_checked[rows] |= is_touched.any(1)

    def snapshot(self) -> Self:
        """A copy that later edits will not change."""
        mutable = (name for name, x in vars(self).items() if isinstance(x, np.ndarray | dict))
        return dataclasses.replace(self, **{x: copy.copy(getattr(self, x)) for x in mutable})

    def replay(self, rows: slice, predicted: np.ndarray, edits: Iterable[Edit]) -> None:
        """Resets those rows to the prediction, and applies the edits to them again."""
        self.coverage[rows] = predicted[rows]
        for annotation in (self.typed, self.is_dismissed, self.is_checked):
            annotation[rows] = 0
        for edit in edits:
            self.apply(edit, rows)

    def type_number(self, kind: str) -> int:
        if kind and kind not in self.country.types:
            raise TsrError(
                f"{self.scan.name} is given the type {kind}, which {self.country.name} does not "
                "have; give the --country that it was reviewed with."
            )
        return ("", *self.country.types).index(kind)

    def expand(self, rows: slice, margin: int = CONTEXT_ROWS) -> slice:
        return slice(max(rows.start - margin, 0), min(rows.stop + margin, len(self.coverage)))

    def findings(self, checker: Checker | None, rows: slice | None = None) -> Findings:
        rows = self.scan.measured_ends(rows or slice(0, len(self.coverage)))
        scan = self.scan.part(rows)
        found = identify(scan, self.coverage[rows], self.country, self.typed[rows])
        alarms = check(found.segments, self.country, checker)
        if checker and (found.pieces.given >= 0).any():
            # A checker has learnt only what identification gives, and an operator may give more.
            by_rule = check(found.segments, self.country, None) or {}
            is_typed = (found.pieces.given[found.segments[x].pieces[0]] >= 0 for x in by_rule)
            alarms = dict(itertools.compress(by_rule.items(), is_typed)) | (alarms or {})
        return Findings(scan, rows.start, found, alarms, self._dismissed(rows, found, alarms or {}))

    def _dismissed(
        self, rows: slice, found: Identification, alarms: dict[int, str]
    ) -> frozenset[int]:
        pixels = rows.start + found.pieces.pixel_rows, found.pieces.pixel_channels
        if not (is_dismissed := self.is_dismissed[pixels]).any():
            return frozenset()
        marked = (x[is_dismissed].tolist() for x in (found.segment_of_pixel(), *pixels))
        pairs = {(x, y) for x, *pixel in zip(*marked, strict=True) for y in self.dismissals[*pixel]}
        return frozenset(
            number
            for number, dismissal in pairs
            if number not in alarms or dismissal.covers(found.segments[number].kind, alarms[number])
        )

    def _dismissals_of(self, edit: Edit) -> frozenset[Dismissal]:
        """Format 1 names no alarm, so it is the one that earlier edits leave on the segment."""
        if edit.expected:
            return frozenset([Dismissal(edit.kind, edit.expected)])
        if edit.id not in self.inferred:
            _, first_row, found, alarms, _ = self.findings(None, self.expand(edit.rows))
            rows = first_row + found.pieces.pixel_rows - edit.rows.start
            is_own = (rows >= 0) & (rows < len(edit.shares))
            is_own[is_own] = edit.shares[rows[is_own], found.pieces.pixel_channels[is_own]] >= HALF
            numbers = found.segment_of_pixel()[is_own].tolist()
            own = {x: found.segments[x] for x in numbers if x >= 0}
            self.inferred[edit.id] = frozenset(
                Dismissal(x.kind, (alarms or {}).get(number) or rules.expectation(x, self.country))
                for number, x in own.items()
            )
        return self.inferred[edit.id]
