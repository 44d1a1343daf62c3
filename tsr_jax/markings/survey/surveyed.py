"""One scan's results, as tables for each pixel, segment and interval."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from tsr_jax.data.tabular.number_tables import as_table
from tsr_jax.markings.corrections.corrected import Corrected, Findings
from tsr_jax.markings.country import ARROW
from tsr_jax.markings.photometry.sampling import sample_paint
from tsr_jax.markings.photometry.statistics import by_segment, en1436_class, summarise
from tsr_jax.markings.scans.scan import Floats
from tsr_jax.markings.survey.places import Place
from tsr_jax.markings.survey.verdicts import NOT_MEASURED, Assessor
from tsr_jax.markings.survey.worklists import Row

_MIN_INTERVAL_M = 1.0
_DIGITS = {"latitude": 7, "longitude": 7, "rl_mean": 1, "rl_min": 1, "rl_max": 1, "rl_std": 1}


class SurveyedScan:
    def __init__(
        self,
        corrected: Corrected,
        findings: Findings,
        edit_count: int,
        place: Place,
        interval_m: float,
        threshold: float,
    ) -> None:
        self.scan, self.found, self.faults = findings.scan, findings.found, findings.faults
        self.country, self.is_checked = corrected.country, corrected.is_checked
        self.place, self.edits, self._dismissed = place, edit_count, findings.dismissed
        self.interval_m, self.threshold = interval_m, threshold
        self.sampled = sample_paint(self.scan, self.found, self.country)
        self._assessor = Assessor(self.scan, self.found, self.sampled, self.is_checked, threshold)
        self.segment_of_pixel = self.found.segment_of_pixel()
        self.kinds = np.array([x.kind for x in self.found.segments], str)
        self.spans_m = np.reshape([x[:2] for x in self.found.segments], (-1, 2))

    @functools.cached_property
    def segments(self) -> pa.Table:
        """In the order of `found.segments`."""
        stats = by_segment(self.sampled, len(self.kinds), self.threshold)
        numbers, faults, rl = range(len(self.kinds)), self.faults, stats.rl_mean
        slices, samples = self.found.pieces.slices, self.sampled.samples
        source = np.zeros(len(numbers), int)
        source[samples.segment] = np.where(samples.is_corrected, 1, 2)
        owner = self.found.segment_of_piece()[slices.piece] + 1
        pixels, rows = (np.bincount(owner, x, len(numbers) + 1)[1:] for x in (slices.size, None))
        consistent = [
            None if faults is None or (x.is_unlisted and i not in faults) else i not in faults
            for i, x in enumerate(self.found.segments)
        ]
        result = self._assessor.judge_segments(rl)
        columns = {
            "type": self.kinds,
            "rl_mean": rl,
            "consistent": pa.array(consistent, pa.bool_()),
            "expected": np.array([(faults or {}).get(x, "") for x in numbers], str),
            "result": result,
            "en1436_class": en1436_class(np.where(result == NOT_MEASURED, np.nan, rl)),
            "rl_from": np.array(["", "coverage", "full_pixels"])[source],
            "length_m": np.diff(self.spans_m)[:, 0],
            "width_m": pixels / rows * self.scan.channel_m,
            "offset_m": self.found.offsets_m(),
            "review": self._reviews(),
        }
        return self._span_table(self.spans_m, columns | stats._asdict())

    @functools.cached_property
    def bounds_m(self) -> Floats:
        """The intervals' boundaries along the drive, which lie at round chainages."""
        ends_m = self.scan.logged_m
        first, last = self.place.chainage(self.scan, ends_m)
        low, high = sorted((first, last))
        numbers = np.arange(np.floor(low / self.interval_m), np.ceil(high / self.interval_m))
        cuts_m = ends_m[0] + np.sort((numbers * self.interval_m - first) * np.sign(last - first))
        cuts_m = cuts_m[np.minimum(cuts_m - ends_m[0], ends_m[1] - cuts_m) > _MIN_INTERVAL_M]
        return np.concatenate([ends_m[:1], cuts_m, ends_m[1:]])

    @functools.cached_property
    def intervals(self) -> pa.Table:
        """In the order of driving. Arrows are no part of the line."""
        bounds_m, kinds = self.bounds_m, self._kinds_by_interval()
        count, verdicts = len(kinds), self._assessor.judge_intervals(bounds_m)
        group = self._assessor.interval_of_sample(bounds_m)
        stats = summarise(self.sampled, group, count, self.threshold)
        judged = np.where(verdicts.result == NOT_MEASURED, np.nan, verdicts.dimmest)
        at_fault = self.spans_m[list(self.faults or {}), 0]
        faults = np.histogram(at_fault.clip(*bounds_m[[0, -1]]), bounds_m)[0]
        columns = {
            "type": kinds,
            "rl_mean": stats.rl_mean,
            "result": verdicts.result,
            "reason": verdicts.reason,
            "rl_dimmest_line": verdicts.dimmest,
            "en1436_class": en1436_class(judged),
            "inconsistencies": pa.array(faults, mask=np.full(count, self.faults is None)),
            "not_visible_m": verdicts.gone_m,
            "not_measured_m": verdicts.unmeasured_m,
            "road_rl": verdicts.road_rl,
        }
        spans_m = np.stack([bounds_m[:-1], bounds_m[1:]], -1)
        return self._span_table(spans_m, columns | stats._asdict())

    def fault_rows(self) -> list[Row]:
        """Each is placed at the start of its segment, since that is where a long one goes wrong."""
        numbers = sorted(self.faults or {})
        along_m = self.spans_m[numbers, 0]
        latitude, longitude = self.scan.position_at(along_m).T
        columns = {"along_m": along_m, "chainage_m": self.place.chainage(self.scan, along_m)}
        columns |= {"type": self.kinds[numbers], "latitude": latitude, "longitude": longitude}
        expected = [(self.faults or {})[x] for x in numbers]
        return self._to_table(columns | {"expected": expected}).to_pylist()

    def pixels(self, part: slice) -> pa.Table:
        """Some of the pixels of paint, segment by segment."""
        sampled, pieces, scan = self.sampled, self.found.pieces, self.scan
        chosen = part.start + np.flatnonzero(self.segment_of_pixel[part] >= 0)
        rows, channels = pieces.pixel_rows[chosen], pieces.pixel_channels[chosen]
        rl, luminance = scan.rl[rows, channels].astype(float), np.full(len(rows), np.nan)
        if scan.luminance is not None:
            luminance[:] = scan.luminance[rows, channels]
        is_full = sampled.is_full[chosen]
        latitude, longitude = scan.position_at(scan.along_m[rows]).T
        columns = {
            "distance_m": scan.distance_m[rows],
            "offset_m": scan.to_offset(channels),
            "type": self.kinds[self.segment_of_pixel[chosen]],
            "is_full": is_full,
            "rl": rl,
            "l": luminance,
            "rl_paint_over_road": rl / np.maximum(sampled.road_rl[rows], 1),
            "l_paint_over_road": luminance / np.maximum(sampled.road_l[rows], 1),
            "en1436_class": en1436_class(np.where(is_full, rl, np.nan)),
            "chainage_m": self.place.chainage(scan, scan.along_m[rows]),
        }
        return self._to_table(columns | {"latitude": latitude, "longitude": longitude})

    def _reviews(self) -> np.ndarray:
        """Each segment's `review`: the first of these states that applies to it."""
        firsts = np.array([x.pieces[0] for x in self.found.segments], int)
        rows = np.searchsorted(self.scan.along_m, self.spans_m.mean(1))
        states = {
            "dismissed": np.isin(np.arange(len(firsts)), list(self._dismissed)),
            "typed": self.found.pieces.given[firsts] >= 0,
            "checked": self.is_checked[rows.clip(0, len(self.is_checked) - 1)],
        }
        return np.select(list(states.values()), list(states), "")

    def _kinds_by_interval(self) -> np.ndarray:
        kinds: list[dict[str, None]] = [{} for _ in self.bounds_m[1:]]
        spans = (np.searchsorted(self.bounds_m, self.spans_m) - 1).clip(0, len(kinds) - 1)
        for kind, (first, last) in zip(self.kinds.tolist(), spans.tolist(), strict=True):
            for each in kinds[first : last + 1] if kind != ARROW else ():
                each[kind] = None
        return np.array([" ".join(x) for x in kinds], str)

    def _span_table(self, spans_m: np.ndarray, columns: Mapping[str, object]) -> pa.Table:
        start_m, end_m = np.sort(self.scan.to_distance(spans_m)).T
        from_m, to_m = np.sort(self.place.chainage(self.scan, spans_m)).T
        latitude, longitude = self.scan.position_at(spans_m.mean(1)).T
        where = {"chainage_from_m": from_m, "chainage_to_m": to_m}
        where |= {"latitude": latitude, "longitude": longitude}
        return self._to_table({"start_m": start_m, "end_m": end_m, **columns, **where})

    def _to_table(self, columns: Mapping[str, Any]) -> pa.Table:
        """Rounds the columns, and adds those that name the scan and its road."""
        count, place = len(next(iter(columns.values()))), self.place
        rounded = {
            name: x.round(_DIGITS.get(name, 2)) if getattr(x, "dtype", None) == np.float64 else x
            for name, x in columns.items()
        }
        names = {"scan": self.scan.name, "road": place.road, "direction": place.direction}
        names["line"] = place.line
        return as_table(rounded | {name: pa.repeat(x, count) for name, x in names.items()})
