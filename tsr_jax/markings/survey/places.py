"""Which road a scan is of, and where on it the scan starts."""

import re
from pathlib import Path
from typing import Any, NamedTuple, Self

from tsr_jax.data import files, tables
from tsr_jax.errors import TsrError
from tsr_jax.markings.label_files import PAINT_SUFFIX, SEGMENTS_SUFFIX
from tsr_jax.markings.scans.scan import Scan

_HEADINGS = {
    "path": ["path", "scan", "file"],
    "road": ["road"],
    "direction": ["direction"],
    "line": ["line"],
    "chainage_m": ["chainagem", "chainage"],
    "gpx": ["gpx"],
}
_DECREASING = re.compile(r"\b(decreas|descend|d[eé]croiss|absteig|abnehm|fallend)|^(down|-)$")
_CHAINAGE = r"(?:(\d{1,5})\+(?=\d{3}\b))?(\d{1,8}(?:[.,]\d+(?:[eE]\+?0?\d)?)?)"
_SCAN_SUFFIXES = (*tables.TABLE_SUFFIXES, ".xls")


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
        gpx: Any = None,
    ) -> Self:
        """From what a user typed."""
        track = None if gpx is None else Path(gpx).expanduser()
        return cls(path, road, direction, line, read_chainage(str(chainage), "--chainage"), track)

    def chainage(self, scan: Scan, along_m: Any) -> Any:
        if self.chainage_m is None:
            return scan.to_distance(along_m)
        falls = _DECREASING.search(files.fold(self.direction.strip())) or scan.heading < 0
        driven_m = along_m - scan.to_along(scan.origin_m)
        return self.chainage_m + (-driven_m if falls else driven_m)


def read_chainage(text: str, origin: str) -> float | None:
    """Takes metres, or kilometres and metres as in 12+340."""
    if not text.strip():
        return None
    match = re.fullmatch(_CHAINAGE, "".join(text.split()))
    if not match or re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text.strip()):
        raise TsrError(f"{origin}: the chainage {text} is not clear; write 12340, or 12+340.")
    return 1000 * int(match[1] or 0) + float(match[2].replace(",", "."))


def scans_at(path: Path) -> list[Path]:
    """The file itself, or the tables in a folder that are not labels."""
    if not path.is_dir():
        return [path]
    found = [
        x
        for x in files.entries(path)
        if x.suffix.lower() in _SCAN_SUFFIXES
        and not x.name.lower().endswith((PAINT_SUFFIX, SEGMENTS_SUFFIX))
    ]
    if not found:
        raise TsrError(f"{path} holds no scans; give CSV files, or a folder of them.")
    return found


def read_places(path: Path, usual: Place) -> list[Place]:
    """Reads a table with a row for each scan. An empty cell takes what `usual` has."""
    finder, places = files.PathFinder(), []
    for line, cells in tables.read_table(path, _HEADINGS, required=["path"]):
        origin = f"{path}, line {line}"
        given: dict[str, Any] = {name: text for name, text in cells.items() if text}
        for name in {"path"} | (given.keys() & {"gpx"}):
            given[name] = finder.find(path.parent, cells[name]) if cells[name] else None
            if not given[name]:
                raise TsrError(f"{origin}: there is no file {cells[name]!r} beside this table.")
        if "chainage_m" in given:
            given["chainage_m"] = read_chainage(given["chainage_m"], origin)
        places.append(usual._replace(**given))
    if not places:
        raise TsrError(f"{path} lists no scans.")
    return places
