"""Gathers the scans of a survey, and writes its files."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsr_jax.data.number_tables import write_numbers
from tsr_jax.markings.country import Country
from tsr_jax.markings.survey import geojson, pictures
from tsr_jax.markings.survey.presence import UNMARKED_FROM_M
from tsr_jax.markings.survey.repaint import repaint_list
from tsr_jax.markings.survey.surveyed import Surveyed
from tsr_jax.report import page

# The page stays small enough to mail. The tables hold the rest.
_MOST_ROWS, _MOST_STRIPS, _MOST_PROFILES = 300, 12, 30


class Survey(NamedTuple):
    """Arrow tables, with the columns of the CSV files of the same names."""

    segments: Any
    intervals: Any
    repaint: Any

    @property
    def faults(self) -> Any:
        return self.segments.filter(pc.invert(self.segments["consistent"]))

    def km_by_result(self) -> dict[str, float]:
        start_m, end_m, results = (
            self.intervals[x].to_numpy() for x in ("start_m", "end_m", "result")
        )
        return {
            x: float((end_m - start_m)[results == x].sum() / 1000) for x in pictures.RESULT_COLOURS
        }


@dataclasses.dataclass
class Report:
    """It keeps no scan, so that its memory does not grow with their pixels.

    Attributes:
        models: The names of the U-Net and of the checker, which is empty if nothing was checked.
    """

    country: Country
    interval_m: float
    threshold: float
    models: tuple[str, str]

    def __post_init__(self) -> None:
        self._parts: list[Survey] = []
        self._lines: dict[str, list[Any]] = {"segments": [], "intervals": []}
        self._faults: list[dict[str, Any]] = []
        self._scans: list[dict[str, Any]] = []
        self._strips: dict[str, list[Any]] = {"faults": [], "repaint": []}

    def add(self, surveyed: Surveyed) -> None:
        scan, bounds_m = surveyed.scan, surveyed.bounds_m
        spans = {
            "segments": surveyed.spans_m,
            "intervals": np.stack([bounds_m[:-1], bounds_m[1:]], -1),
        }
        ordered = {}
        for name, spans_m in spans.items():
            table = getattr(surveyed, name)
            order = np.argsort(table["start_m"].to_numpy(), kind="stable")
            ordered[name] = table.take(order)
            self._lines[name] += geojson.paths(scan, spans_m[order])
        part = Survey(**ordered, repaint=repaint_list(ordered["intervals"]))
        self._parts.append(part)

        faults, strips = surveyed.fault_rows(), self._strips
        self._faults += faults
        for row in faults[: _MOST_STRIPS - len(strips["faults"])]:
            strips["faults"].append((row, pictures.strip(surveyed, row["along_m"])))
        for row in part.repaint.sort_by([("length_m", "descending")])[:_MOST_STRIPS].to_pylist():
            middle_m = scan.to_along((row["start_m"] + row["end_m"]) / 2)
            strips["repaint"].append((row, pictures.strip(surveyed, middle_m)))
        strips["repaint"] = sorted(strips["repaint"], key=lambda x: -x[0]["length_m"])[
            :_MOST_STRIPS
        ]
        shown = len(self._scans) < _MOST_PROFILES
        self._scans.append(
            {
                "name": scan.name,
                "place": surveyed.place,
                "edits": surveyed.edits,
                "is_night": scan.luminance is None,
                "km": part.km_by_result(),
                "profile": shown and pictures.profile(part.intervals, self.threshold),
                "strip": shown and pictures.strip(surveyed, 0),
            }
        )

    def whole(self) -> Survey:
        return Survey(*map(pa.concat_tables, zip(*self._parts, strict=True)))

    def write(self, out: Path) -> None:
        survey = self.whole()
        for name, table in survey._asdict().items():
            write_numbers(out / f"{name}.csv", table)
        for name, lines in self._lines.items():
            geojson.write_geojson(out / f"{name}.geojson", getattr(survey, name), lines)
        faults = self._faults
        page.write_page(
            out / "report.html",
            "tsr_jax.markings",
            "survey.html",
            report=self,
            km=survey.km_by_result(),
            segment_count=len(survey.segments),
            route_map=pictures.route_map(survey.intervals, self._lines["intervals"], faults),
            repaint=(len(survey.repaint), survey.repaint.slice(0, _MOST_ROWS).to_pylist()),
            faults=(len(faults), faults[:_MOST_ROWS]),
            scans=self._scans,
            strips=self._strips,
            result_colours=pictures.RESULT_COLOURS,
            type_colours=pictures.type_colours(self.country),
            unmarked_km=UNMARKED_FROM_M / 1000,
        )
