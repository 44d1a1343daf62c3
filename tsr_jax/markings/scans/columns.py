"""Finds a scan's columns in a header, by their usual headings or by a user's mapping."""

import dataclasses
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from tsr_jax.data.tabular.number_tables import NumberTable
from tsr_jax.data.tabular.tables import heading_key
from tsr_jax.data.tabular.yaml_files import known_keys, read_yaml
from tsr_jax.errors import TsrError
from tsr_jax.markings.scans import units
from tsr_jax.markings.scans.scan import CHANNELS, WIDTH_M

_DEFAULT_HEADINGS = {
    "distance": ["distance", "dist", "distanz", "entfernung", "distancia", "distanza", "afstand"],
    "time": ["time", "timestamp", "datetime", "timeutc"],
    "latitude": ["latitude", "lat"],
    "longitude": ["longitude", "lon", "long", "lng"],
}
_SCALES: dict[str, units.Scale] = {
    "distance": units.metres,
    "time": units.seconds,
    "latitude": units.degrees,
    "longitude": units.degrees,
    "rl": units.mcd,
    "luminance": units.cd_m2,
}
# A mapping's key for the unit of a column, and some of its values.
_UNIT_KEYS = {
    "distance": ("distance_unit", "m, km, cm, mm, ft, yd or mi"),
    "rl": ("rl_unit", "mcd/m²/lx or cd/m²/lx"),
    "luminance": ("l_unit", "cd/m², mcd/m², kcd/m² or fL"),
}
_UNIT_IN_TITLE = re.compile(r"\b(?:unit[eé]?s?|einheit(?:en)?)[^\w\r\n]+(?:in )?(\w+)", re.I)
_MIN_CHANNELS, _MAX_CHANNELS = 4, 256
_log = logging.getLogger(__name__)


class ColumnIndices(NamedTuple):
    """Indices in a header. A list is empty if its column is not there."""

    distance: list[int]
    time: list[int]
    latitude: list[int]
    longitude: list[int]
    rl: list[int]
    luminance: list[int]


@dataclasses.dataclass(frozen=True)
class Columns:
    """Headings, or `None` for the usual ones. Channels are a list, or a pattern with `{}`."""

    distance: str | None = None
    distance_unit: str | None = None
    time: str | None = None
    latitude: str | None = None
    longitude: str | None = None
    rl: str | list[str] = "rl_{}"
    l: str | list[str] | None = None  # noqa: E741
    width_m: float = WIDTH_M
    rl_unit: str | None = None
    l_unit: str | None = None

    @classmethod
    def read(cls, path: Path | None) -> Self:
        if path is None:
            return cls()
        given = known_keys(path, read_yaml(path), [field.name for field in dataclasses.fields(cls)])
        for key, value in given.items():
            texts = value if key in ("rl", "l") and isinstance(value, list) else [value]
            if not (texts and all(isinstance(x, str) for x in texts)):
                raise TsrError(
                    f'{path}: {key} takes a heading; put quotes around it, as in "RL{{}}".'
                )
        width = given.get("width_m", str(WIDTH_M)).replace(",", ".")
        if not (re.fullmatch(r"\d*\.?\d+", width) and 0.25 <= float(width) <= 8):
            raise TsrError(f"{path}: width_m is the width of all channels, from 0.25 to 8.")
        for name, (key, choices) in _UNIT_KEYS.items():
            if key in given and not _SCALES[name](given[key]):
                raise TsrError(f"{path}: {key} must be one of {choices}.")
        return dataclasses.replace(cls(**given), width_m=float(width))

    def rate(self, header: Sequence[str]) -> int:
        """Scores a row as a candidate for the header."""
        return self.count_channels(header) + bool(self._single(header, "distance"))

    def count_channels(self, header: Sequence[str]) -> int:
        return len(_numbered(header, self.rl))

    def find(self, path: Path, header: Sequence[str]) -> ColumnIndices:
        single = {name: self._single(header, name) for name in _DEFAULT_HEADINGS}
        for name, indices in single.items():
            if not indices and (name == "distance" or getattr(self, name)):
                raise _missing(path, getattr(self, name) or "distance_m")
            if len(indices) > 1:
                raise TsrError(f"{path}: two columns are headed {header[indices[0]]}; keep one.")
        if bool(single["latitude"]) != bool(single["longitude"]):
            raise _missing(path, "longitude" if single["latitude"] else "latitude")
        patterns = self.rl, "l_{}" if self.l is None else self.l
        rl, luminance = (channels(path, header, x) for x in patterns)
        if not rl or (self.l and not luminance):
            raise _missing(path, _heading(patterns[bool(rl)], 0))
        if luminance and len(rl) != len(luminance):
            short, long = patterns if len(rl) < len(luminance) else patterns[::-1]
            lacking = dict(_numbered(header, long)).keys() - dict(_numbered(header, short)).keys()
            raise _missing(path, _heading(short, min(lacking)))
        if not _MIN_CHANNELS <= len(rl) <= _MAX_CHANNELS:
            raise TsrError(
                f"{path} has {len(rl)} channel(s) of R_L, and a scan has {_MIN_CHANNELS} to "
                f"{_MAX_CHANNELS}; export the raw readings, not their means."
            )
        return ColumnIndices(**single, rl=rl, luminance=luminance)

    def factor(self, table: NumberTable, name: str, indices: Sequence[int]) -> float:
        """The factor that converts a group of columns to metres, degrees, mcd/m²/lx or cd/m²."""
        origin, scale = f"{table.path}, column {table.header[indices[0]]}", _SCALES[name]
        stated = stated_units(table, name, indices)
        if name not in _UNIT_KEYS:  # Fixes are checked against the distance later.
            for text in (x for x in stated if not scale(x)):
                _log.warning("%s: %r is no known unit, so degrees are assumed.", origin, text)
            return units.factor_of(origin, filter(scale, stated), scale, None, "")
        key, choices = _UNIT_KEYS[name]
        if name == "distance" and not (stated or self.distance_unit):
            stated = list(filter(scale, _UNIT_IN_TITLE.findall("".join(table.title))))
        remedy = f"write {choices} there, or as {key} in a --columns file"
        return units.factor_of(origin, stated, scale, getattr(self, key), remedy)

    def _single(self, header: Sequence[str], name: str) -> list[int]:
        given, scale = getattr(self, name), _SCALES[name]
        key = heading_key(given or "")
        if key and (exact := [i for i, x in enumerate(header) if heading_key(x) == key]):
            return exact

        def rank(heading: str, stem: str) -> tuple[bool, bool, float]:
            """Of several distances one in metres is best, and of several times the plain one."""
            factor = next(map(scale, units.in_heading(heading, scale, [stem])), None) or 0
            return bool(factor) != (name == "distance"), factor != 1, factor

        stems = _DEFAULT_HEADINGS[name] if given is None else [_bare(given)]
        for stem in filter(None, stems):
            found = (i for i, x in enumerate(header) if units.suffix(x, stem, scale) is not None)
            if ranks := {column: rank(header[column], stem) for column in found}:
                return [column for column, x in ranks.items() if x == min(ranks.values())]
        return []


