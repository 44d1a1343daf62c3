"""Finds the stretches that several scans cover, and keeps one verdict for each."""

import collections
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsr_jax.data import files
from tsr_jax.geo.geodesy import LatLon, geodesic_m
from tsr_jax.markings.country import UNKNOWN
from tsr_jax.markings.scans.scan import Floats, Indices
from tsr_jax.markings.survey.places import Place
from tsr_jax.markings.survey.verdicts import FAIL, NO_MARKING, NOT_MEASURED, PASS

Span = tuple[float, float]
# Nothing says which scan is the later one, so the worse verdict wins. That is the lowest here.
_RANKS = {FAIL: 0, PASS: 1, NO_MARKING: 2, NOT_MEASURED: 3}
# The one line that both directions share. `Right` or `edge` is another line on the way back.
# Only the word itself is respelt, so `axis 1` and `axis 2` remain two lines.
_CENTRE = re.compile(r"\b(cent(er|re|rale?)|middle|ax(is|[ei])|achse|mitte(llinie|l)?|eje)|^cl$")
_MIN_OVERLAP_M = 1.0
# Beyond this, two scans' positions at one chainage show that they are of different places.
_APART_M = 250
_TEXTS = dict.fromkeys(["road", "line", "scan", "other_scan", "note"], pa.string())
_NUMBERS = dict.fromkeys("chainage_from_m chainage_to_m length_m disagree_m".split(), pa.float64())
_SCHEMA = pa.schema(_TEXTS | _NUMBERS | {"is_counted_once": pa.bool_()})


class Drive:
    """One scan's intervals, by rising chainage. `sign` is -1 if it was driven the other way."""

    def __init__(self, name: str, place: Place, sign: int, intervals: pa.Table) -> None:
        self.name, self.place, self.sign = name, place, sign
        self.road, self.line, self.direction = (
            " ".join(files.fold(x).split()) for x in (place.road, place.line, place.direction)
        )
        self.road = self.road.replace(" ", "")
        self.line, self.is_centre = _CENTRE.subn("centre", self.line.removesuffix("line").strip())
        self.order = np.argsort(intervals["chainage_from_m"].to_numpy())
        ordered = intervals.take(self.order)
        self.from_m, self.to_m = (ordered[f"chainage_{x}_m"].to_numpy() for x in ("from", "to"))
        self.kinds = ordered["type"].to_numpy()
        self.rank = np.array([_RANKS[x] for x in ordered["result"].to_pylist()])
        self.position = np.stack([ordered[x].to_numpy() for x in ("latitude", "longitude")], -1)

    def position_at(self, chainage_m: Floats) -> LatLon:
        middles_m = (self.from_m + self.to_m) / 2
        return np.stack([np.interp(chainage_m, middles_m, x) for x in self.position.T], -1)


class Overlaps(NamedTuple):
    """`lost` has the spans, by drive and interval, where another scan's verdict wins.

    `same` has the pairs of drives that are of one line.
    """

    table: pa.Table
    lost: list[dict[int, list[Span]]]
    same: list[tuple[int, int]]


def find_overlaps(drives: Sequence[Drive]) -> Overlaps:
    rows, same = [], []
    lost: list[dict[int, list[Span]]] = [collections.defaultdict(list) for _ in drives]
    for pair in _candidates(drives):
        first, second = both = [drives[x] for x in pair]
        low, high = max(x.from_m[0] for x in both), min(x.to_m[-1] for x in both)
        if high - low < _MIN_OVERLAP_M or len({first.line, second.line} - {""}) > 1:
            continue
        cuts = np.unique(np.concatenate([first.from_m, second.from_m, [high]]).clip(low, high))
        middles_m = (cuts[1:] + cuts[:-1]) / 2
        intervals = [np.searchsorted(x.from_m, middles_m, "right") - 1 for x in both]
        distances_m = geodesic_m(first.position_at(middles_m), second.position_at(middles_m))
        apart_m = float(np.nanmedian(distances_m)) if np.isfinite(distances_m).any() else np.nan
        is_apart = apart_m > _APART_M + np.diff(cuts).max() / 2
        has_chainage = any(x.place.chainage_m is not None for x in both)
        if (is_apart and not has_chainage) or (not first.road and (is_apart or np.isnan(apart_m))):
            continue
        note = _why_distinct(first, second, *intervals, is_placed=has_chainage or apart_m >= 0)
        note = "their GPS shows different places; check the chainages" if is_apart else note
        ranks = first.rank[intervals[0]], second.rank[intervals[1]]
        disagree_m = np.diff(cuts) @ (ranks[0] + ranks[1] == _RANKS[FAIL] + _RANKS[PASS])
        texts = first.place.road, first.place.line, first.name, second.name, note
        values = *texts, low, high, round(high - low, 2), round(disagree_m, 2), not note
        rows.append(dict(zip(_SCHEMA.names, values, strict=True)))
        if not note:
            same.append(pair)
            for part, loser in enumerate((ranks[1] >= ranks[0]).astype(int)):
                interval = int(both[loser].order[intervals[loser][part]])
                lost[pair[loser]][interval].append((cuts[part], cuts[part + 1]))
    return Overlaps(pa.Table.from_pylist(rows, _SCHEMA), lost, same)


def remainder(whole: Span, lost: Sequence[Span]) -> list[Span]:
    parts, reached = [], whole[0]
    for low, high in [*sorted(lost), (whole[1], whole[1])]:
        if low - reached > 0.01:
            parts.append((reached, low))
        reached = max(reached, high)
    return parts


def _candidates(drives: Sequence[Drive]) -> Iterator[tuple[int, int]]:
    """Pairs of one road. Without a road's name, only positions can match them."""
    groups = collections.defaultdict(list)
    for number, drive in enumerate(drives):
        if drive.road or np.isfinite(drive.position).any():
            groups[drive.road].append(number)
    for road, numbers in groups.items():
        if road:
            yield from itertools.combinations(numbers, 2)
            continue
        points = [drives[x].position for x in numbers]
        low, high = (np.array([pick(x, 0) for x in points]) for pick in (np.nanmin, np.nanmax))
        for each, number in enumerate(numbers):
            is_near = ((low < high[each] + 0.01) & (high > low[each] - 0.01)).all(1)
            yield from ((number, numbers[x]) for x in np.flatnonzero(is_near) if x > each)


def _why_distinct(
    first: Drive, second: Drive, own: Indices, other: Indices, *, is_placed: bool
) -> str:
    """Why the two may be of different lines, or "" if they are of one."""
    if not first.road:
        return "they name no road; give the road and the line if it is one line"
    if first.line != second.line:
        return "only one names its line; name both if it is one line"
    if not (first.line or is_placed):  # Each odometer may have started afresh.
        return "they name no line and no chainage; give those if it is one stretch"
    directions = {first.direction, second.direction} - {""}
    if (first.sign != second.sign or len(directions) > 1) and not first.is_centre:
        return "their directions differ; call the line `centre` if they share it"
    kinds = [set(" ".join(x).split()) - {UNKNOWN} for x in (first.kinds[own], second.kinds[other])]
    if not first.line and all(kinds) and kinds[0].isdisjoint(kinds[1]):
        return "their types differ; name the line if it is one line"
    return ""
