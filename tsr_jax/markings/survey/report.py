"""Gathers the scans of a survey, and writes its files."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from tsr_jax.geo.geodesy import LonLat
from tsr_jax.geo.geojson import write_line_strings
from tsr_jax.markings.country import Country
from tsr_jax.markings.survey import pictures
from tsr_jax.markings.survey.overlaps import Drive
from tsr_jax.markings.survey.presence import UNMARKED_FROM_M
from tsr_jax.markings.survey.surveyed import SurveyedScan
from tsr_jax.markings.survey.totals import ScanResults, Survey, join, km_by_result
from tsr_jax.markings.survey.worklists import Row, inspect_list, repaint_list
from tsr_jax.report import page

# The page stays small enough to mail. The tables hold the rest.
_MAX_ROWS, _MAX_STRIPS, _MAX_PROFILES = 300, 12, 30


class Report:
    """It keeps no scan, so that its memory does not grow with their pixels.

    `models` names the U-Net and the checker. The second is empty if nothing was checked.
    """

    def __init__(
        self, country: Country, interval_m: float, threshold: float, models: tuple[str, str]
    ) -> None:
        self.country, self.models = country, models
        self.interval_m, self.threshold = interval_m, threshold
        self._parts: list[ScanResults] = []
        self._segment_paths: list[LonLat] = []
        self._scans: list[Mapping[str, object]] = []
        self._strips: dict[str, list[tuple[Row, pictures.ScanStrip]]] = defaultdict(list)

    def add(self, surveyed: SurveyedScan) -> None:
        scan, strips, part = surveyed.scan, self._strips, self._results_of(surveyed)
        self._parts.append(part)
        for row in list(part.faults.values())[: _MAX_STRIPS - len(strips["faults"])]:
            strips["faults"].append((row, pictures.strip(surveyed, row["along_m"])))
        for name, listed in (("repaint", repaint_list), ("inspect", inspect_list)):
            longest = listed(part.intervals).sort_by([("length_m", "descending")])
            for row in longest[:_MAX_STRIPS].to_pylist():
                middle_m = scan.to_along((row["start_m"] + row["end_m"]) / 2)
                strips[name].append((row, pictures.strip(surveyed, middle_m)))
            strips[name] = sorted(strips[name], key=lambda x: -x[0]["length_m"])[:_MAX_STRIPS]
        shown = len(self._scans) < _MAX_PROFILES
        summary = {
            "name": scan.name,
            "place": surveyed.place,
            "edits": surveyed.edits,
            "is_night": scan.luminance is None,
            "km": km_by_result(part.intervals),
            "profile": shown and pictures.profile(part.intervals, self.threshold),
            "strip": shown and pictures.strip(surveyed, 0),
        }
        self._scans.append(summary)

    def _results_of(self, surveyed: SurveyedScan) -> ScanResults:
        scan, bounds_m = surveyed.scan, surveyed.bounds_m
        order = np.argsort(surveyed.segments["start_m"].to_numpy(), kind="stable")
        self._segment_paths += scan.paths(surveyed.spans_m[order])
        indices = np.argsort(order)[sorted(surveyed.faults or {})].tolist()
        faults = dict(zip(indices, surveyed.fault_rows(), strict=True))
        rising = np.arange(len(bounds_m) - 1)[:: scan.travel_sign]
        intervals = surveyed.intervals.take(rising)
        paths = scan.paths(np.stack([bounds_m[:-1], bounds_m[1:]], -1)[rising])
        first, last = surveyed.place.chainage(scan, bounds_m[[0, -1]])
        drive = Drive(scan.name, surveyed.place, 1 if last > first else -1, intervals)
        segments = surveyed.segments.take(order)
        return ScanResults(drive, segments, intervals, paths, scan.travel_sign, faults)

    def survey(self) -> Survey:
        return join(self._parts, self.country.name, self.threshold)[0]

    def write(self, out: Path) -> Survey:
        survey, paths, faults = join(self._parts, self.country.name, self.threshold)
        lists = {x: getattr(survey, x) for x in ("repaint", "inspect", "overlaps")}
        survey.write_tables(out)
        write_line_strings(out / "segments.geojson", survey.segments, self._segment_paths)
        write_line_strings(out / "intervals.geojson", survey.intervals, paths)
        strips = {"faults": [x for x in self._strips["faults"] if x[0] in faults]}
        for name in ("repaint", "inspect"):
            strips[name] = [x for x in self._strips[name] if _is_listed(x[0], lists[name])]
        page.write_page(
            out / "report.html",
            "tsr_jax.markings",
            "survey.html",
            report=self,
            survey=survey,
            km=survey.km_by_result(),
            route_map=pictures.route_map(survey.intervals, paths, faults),
            **{name: (len(x), x[:_MAX_ROWS].to_pylist()) for name, x in lists.items()},
            unnamed=sum(not x.drive.road for x in self._parts),
            faults=(len(faults), faults[:_MAX_ROWS]),
            scans=self._scans,
            strips=strips,
            result_colours=pictures.RESULT_COLOURS,
            type_colours=pictures.type_colours(self.country),
            unmarked_km=UNMARKED_FROM_M / 1000,
        )
        return survey


def _is_listed(stretch: Row, listed: pa.Table) -> bool:
    """Whether its middle, which its picture shows, is still listed once overlaps are settled."""
    middle_m = (stretch["start_m"] + stretch["end_m"]) / 2
    scans, start_m, end_m = (listed[x].to_numpy() for x in ("scan", "start_m", "end_m"))
    return bool(((scans == stretch["scan"]) & (start_m <= middle_m) & (middle_m <= end_m)).any())
