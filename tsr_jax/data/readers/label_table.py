"""Reads a table of paths and labels."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from tsr_jax.data import files, tables
from tsr_jax.data.class_names import class_key
from tsr_jax.data.listing import UNDIVIDED, Example, Listing, Splits, split_name
from tsr_jax.data.readers.class_folders import track_of
from tsr_jax.errors import TsrError

_COLUMNS = {
    "path": ("path", "filepath", "imagepath", "filename", "file", "imagename", "image"),
    "label": ("label", "classname", "class", "classid", "labels", "category"),
    "track": ("track", "trackid"),
    "split": ("split", "subset", "set", "partition"),
    "box": ("xmin", "x1", "bbox", "xcenter"),
}
_NO_TRACK = ("", "-", "-1", "na", "n/a", "#n/a", "nan", "none", "null")
_ROWS_TO_FIND_BASE = 100


class Entry(NamedTuple):
    path: Path
    track: str
    split: str


def splits(table: Path) -> Splits:
    """Divides by the `split` column or, without one, by train and test folders in the paths."""
    rows = _rows(table)
    in_paths = [_split_in_path(row) for row in rows]
    by_path = None not in in_paths and len(set(in_paths)) > 1
    by_split: dict[str, list[tables.Row]] = {}
    for row, in_path in zip(rows, in_paths, strict=True):
        typed = row.cells.get("split")
        name = split_name(typed) if typed is not None else in_path if by_path else UNDIVIDED
        if name is None:
            raise TsrError(
                f"{table}, line {row.line}: the split is {typed!r}; use train, validation or test."
            )
        by_split.setdefault(name, []).append(row)
    folders = {split_name(folder.name): folder for folder in files.subfolders(table.parent)}
    return {
        name: functools.partial(_listing, table, rows, folders.get(name))
        for name, rows in by_split.items()
    }


def read(table: Path, split: str, images: Path | None = None) -> Listing:
    """Reads the table of one split. Paths may start at its folder, at `images`, or nearby."""
    rows = _rows(table)
    for line, cells in rows:
        if split_name(cells.get("split", split)) != split:
            raise TsrError(
                f"{table}, line {line}: the split is {cells['split']!r} in a table named for "
                f"{split}; to go by that column, give --data={table}."
            )
    return _listing(table, rows, images)


def entries(table: Path) -> list[Entry]:
    """Reads a table for its images alone, and opens no label."""
    columns = {name: _COLUMNS[name] for name in Entry._fields}
    rows = [x for x in tables.read_table(table, columns, required=("path",)) if x.cells["path"]]
    finder = files.PathFinder()
    base = _base(table, rows, None, finder) if rows else table.parent
    return [
        Entry(
            finder.find(base, cells["path"]) or base / cells["path"],
            _typed_track(cells),
            cells.get("split", ""),
        )
        for _, cells in rows
    ]


def _typed_track(cells: Mapping[str, str]) -> str:
    typed = class_key(cells.get("track", ""))
    return "" if typed in _NO_TRACK else typed


def _split_in_path(row: tables.Row) -> str | None:
    folders = PureWindowsPath(row.cells["path"]).parts[:-1]
    named = (split_name(name) for name in reversed(folders) if name != row.cells["label"])
    return next(filter(None, named), None)


def _rows(table: Path) -> list[tables.Row]:
    rows = tables.read_table(table, _COLUMNS, required=("path", "label"))
    if not rows:
        raise TsrError(f"{table}: there are no rows under the header.")
    if "box" in rows[0].cells:
        raise TsrError(
            f"{table} gives boxes, but a classifier needs a crop of each sign; cut them out or, "
            "if the images are crops already, delete the box columns."
        )
    return rows


def _listing(table: Path, rows: Sequence[tables.Row], images: Path | None = None) -> Listing:
    for line, cells in rows:
        for column in ("path", "label"):
            if not cells[column]:
                raise TsrError(
                    f"{table}, line {line}: the {column} is empty; fill it or delete the row."
                )
    finder = files.PathFinder()
    base = _base(table, rows, images, finder)
    examples: dict[Path, Example] = {}
    for line, cells in rows:
        path = finder.find(base, cells["path"]) or base / cells["path"]
        label = cells["label"]
        typed = _typed_track(cells)
        # A track is one sign, so a number that comes again in another class is another track.
        track = f"{class_key(label)}/{typed}" if typed else track_of(label, path.parent, path.name)
        earlier = examples.setdefault(path, Example(str(path), label, track))
        if class_key(earlier.label) != class_key(label):
            raise TsrError(
                f"{table}, line {line}: {cells['path']} is labelled both {earlier.label} and "
                f"{label}; keep one row."
            )
    return Listing(list(examples.values()))


def _base(
    table: Path, rows: Sequence[tables.Row], images: Path | None, finder: files.PathFinder
) -> Path:
    """The folder from which most of the table's paths lead to a file."""
    here = table.parent
    sample = rows[:: max(1, len(rows) // _ROWS_TO_FIND_BASE)]
    nearby = (images, here, finder.find(here, table.stem), finder.find(here, "images"), here / "..")
    hits = {
        base: sum(finder.find(base, row.cells["path"]) is not None for row in sample)
        for base in nearby
        if base
    }
    if not any(hits.values()):
        raise TsrError(
            f"{table}, line {rows[0].line}: {rows[0].cells['path']} is not found, nor are the "
            "others; paths must start at the table's folder."
        )
    return max(hits, key=hits.__getitem__)
