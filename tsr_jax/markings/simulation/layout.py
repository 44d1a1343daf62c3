"""Lays out what is painted on a road: lines, arrows, lane changes, and faults against the rules."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tsr_jax.markings.country import ARROW, CONTINUOUS, UNKNOWN, Country, Line, Rules

_WIDTHS_M = (0.1, 0.1, 0.12, 0.12, 0.15, 0.15, 0.15, 0.18, 0.225, 0.25, 0.3, 0.375)
_LANE_M = 3.5


class Mark(NamedTuple):
    """A dash, a continuous line or an arrow.

    Attributes:
        offset_m: Of its middle, from the line's axis.
        slant_m: How far an arrow moves sideways from its tail to its tip.
        head_m: The width of an arrow's head.
        head_share: The share of its length that the head takes; negative if it points back.
    """

    start_m: float
    end_m: float
    kind: str
    width_m: float
    offset_m: float = 0
    is_fault: bool = False
    slant_m: float = 0
    head_m: float = 0
    head_share: float = 0


class Layout:
    """Draws random `marks` along a road. `at_m` is the end of the last one so far.

    `shifts` are points (along, across) in metres, between which the line's axis moves linearly.
    """

    def __init__(self, rng: Generator, country: Country, end_m: float, fault_share: float) -> None:
        self.rng, self.lines, self.rules = rng, country.lines, country.rules or Rules()
        self.fault_share = fault_share
        self.at_m = -rng.uniform(0, 250)
        self.marks: list[Mark] = []
        self.shifts = [(self.at_m, 0.0)]
        self._begin()
        while self.at_m < end_m:
            self._paint_next()

    def _paint_next(self) -> None:
        draw, kinds = self.rng.random(), [*self.lines, CONTINUOUS]
        others = [x for x in kinds if x != self.kind]
        legal = [x for x in others if self.rules.allows(self.kind, x)]
        illegal = [x for x in others if x not in legal]
        if draw < 0.05 or not legal:
            self.at_m += self.rng.uniform(100, 250)
            self._begin()
        elif draw < 0.1:
            self._change_lane()
        elif draw < 0.17 and self.kind != CONTINUOUS and self.rules.beside_continuous:
            self._continuous(is_mixed=True)
        elif illegal and self._chance(4 * self.fault_share):
            self._forbidden_change(illegal)
        elif self.rules.announcers and CONTINUOUS in illegal and self._chance(0.35):
            self._announce(is_too_short=False)
        else:
            # An announcer that is not announcing is no shorter, so it may lead anywhere.
            self._run(self._pick(legal + [x for x in legal if x == CONTINUOUS]))

    def _chance(self, p: float) -> bool:
        return bool(self.rng.random() < p)

    def _pick(self, kinds: list[str] | tuple[str, ...]) -> str:
        """The shortest dashes are rare on a road, and many to the metre."""
        p = np.array([min(1, self.lines[x].dash_m / 2) if x in self.lines else 1 for x in kinds])
        return kinds[self.rng.choice(len(kinds), p=p / p.sum())]

    def _begin(self, plain_m: float = 0) -> None:
        self.width_m, self.kind = self.rng.choice(_WIDTHS_M), CONTINUOUS
        self._run(self._pick([*self.lines, CONTINUOUS]), plain_m=plain_m)

    def _change_lane(self) -> None:
        half_m, side = self.rng.uniform(30, 70), self.rng.choice([-1, 1]) * _LANE_M / 2
        began_m = self.at_m
        if self.kind == CONTINUOUS:
            self.at_m += half_m
            last = max(i for i, x in enumerate(self.marks) if x.kind == CONTINUOUS)
            self.marks[last] = self.marks[last]._replace(end_m=self.at_m)
        while self.at_m < began_m + half_m:
            self._dash(self.kind, self.lines[self.kind].gap_m)
        middle_m = self.at_m + 1
        self.shifts += [(middle_m - half_m, 0), (middle_m, side), (middle_m + 0.01, -side)]
        self.shifts.append((middle_m + half_m, 0))
        self._begin(plain_m=half_m)

    def _forbidden_change(self, illegal: list[str]) -> None:
        if CONTINUOUS in illegal and self.rules.announcement_m and self._chance(0.2):
            self._announce(is_too_short=True)
        else:
            self._run(self._pick(illegal + [x for x in illegal if x == CONTINUOUS]), is_fault=True)

    def _announce(self, *, is_too_short: bool) -> None:
        kind = self._pick(self.rules.announcers)
        if is_too_short:
            gap_m = self._gap_before(kind)
            for _ in range(self.rng.integers(2, 5)):
                self._dash(kind, gap_m)
                gap_m = self.lines[kind].gap_m
            self.kind = kind
        else:
            first = len(self.marks)
            self._run(kind, has_faults=False)
            self._add_arrows(first + 2)
        self._run(CONTINUOUS, is_fault=is_too_short)

    def _gap_before(self, kind: str) -> float:
        """Mostly a dash is followed by its own gap, but painters differ."""
        gaps = [self.lines[x].gap_m for x in (self.kind, kind) if x in self.lines] or [5.0]
        draw = self.rng.random()
        return gaps[0] if draw < 0.8 else gaps[-1] if draw < 0.9 else self.rng.uniform(1, 3)

    def _dash(
        self, kind: str, gap_m: float, length_m: float | None = None, *, is_fault: bool = False
    ) -> None:
        length_m = length_m or self.lines[kind].dash_m
        start_m = self.at_m + gap_m * self.rng.normal(1, 0.025)
        self.at_m = start_m + length_m * self.rng.normal(1, 0.025)
        self.marks.append(Mark(start_m, self.at_m, kind, self.width_m, is_fault=is_fault))

    def _run(
        self, kind: str, *, is_fault: bool = False, has_faults: bool = True, plain_m: float = 0
    ) -> None:
        if self._chance(0.15):
            self.width_m = self.rng.choice(_WIDTHS_M)
        if kind == CONTINUOUS:
            is_mixed = not is_fault and not plain_m and self._chance(0.2)
            self._continuous(is_fault=is_fault, is_mixed=is_mixed, plain_m=plain_m)
            return
        line = self.lines[kind]
        self._dash(kind, self._gap_before(kind), is_fault=is_fault)
        self.kind, period_m = kind, sum(line)
        length_m = self.rules.announcement_m + period_m * self.rng.uniform(4, 24)
        end_m = self.at_m + plain_m + min(length_m, 4 * period_m + self.rng.uniform(0, 300))
        quiet_until_m = self.at_m + plain_m + (line.min_dashes - 0.5) * period_m
        while self.at_m < end_m:
            if not has_faults or self.at_m < quiet_until_m:
                self._dash(kind, line.gap_m)
                continue
            if self._chance(self.fault_share * min(1, line.dash_m / 1.5)):
                self._fault(kind, line)
            elif self._chance(0.004):
                self._arrow(self.at_m + line.gap_m)
            else:
                self._dash(kind, line.gap_m)
                continue
            quiet_until_m = self.at_m + (line.min_dashes - 0.5) * period_m
            end_m = max(end_m, quiet_until_m)

    def _fault(self, kind: str, line: Line) -> None:
        draw = self.rng.random()
        longer = [x for x, y in self.lines.items() if y.dash_m >= 2.5 * line.dash_m]
        if kind in self.rules.announcers:  # After those, a long mark is a continuous line.
            longer = [x for x in longer if self.lines[x].dash_m < 10]
        if draw < 0.3 and line.dash_m >= 2:
            lost_m, is_late = line.dash_m * self.rng.uniform(0.4, 0.65), self._chance(0.5)
            self._dash(kind, line.gap_m + is_late * lost_m, line.dash_m - lost_m, is_fault=True)
            self.at_m += (not is_late) * lost_m
        elif 0.3 <= draw < 0.45 and longer:
            self._dash(self._pick(longer), line.gap_m, is_fault=True)
        elif 0.45 <= draw < 0.55 and line.dash_m < 10:
            longest_m = max(x.dash_m for x in self.lines.values() if x.dash_m < 10)
            self._dash(UNKNOWN, line.gap_m, longest_m * self.rng.uniform(1.9, 2.6), is_fault=True)
        elif 0.55 <= draw < 0.7 and line.gap_m >= 3:
            self._dash(kind, line.gap_m * self.rng.choice([0.4, 0.55, 1.6]), is_fault=True)
        else:
            missing = 2 if line.gap_m < 10 and line.dash_m < 10 and self._chance(0.25) else 1
            self._dash(kind, line.gap_m + missing * sum(line), is_fault=True)

    def _continuous(
        self, *, is_fault: bool = False, is_mixed: bool = False, plain_m: float = 0
    ) -> None:
        start_m = self.at_m + self._gap_before(CONTINUOUS)
        length_m = self.rng.uniform(26, 50) if self._chance(0.08) else self.rng.uniform(50, 320)
        end_m, side = start_m + plain_m + length_m, self.rng.choice([-1, 1])
        is_mixed &= bool(self.rules.beside_continuous)
        is_double = not is_mixed and not plain_m and self._chance(0.08)
        if is_mixed or is_double:
            self.width_m = self.rng.choice([x for x in _WIDTHS_M if x <= 0.18])
        apart_m = side * (self.width_m + self.rng.uniform(0.08, 0.2))
        offset_m = -apart_m * self.rng.uniform(0, 0.6) * (is_mixed or is_double)
        self.marks.append(Mark(start_m, end_m, CONTINUOUS, self.width_m, offset_m, is_fault))
        first = len(self.marks)
        if is_double:
            self.marks.append(Mark(start_m, end_m, CONTINUOUS, self.width_m))
        elif is_mixed:
            kind = self._pick(self.rules.beside_continuous)
            line, last_m = self.lines[kind], end_m - self.rng.choice([0, length_m / 3])
            self.at_m = start_m
            self._dash(kind, self.rng.uniform(0, line.gap_m))
            while self.at_m + 2 * sum(line) < last_m:
                is_missing = not self.marks[-1].is_fault and self._chance(self.fault_share / 2)
                self._dash(kind, line.gap_m + is_missing * sum(line), is_fault=is_missing)
        self.marks[first:] = [x._replace(offset_m=offset_m + apart_m) for x in self.marks[first:]]
        self.at_m, self.kind = end_m, CONTINUOUS

    def _arrow(self, start_m: float) -> None:
        rng = self.rng
        self.at_m = start_m + (6 if self._chance(0.6) else rng.uniform(4, 7.5))
        head_m = rng.uniform(0.42, 0.86)
        slant_m = rng.choice([-1, 1]) * rng.uniform(0, 1.0 - head_m) * self._chance(0.8)
        head_share = rng.choice([-1, 1]) * rng.uniform(0.25, 0.5)
        shape = rng.uniform(0.12, 0.22), rng.normal(0, 0.05), False, slant_m, head_m, head_share
        self.marks.append(Mark(start_m, self.at_m, ARROW, *shape))

    def _add_arrows(self, first: int) -> None:
        """Each takes the place of the dashes that it would touch."""
        end_m, dashes = self.at_m, self.marks[first:]
        del self.marks[first:]
        room = math.floor((end_m - dashes[0].start_m) / 20)
        count = min(int(self.rng.choice([0, 2, 3, 3])), room)
        for start_m in np.linspace(dashes[0].start_m, end_m - 8, count, endpoint=False):
            self._arrow(start_m + self.rng.uniform(0, 3))
            from_m, to_m = self.marks[-1].start_m - 1, self.at_m + 1
            dashes = [x for x in dashes if x.end_m <= from_m or x.start_m > to_m]
        self.marks += dashes
        self.at_m = end_m
