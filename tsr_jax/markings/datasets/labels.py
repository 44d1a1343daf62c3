"""The labels of a scan, in two tables beside it: its paint, and its segments."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Shaped

from tsr_jax.data.tabular import tables
from tsr_jax.data.tabular.number_tables import NumberTable, as_table, write_numbers
from tsr_jax.errors import TsrError
from tsr_jax.markings.datasets.label_files import PAINT_SUFFIX, SEGMENTS_SUFFIX, beside
from tsr_jax.markings.scans import columns, files
from tsr_jax.markings.scans.scan import Readings

_SAME_ROW_M = 0.02
_SEGMENT_COLUMNS = ("start_m", "end_m", "type", "offset_m", "rl_mean", "consistent")
_HEADINGS = {name: [tables.heading_key(name)] for name in _SEGMENT_COLUMNS}
_INCONSISTENT, _CONSISTENT = ("false", "no", "0"), ("true", "yes", "1", "")
_IS_FAULT = dict.fromkeys(_INCONSISTENT, True) | dict.fromkeys(_CONSISTENT, False)


class Truth(NamedTuple):
    """Ground-truth segments as parallel arrays, in a scan's own distance. Unknowns are NaN."""

    start_m: Float[np.ndarray, " segments"]
    end_m: Float[np.ndarray, " segments"]
    kind: Shaped[np.ndarray, " segments"]
    offset_m: Float[np.ndarray, " segments"]
    rl: Float[np.ndarray, " segments"]
    is_fault: Bool[np.ndarray, " segments"]


def write_labels(scan: Path, readings: Readings, truth: Truth) -> None:
    # Rounding down keeps each pixel on its side of a half.
    shares = files.numbered("paint", np.floor(readings.paint * 100) / 100)
    paint = as_table({"distance_m": readings.distance_m} | shares)
    write_numbers(beside(scan, PAINT_SUFFIX), paint)
    values = [x.round(2) if x.dtype == float else x for x in truth[:-1]] + [~truth.is_fault]
    segments = as_table(dict(zip(_SEGMENT_COLUMNS, values, strict=True)))
    write_numbers(beside(scan, SEGMENTS_SUFFIX), segments)


def read_paint(path: Path, readings: Readings) -> Float[np.ndarray, "rows channels"]:
    """Each pixel's share of paint, with NaN where the table has no row or cell."""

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
            numbers = {x: cells.get(x, "").replace(",", ".") or "nan" for x in _SEGMENT_COLUMNS}
            start_m, end_m = sorted(float(numbers[x]) for x in ("start_m", "end_m"))
            offset_m, rl = float(numbers["offset_m"]), float(numbers["rl_mean"])
            if not np.isfinite([start_m, end_m]).all():
                raise ValueError
            is_fault = _IS_FAULT[cells.get("consistent", "").lower()]
        except (ValueError, KeyError) as error:
            raise TsrError(
                f"{path}, line {line}: lengths must be numbers, and consistent true or false."
            ) from error
        rows.append((start_m, end_m, cells["type"].replace("\u2019", "'"), offset_m, rl, is_fault))
    dtypes = float, float, str, float, float, bool
    return Truth(*(np.array([row[i] for row in sorted(rows)], x) for i, x in enumerate(dtypes)))
