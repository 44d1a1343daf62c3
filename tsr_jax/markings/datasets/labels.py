"""The labels of a scan, in two tables beside it: its paint, and its segments."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tsr_jax.data.tabular import tables
from tsr_jax.data.tabular.number_tables import NumberTable, as_table, write_numbers
from tsr_jax.errors import TsrError
from tsr_jax.markings.datasets.label_files import PAINT_SUFFIX, SEGMENTS_SUFFIX, beside
from tsr_jax.markings.scans import columns, files
from tsr_jax.markings.scans.scan import Readings

_SAME_ROW_M = 0.02
_HEADINGS = {
    "start_m": ["startm"],
    "end_m": ["endm"],
    "type": ["type"],
    "offset_m": ["offsetm"],
    "rl_mean": ["rlmean"],
    "consistent": ["consistent"],
}
_IS_FAULT = {
    "false": True,
    "no": True,
    "0": True,
    "true": False,
    "yes": False,
    "1": False,
    "": False,
}


class Truth(NamedTuple):
    """Parallel arrays of segments, in a scan's own distance. What is not known is NaN."""

    start_m: Any
    end_m: Any
    kind: Any
    offset_m: Any
    rl: Any
    is_fault: Any


def write_labels(scan: Path, readings: Readings, truth: Truth) -> None:
    # Rounding down keeps each pixel on its side of a half.
    shares = files.numbered("paint", np.floor(readings.paint * 100) / 100)
    write_numbers(
        beside(scan, PAINT_SUFFIX), as_table({"distance_m": readings.distance_m} | shares)
    )
    values = [x.round(2) if x.dtype == float else x for x in truth[:-1]] + [~truth.is_fault]
    write_numbers(
        beside(scan, SEGMENTS_SUFFIX), as_table(dict(zip(_HEADINGS, values, strict=True)))
    )


def read_paint(path: Path, readings: Readings) -> Any:
    """The shares for each of the readings, with NaN where the table has no row or cell."""

    def rate(header: list[str]) -> int:
        return sum(tables.heading_key(x).startswith("paint") for x in header)

    table = NumberTable(path, rate, "distance_m, paint_00, paint_01 and so on")
    places = columns.channels(path, table.header, "paint_{}")
    if len(places) != readings.rl.shape[1]:
        raise TsrError(f"{path} has {len(places)} channels, and its scan {readings.rl.shape[1]}.")
    others = [x for x, heading in enumerate(table.header) if heading and x not in places]
    named = [x for x in others if tables.heading_key(table.header[x]).startswith("dist")] or others
    if len(named) != 1:
        raise TsrError(f"{path} needs one column distance_m beside those of paint.")
    found = table.read({"distance": (named, np.float64), "paint": (places, np.float32)})
    if (is_wrong := ((found["paint"] < 0) | (found["paint"] > 1)).any(1)).any():
        raise TsrError(f"{table.where(is_wrong.argmax())}: a share of paint is from 0 to 1.")
    order = np.argsort(found["distance"][:, 0])
    distance_m = found["distance"][order, 0] * columns.Columns().factor(table, "distance", named)
    nearest = np.searchsorted(distance_m, readings.distance_m - _SAME_ROW_M).clip(0, len(order) - 1)
    paint = found["paint"][order[nearest]]
    paint[~(abs(distance_m[nearest] - readings.distance_m) <= _SAME_ROW_M)] = np.nan
    if np.isnan(paint).all():
        raise TsrError(f"{path} labels no row of its scan; check its distance_m.")
    return paint


def read_truth(path: Path) -> Truth:
    rows = []
    for line, cells in tables.read_table(path, _HEADINGS, required=("start_m", "end_m", "type")):
        try:
            start_m, end_m = sorted(float(cells[x].replace(",", ".")) for x in ("start_m", "end_m"))
            more = [
                float(cells.get(x, "").replace(",", ".") or "nan") for x in ("offset_m", "rl_mean")
            ]
            if not np.isfinite([start_m, end_m]).all():
                raise ValueError
            is_fault = _IS_FAULT[cells.get("consistent", "").lower()]
        except (ValueError, KeyError) as error:
            raise TsrError(
                f"{path}, line {line}: lengths must be numbers, and consistent true or false."
            ) from error
        rows.append((start_m, end_m, cells["type"].replace("\u2019", "'"), *more, is_fault))
    kinds = float, float, str, float, float, bool
    return Truth(*(np.array([row[i] for row in sorted(rows)], x) for i, x in enumerate(kinds)))