def stated_units(table: NumberTable, name: str, indices: Sequence[int]) -> list[str]:
    """The units in the headings of a group of columns, and in the row under them."""
    stated = []
    for column in indices:
        heading = table.header[column]
        stems = _DEFAULT_HEADINGS.get(name) or re.findall(r"^\D*\d+", _bare(heading))
        stated += [*units.in_heading(heading, _SCALES[name], stems), table.units[column]]
    return list(dict.fromkeys(filter(units.is_stated, stated)))


def channels(path: Path, header: Sequence[str], pattern: str | list[str]) -> list[int]:
    """The indices of numbered columns, in the order of their numbers. None may be missing."""
    found = sorted(_numbered(header, pattern))
    numbers = [number for number, _ in found]
    first = 0 if isinstance(pattern, list) else min(numbers, default=0)
    first -= numbers == list(range(1, CHANNELS))  # Channel 0 is missing.
    count = len(pattern) if isinstance(pattern, list) else len(numbers)
    for index in range(count):
        if index and index < len(numbers) and numbers[index] == numbers[index - 1]:
            raise TsrError(f"{path}: two columns are headed {header[found[index][1]]}; keep one.")
        if index >= len(numbers) or numbers[index] != first + index:
            raise _missing(path, _heading(pattern, first + index))
    return [column for _, column in found]


def _numbered(header: Sequence[str], pattern: str | list[str]) -> list[tuple[int, int]]:
    keys = list(map(_bare, header))
    if isinstance(pattern, list):
        wanted = {_bare(heading): number for number, heading in enumerate(pattern)}
        return [(wanted[key], column) for column, key in enumerate(keys) if key in wanted]
    before, _, after = map(_bare, pattern.partition("{}"))
    form = re.compile(rf"{re.escape(before)}(\d{{1,4}}){re.escape(after)}(\D.*)?")
    matches = enumerate(map(form.fullmatch, keys)) if pattern else ()
    return [
        (int(match[1]), column)
        for column, match in matches
        if match and (not match[2] or units.mcd(match[2]) or units.cd_m2(match[2]))
    ]


def _bare(heading: str) -> str:
    return units.split(heading)[0]


def _heading(pattern: str | list[str], number: int) -> str:
    if isinstance(pattern, list):
        return pattern[min(number, len(pattern) - 1)]
    return pattern.replace("{}", f"{number:02}")


def _missing(path: Path, heading: str) -> TsrError:
    return TsrError(
        f"{path} has no column {heading}; add it, or name its heading in a --columns file."
    )
