"""Finds the stretches that several scans cover, and keeps one verdict for each."""

import collections
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tsr_jax.data import files
from tsr_jax.geo.geodesy import WGS84
from tsr_jax.markings.country import UNKNOWN
from tsr_jax.markings.survey.places import Place
from tsr_jax.markings.survey.verdicts import FAIL, NO_MARKING, NOT_MEASURED, PASS

Span = tuple[float, float]
# Nothing says which scan is the later one, so the worse verdict stands.
_STANDING = {FAIL: 0, PASS: 1, NO_MARKING: 2, NOT_MEASURED: 3}
# The one line that both directions share. `Right` or `edge` is another line on the way back.
_CENTRE = re.compile(r"\b(cent(er|re|ral)|middle|ax[ei]|achse|mittel?|eje)|^cl$")
_CENTRE_WORD = re.compile(r"\bcent(er|ral)|^(cl|middle)$")
SHORTEST_M = 1.0
# Beyond this, two scans' positions at one chainage show that they are of different places.
_APART_M = 250
_TEXTS = "road", "line", "scan", "other_scan", "note"
_NUMBERS = "chainage_from_m", "chainage_to_m", "length_m", "disagree_m"
SCHEMA = pa.schema(
    [(x, pa.string()) for x in _TEXTS]
    + [(x, pa.float64()) for x in _NUMBERS]
    + [("is_counted_once", pa.bool_())]
)


class Drive:
    """One scan's intervals, by rising chainage. `sense` is -1 if it was driven the other way."""

    def __init__(self, name: str, place: Place, sense: int, intervals: pa.Table) -> None:
        self.name, self.place, self.sense = name, place, sense
        self.road, self.line, self.direction = (
            " ".join(files.fold(x).split()) for x in (place.road, place.line, place.direction)
        )
        self.road = self.road.replace(" ", "")
        self.line = _CENTRE_WORD.sub("centre", self.line).removesuffix("line").strip()
        self.order = np.argsort(intervals["chainage_from_m"].to_numpy())
        ordered = intervals.take(self.order)
        self.from_m, self.to_m, self.latitude, self.longitude, self.result, self.kinds = (
            ordered[x].to_numpy()
            for x in ("chainage_from_m", "chainage_to_m", "latitude", "longitude", "result", "type")
        )

    def at(self, chainage_m: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.searchsorted(self.from_m, chainage_m, "right") - 1


class Overlaps(NamedTuple):
    """For each drive, `lost` has the spans of each interval where another scan's verdict stands."""

    table: pa.Table
    lost: list[dict[int, list[Span]]]
    same: list[tuple[int, int]]


def find_overlaps(drives: Sequence[Drive]) -> Overlaps:
    rows, same = [], []
    lost: list[dict[int, list[Span]]] = [collections.defaultdict(list) for _ in drives]
    for pair in _candidates(drives):
        first, second = both = [drives[x] for x in pair]
        low, high = max(x.from_m[0] for x in both), min(x.to_m[-1] for x in both)
        if high - low < SHORTEST_M or len({first.line, second.line} - {""}) > 1:
            continue
        cuts = np.unique(np.concatenate([first.from_m, second.from_m, [high]]).clip(low, high))
        places = [x.at((cuts[1:] + cuts[:-1]) / 2) for x in both]
        apart_m = _apart_m(first, second, (cuts[1:] + cuts[:-1]) / 2)
        is_apart = apart_m > _APART_M + np.diff(cuts).max() / 2
        has_chainage = any(x.place.chainage_m is not None for x in both)
        if (is_apart and not has_chainage) or (not first.road and (is_apart or np.isnan(apart_m))):
            continue
        doubt = _doubt(first, second, *places, is_placed=has_chainage or apart_m >= 0)
        doubt = "their GPS shows different places; check the chainages" if is_apart else doubt
        ranks = [
            np.array([_STANDING[y] for y in x.result[i]]) for x, i in zip(both, places, strict=True)
        ]
        disagree_m = np.diff(cuts) @ (ranks[0] + ranks[1] == _STANDING[FAIL] + _STANDING[PASS])
        texts = first.place.road, first.place.line, first.name, second.name, doubt
        values = *texts, low, high, round(high - low, 2), round(disagree_m, 2), not doubt
        rows.append(dict(zip(SCHEMA.names, values, strict=True)))
        if not doubt:
            same.append(pair)
            for part, loser in enumerate((ranks[1] >= ranks[0]).astype(int)):
                interval = int(both[loser].order[places[loser][part]])
                lost[pair[loser]][interval].append((cuts[part], cuts[part + 1]))
    return Overlaps(pa.Table.from_pylist(rows, SCHEMA), lost, same)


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
        if drive.road or np.isfinite(drive.latitude).any():
            groups[drive.road].append(number)
    for road, numbers in groups.items():
        if road:
            yield from itertools.combinations(numbers, 2)
            continue
        points = [np.stack([drives[x].latitude, drives[x].longitude], -1) for x in numbers]
        low, high = (np.array([pick(x, 0) for x in points]) for pick in (np.nanmin, np.nanmax))
        for each, number in enumerate(numbers):
            is_near = ((low < high[each] + 0.01) & (high > low[each] - 0.01)).all(1)
            yield from ((number, numbers[x]) for x in np.flatnonzero(is_near) if x > each)


def _apart_m(first: Drive, second: Drive, chainage_m: NDArray[np.float64]) -> float:
    """The usual distance between their positions at those chainages, or NaN."""
    points = (
        np.interp(chainage_m, (x.from_m + x.to_m) / 2, y)
        for x in (first, second)
        for y in (x.longitude, x.latitude)
    )
    apart_m = np.asarray(WGS84.inv(*(x.tolist() for x in points))[2])
    return float(np.nanmedian(apart_m)) if np.isfinite(apart_m).any() else np.nan


def _doubt(
    first: Drive, second: Drive, own: NDArray[np.intp], other: NDArray[np.intp], *, is_placed: bool
) -> str:
    """Why the two may be of different lines, if they may."""
    if not first.road:
        return "they name no road; give the road and the line if it is one line"
    if first.line != second.line:
        return "only one names its line; name both if it is one line"
    if not (first.line or is_placed):  # Each odometer may have started afresh.
        return "they name no line and no chainage; give those if it is one stretch"
    is_named_otherwise = (
        first.direction != second.direction and first.direction and second.direction
    )
    if (first.sense != second.sense or is_named_otherwise) and not _CENTRE.search(first.line):
        return "their directions differ; call the line `centre` if they share it"
    kinds = [
        {y for x in each for y in x.split()} - {UNKNOWN}
        for each in (first.kinds[own], second.kinds[other])
    ]
    if not first.line and all(kinds) and kinds[0].isdisjoint(kinds[1]):
        return "their types differ; name the line if it is one line"
    return ""
