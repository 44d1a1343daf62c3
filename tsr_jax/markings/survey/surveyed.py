"""One scan's results, as tables for each pixel, segment and interval."""

import functools
from typing import Any

import numpy as np
import pyarrow as pa

from tsr_jax.data import spill
from tsr_jax.data.number_tables import as_table
from tsr_jax.markings.corrections.corrected import Findings
from tsr_jax.markings.country import ARROW, Country
from tsr_jax.markings.photometry import by_segment, en1436_class, summarise
from tsr_jax.markings.sampling import sample
from tsr_jax.markings.survey import presence
from tsr_jax.markings.survey.places import Place

PASS, FAIL, NO_MARKING, NOT_MEASURED = "pass", "fail", "no_marking", "not_measured"
TOO_DIM, WORN_AWAY = "R_L below the threshold", "line not visible"
# An interval fails with this share of its line gone, and is judged with this share measured.
_MOST_GONE, _LEAST_MEASURED = 1 / 3, 0.25
_SHORTEST_END_M = 1.0
_DIGITS = {"latitude": 7, "longitude": 7, "rl_mean": 1, "rl_min": 1, "rl_max": 1, "rl_std": 1}


class Surveyed:
    def __init__(
        self,
        findings: Findings,
        is_checked: Any,
        edits: int,
        place: Place,
        country: Country,
        interval_m: float,
        threshold: float,
    ) -> None:
        """`is_checked` marks the rows that an operator has checked, in one of so many `edits`."""
        self.scan, self.found, self.faults = findings.scan, findings.found, findings.faults
        self.is_checked, self.edits, self._dismissed = is_checked, edits, findings.dismissed
        self.place, self.country = place, country
        self.interval_m, self.threshold = interval_m, threshold
        self.sampled = sample(self.scan, self.found, country)
        self.segment_of_pixel = spill.copy(self.found.segment_of_pixel())
        self.kinds = np.array([x.kind for x in self.found.segments], str)
        self.spans_m = np.reshape([x[:2] for x in self.found.segments], (-1, 2))

    @functools.cached_property
    def segments(self) -> Any:
        """In the order of `found.segments`."""
        figures = by_segment(self.sampled, len(self.kinds), self.threshold)
        numbers, faults, rl = range(len(self.kinds)), self.faults, figures.rl_mean
        slices, samples = self.found.pieces.slices, self.sampled.samples
        source = np.zeros(len(numbers), int)
        source[samples.segment] = np.where(samples.is_corrected, 1, 2)
        owner = self.found.segment_of_piece()[slices.piece] + 1
        pixels, rows = (np.bincount(owner, x, len(numbers) + 1)[1:] for x in (slices.count, None))
        consistent = [None if faults is None else x not in faults for x in numbers]
        columns = {
            "type": self.kinds,
            "rl_mean": rl,
            "consistent": pa.array(consistent, pa.bool_()),
            "expected": np.array([(faults or {}).get(x, "") for x in numbers], str),
            "result": np.select([np.isnan(rl), rl < self.threshold], [NOT_MEASURED, FAIL], PASS),
            "en1436_class": en1436_class(rl),
            "rl_from": np.array(["", "coverage", "full_pixels"])[source],
            "length_m": np.diff(self.spans_m)[:, 0],
            "width_m": pixels / rows * self.scan.channel_m,
            "offset_m": self.found.offsets_m(),
            "review": self._reviews(),
        }
        return self._table(self.spans_m, columns | figures._asdict())

    @functools.cached_property
    def bounds_m(self) -> Any:
        """Along the drive, at round chainages."""
        ends_m = self.scan.along_m[[0, -1]]
        first, last = self.place.chainage(self.scan, ends_m)
        low, high = sorted((first, last))
        numbers = np.arange(np.floor(low / self.interval_m), np.ceil(high / self.interval_m))
        cuts_m = np.sort((numbers * self.interval_m - first) * np.sign(last - first))
        cuts_m = cuts_m[(cuts_m > _SHORTEST_END_M) & (cuts_m < ends_m[1] - _SHORTEST_END_M)]
        return np.concatenate([ends_m[:1], cuts_m, ends_m[1:]])

    @functools.cached_property
    def intervals(self) -> Any:
        """In the order of driving. Arrows are no part of the line."""
        scan, bounds_m, segments = self.scan, self.bounds_m, self.found.segments
        count, samples = len(bounds_m) - 1, self.sampled.samples
        of_row = (np.searchsorted(bounds_m, scan.along_m, "right") - 1).clip(0, count - 1)
        group = np.where((self.kinds != ARROW)[samples.segment], of_row[samples.row], -1)
        figures = summarise(self.sampled, group, count, self.threshold)
        # A bright line must not hide a dim one beside it.
        is_beside = np.array([x.side != 0 for x in segments], bool)[samples.segment]
        own = summarise(self.sampled, np.where(group < 0, -1, 2 * group + is_beside), 2 * count)
        dimmest = np.fmin(own.rl_mean[::2], own.rl_mean[1::2])
        sampled_m = np.bincount(group + 1, samples.road_m, count + 1)[1:]

        state = presence.presence(scan, self.found, self.country)
        line_m, gone_m, unmarked_m, unmeasured_m = presence.lengths_m(scan, state, bounds_m)
        seen_m, kinds = line_m + gone_m + unmarked_m, self._kinds_by_interval()
        is_gone = gone_m > _MOST_GONE * seen_m
        result = np.select(
            [
                seen_m < _LEAST_MEASURED * np.diff(bounds_m),
                is_gone | (dimmest < self.threshold),
                np.isfinite(dimmest) & (sampled_m >= _LEAST_MEASURED * line_m),
                kinds == "",
            ],
            [NOT_MEASURED, FAIL, PASS, NO_MARKING],
            NOT_MEASURED,
        )
        at_fault = self.spans_m[list(self.faults or {}), 0]
        faults = np.histogram(at_fault.clip(0, bounds_m[-1]), bounds_m)[0]
        columns = {
            "type": kinds,
            "rl_mean": figures.rl_mean,
            "result": result,
            "reason": np.where(result == FAIL, np.where(is_gone, WORN_AWAY, TOO_DIM), ""),
            "rl_dimmest_line": dimmest,
            "en1436_class": en1436_class(dimmest),
            "inconsistencies": pa.array(faults, mask=np.full(count, self.faults is None)),
            "not_visible_m": gone_m,
            "not_measured_m": unmeasured_m,
        }
        spans_m = np.stack([bounds_m[:-1], bounds_m[1:]], -1)
        return self._table(spans_m, columns | figures._asdict())

    def fault_rows(self) -> list[dict[str, Any]]:
        """Each is placed at the start of its segment, since a long one begins wrongly."""
        numbers = sorted(self.faults or {})
        along_m = self.spans_m[numbers, 0]
        latitude, longitude = self.scan.position_at(along_m).T
        columns = {"along_m": along_m, "chainage_m": self.place.chainage(self.scan, along_m)}
        columns |= {"type": self.kinds[numbers], "latitude": latitude, "longitude": longitude}
        columns["expected"] = [(self.faults or {})[x] for x in numbers]
        return list(self._finished(columns).to_pylist())

    def pixels(self, part: slice) -> Any:
        """Some of the pixels of paint, segment by segment."""
        light, pieces, scan = self.sampled, self.found.pieces, self.scan
        chosen = part.start + np.flatnonzero(self.segment_of_pixel[part] >= 0)
        rows, channels = pieces.pixel_rows[chosen], pieces.pixel_channels[chosen]
        rl, is_full = scan.rl[rows, channels].astype(float), light.is_full[chosen]
        luminance = (
            np.nan * rl if scan.luminance is None else scan.luminance[rows, channels].astype(float)
        )
        latitude, longitude = scan.position_at(scan.along_m[rows]).T
        columns = {
            "distance_m": scan.distance_m[rows],
            "offset_m": scan.to_offset(channels),
            "type": self.kinds[self.segment_of_pixel[chosen]],
            "is_full": is_full,
            "rl": rl,
            "l": luminance,
            "rl_paint_over_road": rl / np.maximum(light.road_rl[rows], 1),
            "l_paint_over_road": luminance / np.maximum(light.road_l[rows], 1),
            "en1436_class": en1436_class(np.where(is_full, rl, np.nan)),
            "chainage_m": self.place.chainage(scan, scan.along_m[rows]),
        }
        return self._finished(columns | {"latitude": latitude, "longitude": longitude})

    def _reviews(self) -> Any:
        """The most that an operator did to each segment."""
        firsts = np.array([x.pieces[0] for x in self.found.segments], int)
        rows = np.searchsorted(self.scan.along_m, self.spans_m.mean(1))
        states = {
            "dismissed": np.isin(np.arange(len(firsts)), list(self._dismissed)),
            "typed": self.found.pieces.given[firsts] >= 0,
            "checked": self.is_checked[rows.clip(0, len(self.is_checked) - 1)],
        }
        return np.select(list(states.values()), list(states), "")

    def _kinds_by_interval(self) -> Any:
        kinds: list[dict[str, None]] = [{} for _ in self.bounds_m[1:]]
        spans = (np.searchsorted(self.bounds_m, self.spans_m) - 1).clip(0, len(kinds) - 1)
        for kind, (first, last) in zip(self.kinds.tolist(), spans.tolist(), strict=True):
            for each in kinds[first : last + 1] if kind != ARROW else ():
                each[kind] = None
        return np.array([" ".join(x) for x in kinds], str)

    def _table(self, spans_m: Any, columns: dict[str, Any]) -> Any:
        start_m, end_m = np.sort(self.scan.to_distance(spans_m)).T
        from_m, to_m = np.sort(self.place.chainage(self.scan, spans_m)).T
        latitude, longitude = self.scan.position_at(spans_m.mean(1)).T
        where = {"chainage_from_m": from_m, "chainage_to_m": to_m}
        where |= {"latitude": latitude, "longitude": longitude}
        return self._finished({"start_m": start_m, "end_m": end_m} | columns | where)

    def _finished(self, columns: dict[str, Any]) -> Any:
        count, place = len(next(iter(columns.values()))), self.place
        rounded = {
            name: x.round(_DIGITS.get(name, 2)) if getattr(x, "dtype", None) == np.float64 else x
            for name, x in columns.items()
        }
        names = {"scan": self.scan.name, "road": place.road, "direction": place.direction}
        names["line"] = place.line
        return as_table(rounded | {name: pa.repeat(x, count) for name, x in names.items()})
