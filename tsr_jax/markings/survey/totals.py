"""Joins the tables of several scans into those of one survey, with each stretch counted once."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsr_jax.data.tabular.number_tables import write_numbers
from tsr_jax.geo.geodesy import LonLat
from tsr_jax.markings.scans.scan import Flags
from tsr_jax.markings.survey.overlaps import Drive, Span, find_overlaps, remainder
from tsr_jax.markings.survey.verdicts import RESULTS, TOO_BRIGHT
from tsr_jax.markings.survey.worklists import Row, inspect_list, repaint_list

# Two scans' alarms that lie this close are one.
_SAME_FAULT_M = 15


class Survey(NamedTuple):
    """Arrow tables, with the columns of the CSV files of the same names.

    Attributes:
        country: Its name.
        threshold: The lowest R_L that passes.
    """

    segments: pa.Table
    intervals: pa.Table
    repaint: pa.Table
    inspect: pa.Table
    overlaps: pa.Table
    country: str
    threshold: float

    @property
    def faults(self) -> pa.Table:
        is_fault = pc.invert(self.segments["consistent"])
        return self.segments.filter(pc.and_not(is_fault, self.segments["is_repeat"]))

    @property
    def segment_count(self) -> int:
        """A segment that several scans cover counts once."""
        return self.segments["is_repeat"].to_pylist().count(False)

    @property
    def too_bright_km(self) -> float:
        """Where the bare road reads brighter than any real one."""
        own = self.inspect.filter(pc.field("reason") == TOO_BRIGHT)
        return float(own["length_m"].to_numpy().sum() / 1000)

    def km_by_result(self) -> dict[str, float]:
        return km_by_result(self.intervals)

    def write_tables(self, out: Path) -> None:
        for name, table in self._asdict().items():
            if isinstance(table, pa.Table):
                write_numbers(out / f"{name}.csv", table)


class ScanResults(NamedTuple):
    """One scan's results, sorted by its distance.

    Attributes:
        paths: A polyline for each interval, in the direction of driving.
        travel_sign: -1 if the distance fell.
        faults: Their rows for the page, by the indices of their segments.
    """

    drive: Drive
    segments: pa.Table
    intervals: pa.Table
    paths: list[LonLat]
    travel_sign: int
    faults: dict[int, Row]


def km_by_result(intervals: pa.Table) -> dict[str, float]:
    start_m, end_m, results = (intervals[x].to_numpy() for x in ("start_m", "end_m", "result"))
    return {x: float((end_m - start_m)[results == x].sum() / 1000) for x in RESULTS}


def join(
    parts: Sequence[ScanResults], country: str, threshold: float
) -> tuple[Survey, list[LonLat], list[Row]]:
    """Also gives the path of each interval, and the rows of the faults."""
    found = find_overlaps([x.drive for x in parts])
    repeats = [np.zeros(len(x.segments), bool) for x in parts]
    for first, second in found.same:
        repeats[second] |= _repeats(parts[second], parts[first])
    tables, paths, faults = [], [], []
    for part, lost, is_repeat in zip(parts, found.lost, repeats, strict=True):
        intervals, own = _remaining(part, lost) if lost else (part.intervals, part.paths)
        segments = part.segments.append_column("is_repeat", pa.array(is_repeat))
        tables.append((segments, intervals, repaint_list(intervals), inspect_list(intervals)))
        paths += own
        faults += [row for index, row in part.faults.items() if not is_repeat[index]]
    segments, intervals, repaint, inspect = map(pa.concat_tables, zip(*tables, strict=True))
    survey = Survey(segments, intervals, repaint, inspect, found.table, country, threshold)
    return survey, paths, faults


def _repeats(part: ScanResults, earlier: ScanResults) -> Flags:
    """Marks the segments that the earlier scan covers too, except faults that it did not find."""
    names = "chainage_from_m", "chainage_to_m"
    own, other = (np.column_stack([x.segments[y] for y in names]) for x in (part, earlier))
    middle_m = own.mean(1)
    is_repeat = (middle_m >= earlier.drive.from_m[0]) & (middle_m <= earlier.drive.to_m[-1])
    from_m, to_m = other[list(earlier.faults)].T
    for number in part.faults:
        apart_m = np.maximum(from_m - own[number, 1], own[number, 0] - to_m)
        # A gap is blamed on the dash after it, which is another on the way back.
        reach_m = _SAME_FAULT_M * (1 if part.drive.sign == earlier.drive.sign else 3)
        is_repeat[number] &= (apart_m < reach_m).any()
    return is_repeat


def _remaining(part: ScanResults, lost: dict[int, list[Span]]) -> tuple[pa.Table, list[LonLat]]:
    """Its intervals without the `lost` spans. One that is cut keeps the figures of the whole."""
    rows, paths, step = [], [], part.travel_sign * part.drive.sign
    for number, (row, path) in enumerate(zip(part.intervals.to_pylist(), part.paths, strict=True)):
        whole = row["chainage_from_m"], row["chainage_to_m"]
        ends_m = row["start_m"], row["end_m"]
        for span in remainder(whole, lost.get(number, ()))[::step]:
            start_m, end_m = sorted(np.interp(span, whole, ends_m[::step]).round(2).tolist())
            cut = {"chainage_from_m": span[0], "chainage_to_m": span[1]}
            rows.append(row | cut | {"start_m": start_m, "end_m": end_m})
            shares = sorted(np.interp(span, whole, (0, 1)[:: part.drive.sign]))
            paths.append(path if span == whole or len(path) < 2 else _cut(path, *shares))
    return pa.Table.from_pylist(rows, part.intervals.schema), paths


def _cut(path: LonLat, first: float, last: float) -> LonLat:
    shares = np.linspace(0, 1, len(path))
    kept = np.unique(shares.clip(first, last))
    return np.stack([np.interp(kept, shares, x) for x in path.T], -1).round(7)
