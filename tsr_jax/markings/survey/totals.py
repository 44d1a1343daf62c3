"""Joins the tables of several scans into those of one survey, with each stretch counted once."""

import pathlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tsr_jax.data.tabular.number_tables import write_numbers
from tsr_jax.markings.survey import overlaps
from tsr_jax.markings.survey.overlaps import Drive, Span
from tsr_jax.markings.survey.verdicts import FAIL, NO_MARKING, NOT_MEASURED, PASS, TOO_BRIGHT
from tsr_jax.markings.survey.worklists import inspect_list, repaint_list

Path = NDArray[np.float64]
# Two scans' alarms that lie this close are one.
_SAME_FAULT_M = 15


class Survey(NamedTuple):
    """Arrow tables, with the columns of the CSV files of the same names.

    Attributes:
        country: Its name.
        threshold: The least R_L that passes.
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
    def too_bright_km(self) -> float:
        """Where the bare road reads brighter than any real one."""
        own = self.inspect.filter(pc.field("reason") == TOO_BRIGHT)
        return float(own["length_m"].to_numpy().sum() / 1000)

    def km_by_result(self) -> dict[str, float]:
        return km_by_result(self.intervals)

    def write_tables(self, out: pathlib.Path) -> None:
        for name, table in self._asdict().items():
            if isinstance(table, pa.Table):
                write_numbers(out / f"{name}.csv", table)


class Part(NamedTuple):
    """One scan's results, by its distance.

    Attributes:
        paths: Each interval's, which runs the way that it was driven.
        heading: -1 if the distance fell.
        faults: Their rows for the page, by the numbers of their segments.
    """

    drive: Drive
    segments: pa.Table
    intervals: pa.Table
    paths: list[Path]
    heading: int
    faults: dict[int, dict[str, Any]]


def km_by_result(intervals: pa.Table) -> dict[str, float]:
    start_m, end_m, results = (intervals[x].to_numpy() for x in ("start_m", "end_m", "result"))
    return {
        x: float((end_m - start_m)[results == x].sum() / 1000)
        for x in (PASS, FAIL, NO_MARKING, NOT_MEASURED)
    }


def join(
    parts: Sequence[Part], country: str, threshold: float
) -> tuple[Survey, list[Path], list[dict[str, Any]]]:
    """With the path of each interval, and the rows of the faults."""
    found = overlaps.find_overlaps([x.drive for x in parts])
    repeats = [np.zeros(len(x.segments), bool) for x in parts]
    for first, second in found.same:
        repeats[second] |= _repeats(parts[second], parts[first])
    tables, paths = [], []
    for part, lost, is_repeat in zip(parts, found.lost, repeats, strict=True):
        intervals, own = _standing(part, lost) if lost else (part.intervals, part.paths)
        segments = part.segments.append_column("is_repeat", pa.array(is_repeat))
        tables.append((segments, intervals, repaint_list(intervals), inspect_list(intervals)))
        paths += own
    faults = [
        y
        for x, skip in zip(parts, repeats, strict=True)
        for i, y in x.faults.items()
        if not skip[i]
    ]
    segments, intervals, repaint, inspect = map(pa.concat_tables, zip(*tables, strict=True))
    return (
        Survey(segments, intervals, repaint, inspect, found.table, country, threshold),
        paths,
        faults,
    )


def _repeats(part: Part, earlier: Part) -> NDArray[np.bool_]:
    """Marks the segments on road that the earlier scan covers, but for faults that it lacks."""
    own, other = (
        np.stack([x.segments[y].to_numpy() for y in ("chainage_from_m", "chainage_to_m")], -1)
        for x in (part, earlier)
    )
    middle_m = own.mean(1)
    is_repeat = (middle_m >= earlier.drive.from_m[0]) & (middle_m <= earlier.drive.to_m[-1])
    from_m, to_m = other[list(earlier.faults)].T
    for number in part.faults:
        apart_m = np.maximum(from_m - own[number, 1], own[number, 0] - to_m)
        # A gap is blamed on the dash after it, which is another on the way back.
        reach_m = _SAME_FAULT_M * (1 if part.drive.sense == earlier.drive.sense else 3)
        is_repeat[number] &= (apart_m < reach_m).any()
    return np.asarray(is_repeat)


def _standing(part: Part, lost: dict[int, list[Span]]) -> tuple[pa.Table, list[Path]]:
    """What is left of its intervals. One that is cut keeps the figures of the whole."""
    rows, paths, way = [], [], part.heading * part.drive.sense
    for number, (row, path) in enumerate(zip(part.intervals.to_pylist(), part.paths, strict=True)):
        whole, ends_m = (
            (row["chainage_from_m"], row["chainage_to_m"]),
            (row["start_m"], row["end_m"]),
        )
        for span in overlaps.remainder(whole, lost.get(number, ()))[::way]:
            start_m, end_m = sorted(np.interp(span, whole, ends_m[::way]).round(2).tolist())
            cut = {"chainage_from_m": span[0], "chainage_to_m": span[1]}
            rows.append(row | cut | {"start_m": start_m, "end_m": end_m})
            shares = sorted(np.interp(span, whole, (0, 1)[:: part.drive.sense]))
            paths.append(path if span == whole or len(path) < 2 else _cut(path, *shares))
    return pa.Table.from_pylist(rows, part.intervals.schema), paths


def _cut(path: Path, first: float, last: float) -> Path:
    shares = np.linspace(0, 1, len(path))
    kept = np.unique(shares.clip(first, last))
    return np.stack([np.interp(kept, shares, x) for x in path.T], -1).round(7)
