"""Finds a scan's columns in a header, by their usual headings or by a user's mapping."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from tsr_jax.data.tables import heading_key
from tsr_jax.data.yaml_files import known_keys, read_yaml
from tsr_jax.errors import TsrError
from tsr_jax.markings.scans.scan import CHANNELS, WIDTH_M

_METRES = {"m": 1, "km": 1000, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "mi": 1609.344}
_USUAL = {
    "distance": [name + unit for name in ("distance", "dist") for unit in (*_METRES, "")],
    "time": ["time", "timestamp", "datetime", "times"],
    "latitude": ["latitude", "lat"],
    "longitude": ["longitude", "lon", "long", "lng"],
}
_FEWEST_CHANNELS, _MOST_CHANNELS = 4, 256


class Places(NamedTuple):
    """Indices in a header. A list is empty if its column is not there."""

    distance: list[int]
    time: list[int]
    latitude: list[int]
    longitude: list[int]
    rl: list[int]
    luminance: list[int]
    metres: float


@dataclasses.dataclass(frozen=True)
class Columns:
    """Headings, or `None` for the usual ones. Channels are a list, or a pattern with `{}`."""

    distance: str | None = None
    distance_unit: str | None = None
    time: str | None = None
    latitude: str | None = None
    longitude: str | None = None
    rl: Any = "rl_{}"
    l: Any = None  # noqa: E741
    width_m: float = WIDTH_M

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
        if given.get("distance_unit", "m").lower() not in _METRES:
            raise TsrError(f"{path}: distance_unit must be one of {', '.join(_METRES)}.")
        return dataclasses.replace(cls(**given), width_m=float(width))

    def rate(self, header: Sequence[str]) -> int:
        """How much of a scan's header a row is."""
        return len(_numbered(header, self.rl)) + bool(self._single(header, "distance"))

    def find(self, path: Path, header: Sequence[str]) -> Places:
        single = {name: self._single(header, name) for name in _USUAL}
        for name, places in single.items():
            if not places and (name == "distance" or getattr(self, name)):
                raise _missing(path, getattr(self, name) or "distance_m")
            if len(places) > 1:
                raise TsrError(f"{path}: two columns are headed {header[places[0]]}; keep one.")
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
        if not _FEWEST_CHANNELS <= len(rl) <= _MOST_CHANNELS:
            raise TsrError(
                f"{path} has {len(rl)} channel(s) of R_L, and a scan has {_FEWEST_CHANNELS} to "
                f"{_MOST_CHANNELS}; export the raw readings, not their means."
            )
        words = re.findall(r"[a-z]+", header[single["distance"][0]].lower())
        unit = (self.distance_unit or (words or ["m"])[-1]).lower()
        return Places(**single, rl=rl, luminance=luminance, metres=_METRES.get(unit, 1))

    def _single(self, header: Sequence[str], name: str) -> list[int]:
        given = getattr(self, name)
        for key in _USUAL[name] if given is None else filter(None, [heading_key(given)]):
            if places := [i for i, x in enumerate(header) if key in (heading_key(x), _bare(x))]:
                return places
        return []


def channels(path: Path, header: Sequence[str], pattern: str | list[str]) -> list[int]:
    """The places of numbered columns, by their numbers, of which none may be missing."""
    found = sorted(_numbered(header, pattern))
    numbers = [number for number, _ in found]
    first = 0 if isinstance(pattern, list) else min(numbers, default=0)
    first -= numbers == list(range(1, CHANNELS))  # These have lost their first.
    count = len(pattern) if isinstance(pattern, list) else len(numbers)
    for index in range(count):
        if index and index < len(numbers) and numbers[index] == numbers[index - 1]:
            raise TsrError(f"{path}: two columns are headed {header[found[index][1]]}; keep one.")
        if index >= len(numbers) or numbers[index] != first + index:
            raise _missing(path, _heading(pattern, first + index))
    return [place for _, place in found]


def _numbered(header: Sequence[str], pattern: str | list[str]) -> list[tuple[int, int]]:
    keys = list(map(_bare, header))
    if isinstance(pattern, list):
        wanted = {_bare(heading): number for number, heading in enumerate(pattern)}
        return [(wanted[key], place) for place, key in enumerate(keys) if key in wanted]
    before, _, after = map(_bare, pattern.partition("{}"))
    form = re.compile(rf"{re.escape(before)}(\d{{1,4}}){re.escape(after)}")
    matches = enumerate(map(form.fullmatch, keys)) if pattern else ()
    return [(int(match[1]), place) for place, match in matches if match]


def _bare(heading: str) -> str:
    """Without a unit in brackets."""
    return heading_key(re.sub(r"[(\[]\D[^(\[]*$", "", heading))


def _heading(pattern: str | list[str], number: int) -> str:
    if isinstance(pattern, list):
        return pattern[min(number, len(pattern) - 1)]
    return pattern.replace("{}", f"{number:02}")


def _missing(path: Path, heading: str) -> TsrError:
    return TsrError(
        f"{path} has no column {heading}; add it, or name its heading in a --columns file."
    )
