"""Reads a table of paths and labels."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from tsr_jax.data import files
from tsr_jax.data.class_names import class_key
from tsr_jax.data.listing import Example, Listing, Splits
from tsr_jax.data.readers.class_folders import track_of
from tsr_jax.data.splitting import division, split_lists
from tsr_jax.data.splitting.split_names import plain_split
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError

_COLUMNS = {
    "path": split_lists.PATH_HEADINGS,
    "label": split_lists.LABEL_HEADINGS,
    "track": ("track", "trackid"),
    **split_lists.SPLIT_COLUMNS,
    "box": ("xmin", "x1", "bbox", "xcenter"),
}
_NO_TRACK = ("", "-", "-1", "na", "n/a", "#n/a", "nan", "none", "null")
_ROWS_TO_FIND_BASE = 100


class LabelRow(NamedTuple):
    path: Path
    track: str
    split: str


def splits(table: Path, lists: Sequence[split_lists.SplitList] = ()) -> Splits:
    """Splits by the split column or, without one, by split lists or by the folders in the paths."""
    rows = _rows(table)
    given = split_lists.row_splits(table, rows)
    if not any(given) and len(set(in_paths := list(map(_split_in_path, rows)))) > 1:
        given = in_paths
    paths = [str(table.parent / row.cells["path"]) for row in rows]
    parts = division.divide(paths, given, [x for x in lists if x.file != table])
    folders = {plain_split(folder.name): folder for folder in files.subfolders(table.parent)}
    return {
        name: functools.partial(_listing, table, [rows[x] for x in part], folders.get(name))
        for name, part in parts.items()
    }


def read(table: Path, split: str, images: Path | None = None) -> Listing:
    """Reads the table of one split. Paths may start at its folder, at `images`, or nearby."""
    rows = _rows(table)
    for row, typed in zip(rows, split_lists.row_splits(table, rows), strict=True):
        if split == "train" and _split_in_path(row) == "test":
            typed = "test"
        if typed not in (split, None):
            raise TsrError(
                f"{table}, line {row.line}: this is a {typed} image, in a table named for "
                f"{split}; to go by what the rows say, give --data={table}."
            )
    return _listing(table, rows, images)


def entries(table: Path) -> list[LabelRow]:
    """Reads a table's paths, tracks and splits, and never its labels."""
    columns = {x: _COLUMNS[x] for x in ("path", "track", *split_lists.SPLIT_COLUMNS)}
    rows = [x for x in split_lists.read_rows(table, columns, "path") if x.cells["path"]]
    paths = _paths(table, rows) if rows else []
    has_split = rows and "split" in rows[0].cells
    typed = [x.cells["split"] for x in rows] if has_split else split_lists.row_splits(table, rows)
    found = zip(paths, rows, typed, strict=True)
    return [LabelRow(path, _typed_track(row.cells), split or "") for path, row, split in found]


def _typed_track(cells: Mapping[str, str]) -> str:
    typed = class_key(cells.get("track", ""))
    return "" if typed in _NO_TRACK else typed


def _split_in_path(row: tables.Row) -> str | None:
    folders = PureWindowsPath(row.cells["path"]).parts[:-1]
    named = (plain_split(name) for name in reversed(folders) if name != row.cells["label"])
    return next(filter(None, named), None)


def _rows(table: Path) -> list[tables.Row]:
    rows = split_lists.read_rows(table, _COLUMNS, "path", "label")
    if not rows:
        raise TsrError(f"{table}: there are no rows under the header.")
    if "box" in rows[0].cells:
        raise TsrError(
            f"{table} gives boxes, but a classifier needs a crop of each sign; train a detector "
            "or, if the images are crops already, delete the box columns."
        )
    return rows


def _listing(table: Path, rows: Sequence[tables.Row], images: Path | None = None) -> Listing:
    for line, cells in rows:
        for column in ("path", "label"):
            if not cells[column]:
                raise TsrError(
                    f"{table}, line {line}: the {column} is empty; fill it or delete the row."
                )
    examples: dict[Path, Example] = {}
    for (line, cells), path in zip(rows, _paths(table, rows, images), strict=True):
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


def _paths(table: Path, rows: Sequence[tables.Row], images: Path | None = None) -> list[Path]:
    """Each row's file, seen from the folder from which most of the paths lead to one."""
    here, finder = table.parent, files.PathFinder()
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
    base = max(hits, key=hits.__getitem__)
    return [finder.find(base, x.cells["path"]) or base / x.cells["path"] for x in rows]
