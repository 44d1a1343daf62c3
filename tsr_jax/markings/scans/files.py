"""Reads and writes the table of a scan."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsr_jax.data import memmap
from tsr_jax.data.files import PathFinder
from tsr_jax.data.tabular.number_tables import NumberTable, as_table, write_numbers
from tsr_jax.errors import TsrError
from tsr_jax.markings.scans import gpx_matching, positions, regular
from tsr_jax.markings.scans.columns import ColumnIndices, Columns, stated_units
from tsr_jax.markings.scans.scan import PITCH_M, Flags, Floats, Image, Indices, Readings

_WANTED = (
    "distance_m and rl_00, rl_01 and so on. A scan is a table with such headings; rename "
    "yours, or give them in a YAML file as --columns, with lines such as `distance: PK` and "
    "`rl: Retro {}`"
)
# The upper bound refuses 0.4 m that is written in feet and read as metres.
_PITCHES_M = (0.02, 1.25)
_MAX_STEP_BACK_M, _MAX_GAP_M, _MAX_SCAN_M = 50, 100_000, 5_000_000
# Noise takes a reading a little below zero. What lies further out is a code for no reading.
_MIN_READING, _MAX_READING = -50, {"rl": 9999, "luminance": 1e6}
_COARSE_M = 0.7
# Below even wet bare road, and above a bright line's mean in cd/m²/lx.
_MIN_MEAN_RL = 0.5
_log = logging.getLogger(__name__)


def read_readings(path: Path, columns: Columns, track: Path | None = None) -> Readings:
    """`track` is a GPX file. Without it, NAME.gpx is used if the scan has no fixes."""
    if not path.is_file():
        raise TsrError(f"{path}: no such file; give a scan's table, or `tsr simulate` one.")
    table = NumberTable(path, columns.rate, _WANTED)
    indices = columns.find(path, table.header)
    dtypes = {"distance": np.float64, "rl": np.float32, "luminance": np.float32}
    groups = {name: x for name, x in indices._asdict().items() if x}
    factors = {name: columns.factor(table, name, x) for name, x in groups.items() if name != "time"}
    used = {index for x in groups.values() for index in x}
    if unused := [x for index, x in enumerate(table.header) if x and index not in used]:
        _log.info("%s: these columns are not used: %s.", path, ", ".join(unused))
    data = table.read({name: (x, dtypes.get(name, str)) for name, x in groups.items()})
    sample = data["rl"][:: 1 + len(data["rl"]) // 10_000]
    is_too_high = (sample * factors["rl"] >= _MAX_READING["rl"]) & (sample < _MAX_READING["rl"])
    if is_too_high.mean() > 0.01:
        raise TsrError(f"{path}: R_L is far too high to be in cd/m²/lx; correct its unit.")
    for name in _MAX_READING.keys() & data.keys():
        for part in (data[name][x] for x in memmap.in_blocks(len(data[name]))):
            part *= factors[name]
            part[(part < _MIN_READING) | (part >= _MAX_READING[name])] = np.nan
            np.maximum(part, 0, out=part)

    rows = _rows_with_readings(data["rl"])
    logged_m = data["distance"][:, 0] * factors["distance"]
    if len(rows) < len(data["rl"]):
        for name in data:
            blocks = (data[name][rows[x]] for x in memmap.in_blocks(len(rows)))
            data[name] = memmap.concatenate(blocks) if name in dtypes else data[name].take(rows)
    distance_m = memmap.copy(logged_m[rows])
    _check_distance(table, indices, distance_m, rows)
    if (mean_rl := np.nanmean(data["rl"][:: 1 + len(rows) // 10_000])) < _MIN_MEAN_RL:
        raise TsrError(
            f"{path}: R_L averages {mean_rl:.2g}, where bare road has about 10; "
            "if it is in cd/m²/lx, say so in its headings, or as rl_unit in a --columns file."
        )

    position, beside = None, track_beside(path)
    if indices.latitude and not track:
        fixes = np.stack(
            [_degrees(data.pop(x)) * factors[x] for x in ("latitude", "longitude")], -1
        )
        position = positions.from_fixes(str(path), distance_m, fixes)
    if position is None and (track := track or beside):
        time_units = stated_units(table, "time", indices.time)
        fixes = gpx_matching.fixes(track, distance_m, data.get("time"), time_units)
        position = positions.from_fixes(str(path), distance_m, fixes)
    luminance = data.get("luminance")
    luminance = luminance if luminance is not None and (luminance > 0).any() else None
    ends_m = logged_m[np.isfinite(logged_m)][[0, -1]]
    position = None if position is None else memmap.copy(position)
    return Readings(distance_m, data["rl"], luminance, position, None, columns.width_m, *ends_m)


def track_beside(scan: Path) -> Path | None:
    return PathFinder().find(scan.parent, f"{scan.stem}.gpx")


def write_readings(path: Path, readings: Readings) -> None:
    columns = {"distance_m": readings.distance_m}
    if readings.position is not None:
        columns["latitude"], columns["longitude"] = readings.position.round(7).T
    columns |= numbered("rl", readings.rl) | numbered("l", readings.luminance)
    write_numbers(path, as_table(columns))


def numbered(name: str, values: Image | None) -> dict[str, Floats]:
    return {} if values is None else {f"{name}_{i:02}": x for i, x in enumerate(values.T)}


def _rows_with_readings(rl: Image) -> Indices:
    """A dropout leaves many cells of a row empty, or writes zeros where road is never that dark."""
    filled, nonzero = np.isfinite(rl).sum(1), (rl > 0).sum(1)
    is_zeroed = (nonzero == 0) & (np.quantile(nonzero, 0.9) > rl.shape[1] / 2)
    return np.flatnonzero((filled > 0.7 * filled.max()) & ~is_zeroed)


def _degrees(texts: pa.ChunkedArray) -> Floats:
    """NaN for any text but a number, since a receiver without a fix may write anything."""
    texts = pc.replace_substring(pc.utf8_trim_whitespace(texts), ",", ".")
    is_number = pc.match_substring_regex(texts, r"^[+-]?\d+\.?\d*([eE]-\d+)?$")
    return pc.if_else(is_number, texts, None).cast(pa.float64()).to_numpy()


def _check_distance(
    table: NumberTable, indices: ColumnIndices, distance_m: Floats, rows: Indices
) -> None:
    heading = table.header[indices.distance[0]]

    def refuse_first(is_wrong: Flags, cause: str) -> None:
        if is_wrong.any():
            raise TsrError(f"{table.where(rows[is_wrong.argmax()])}: {heading} {cause}.")

    if len(rows) < 2:
        raise TsrError(f"{table.path} has fewer than two rows with R_L, and so is no scan.")
    refuse_first(~np.isfinite(distance_m), "is missing; fill it in, or delete that row")
    if not _PITCHES_M[0] <= (pitch_m := regular.pitch(distance_m)) <= _PITCHES_M[1]:
        raise TsrError(
            f"{table.path}: by the column {heading}, rows are {pitch_m:.3g} m apart, where "
            f"about {PITCH_M} m is usual; {positions.UNIT_REMEDY}."
        )
    if pitch_m > _COARSE_M:
        _log.warning(
            "%s: with rows %.1f m apart, dashes under 2 m may be misread.", table.path, pitch_m
        )
    driven = regular.progress(distance_m)
    steps, split = np.diff(driven, prepend=driven[0]), "correct it, or split the scan there"
    refuse_first(steps > _MAX_GAP_M, f"jumps ahead by over 100 km; {split}")
    refuse_first(steps < -_MAX_STEP_BACK_M, f"jumps back by over 50 m; {split}")
    refuse_first(driven - driven[0] > _MAX_SCAN_M, "passes 5,000 km; split the scan")
    behind_m = np.maximum.accumulate(driven) - driven
    if behind_m.max() > max(_MAX_STEP_BACK_M, np.ptp(driven) / 4):
        turn = np.arange(len(driven)) == driven[: behind_m.argmax()].argmax()
        refuse_first(turn, "turns round and runs far back; split the scan there")
    if repeated := (behind_m > 0).sum():
        _log.warning("%s: left out %d rows that go over road again.", table.path, repeated)
