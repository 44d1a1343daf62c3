"""Which road a scan is of, and where on it the scan starts."""

import logging
import re
from pathlib import Path
from typing import Any, NamedTuple, Self

from tsr_jax.data import files
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError
from tsr_jax.markings.scans import units
from tsr_jax.markings.scans.scan import Metres, Scan
from tsr_jax.storage import Location

_HEADINGS = {
    "path": ["path", "scan", "file", "filename"],
    "road": ["road"],
    "direction": ["direction"],
    "line": ["line"],
    "gpx": ["gpx"],
}
_CHAINAGE_STEMS = ("chainage", "startchainage")
# A short word counts only alone: `Down Street` and `A7 - north` are text.
_DIRECTION_WORDS = {
    -1: r"\b(decreas|descend|d[eé]croiss|decrec|decresc|absteig|abnehm|fallend|falling|aflopend)"
    r"|\b(desc|decr)\b|^(down|dec|minus|negative|[-–\u2212]1?)$",
    1: r"\b(increas|ascend|croiss|creciente|crescente|aufsteig|zunehm|steigend|rising|oplopend)"
    r"|\b(asc|incr)\b|^(up|inc|plus|positive|\+1?)$",
}
_CHAINAGE = r"(?:(\d{1,5})\+(?=(\d{2,3})(?!\d)))?(\d{1,8}(?:[.,]\d+(?:[eE]\+?0?\d)?)?)(\D*)"
_log = logging.getLogger(__name__)


class Place(NamedTuple):
    """`chainage_m` is that of the scan's first row. Without it, the distance is the chainage."""

    path: Path
    road: str = ""
    direction: str = ""
    line: str = ""
    chainage_m: float | None = None
    gpx: Path | None = None

    @classmethod
    def of(
        cls,
        path: Path,
        road: str = "",
        direction: str = "",
        line: str = "",
        chainage: str | float = "",
        gpx: Location | None = None,
    ) -> Self:
        """Parses what a user typed."""
        track = None if gpx is None else Path(gpx).expanduser()
        place = cls(path, road, direction, line, read_chainage(str(chainage), "--chainage"), track)
        _warn_of_plain_direction(place, "--direction")
        return place

    def chainage(self, scan: Scan, along_m: Metres) -> Metres:
        sign = _direction_sign(self.direction) or scan.travel_sign
        if self.chainage_m is not None:
            return self.chainage_m + sign * (along_m - scan.to_along(scan.origin_m))
        if sign != scan.travel_sign:
            raise TsrError(
                f"{self.path}: the direction is {self.direction!r}, but the distance "
                f"{'rises' if sign < 0 else 'falls'}, and so cannot be the chainage; "
                "give that of the first row, as --chainage or in the listing."
            )
        return scan.to_distance(along_m)


def _direction_sign(direction: str) -> int:
    """1 if the words say that the chainage rises, -1 if it falls, and otherwise 0."""
    text = files.fold(direction).replace("_", " ").strip()
    signs = [sign for sign, words in _DIRECTION_WORDS.items() if re.search(words, text)]
    if len(signs) > 1:
        raise TsrError(f"The direction {direction!r} is both increasing and decreasing; give one.")
    return sum(signs)


def _warn_of_plain_direction(place: Place, origin: str) -> None:
    if place.direction.strip() and not _direction_sign(place.direction):
        _log.warning(
            "%s: %r is shown as text, and the chainage rises or falls as the scan's distance does. "
            "To set its sense, add `increasing` or `decreasing`.",
            origin,
            place.direction,
        )


def read_chainage(text: str, origin: str, unit_m: float = 1) -> float | None:
    """Takes a number in `unit_m` or with its own unit, 12+340 in km and m, or 12+34 in feet."""
    if not text.strip():
        return None
    unclear = TsrError(
        f"{origin}: the chainage {text} is not clear; write 12340, 12+340 or 12.34 km."
    )
    if not (match := re.fullmatch(_CHAINAGE, "".join(text.split()))):
        raise unclear
    station, digits, number, unit = match.groups()
    factor, value = units.metres(unit) if unit else unit_m, float(number.replace(",", "."))
    if factor and not station:
        # 12.340 may mean 12,340, unless it is in km or miles: no road is that long.
        if factor >= 100 or not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", number):
            return factor * value
    elif factor in (1, 1000) and len(digits) == 3:
        return 1000 * int(station) + value
    elif factor == units.FOOT_M and len(digits) == 2:
        return factor * (100 * int(station) + value)
    raise unclear


def read_places(path: Path, default: Place) -> list[Place]:
    """Reads a table with a row for each scan. An empty cell takes its value from `default`."""
    rows, unit_m = _read_listing(path)
    finder, places, explained = files.PathFinder(), [], {default.direction}
    for line, cells in rows:
        origin = f"{path}, line {line}"
        given: dict[str, Any] = {x: " ".join(text.split()) for x, text in cells.items() if text}
        for name in {"path"} | (given.keys() & {"gpx"}):
            given[name] = finder.find(path.parent, cells[name]) if cells[name] else None
            if not given[name]:
                raise TsrError(f"{origin}: there is no file {cells[name]!r} beside this table.")
        if "chainage_m" in given:
            given["chainage_m"] = read_chainage(given["chainage_m"], origin, unit_m)
        places.append(default._replace(**given))
        if places[-1].direction not in explained:
            explained.add(places[-1].direction)
            _warn_of_plain_direction(places[-1], origin)
    if not places:
        raise TsrError(f"{path} lists no scans.")
    return places


def _read_listing(path: Path) -> tuple[list[tables.Row], float]:
    """The rows, and the unit of their chainages in metres."""
    wanted = "the column path; give a table under a line such as `path,road,chainage`"
    table = tables.find_table(path, lambda x: len(_columns(x)), wanted)
    columns = _columns(table.header)
    if unused := [x for i, x in enumerate(table.header) if x and i not in columns.values()]:
        _log.warning(
            "%s: these columns are not used: %s. A listing has %s and chainage.",
            table.name,
            ", ".join(unused),
            ", ".join(_HEADINGS),
        )
    rows = table.pick(columns)
    if "chainage_m" not in columns:
        return rows, 1
    heading = table.header[columns["chainage_m"]]
    stated = units.in_heading(heading, units.metres, _CHAINAGE_STEMS)
    if rows and not rows[0].cells["path"] and not re.search(r"\d", rows[0].cells["chainage_m"]):
        stated.append(rows.pop(0).cells["chainage_m"])
    stated = [x for x in stated if units.words(x) != ["km", "m"]]  # As in 12+340.
    origin, how = f"{table.name}, column {heading}", "write m, km, ft, yd or mi there"
    return rows, units.factor_of(origin, stated, units.metres, None, how)


def _columns(header: list[str]) -> dict[str, int]:
    columns = tables.find_columns([units.split(x)[0] for x in header], _HEADINGS)
    chainages = [
        index
        for stem in _CHAINAGE_STEMS
        for index, x in enumerate(header)
        if units.suffix(x, stem, units.metres) is not None
    ]
    if chainages:
        columns["chainage_m"] = min(chainages, key=lambda x: units.words(header[x])[-1] != "m")
    return columns if "path" in columns else {}
