"""Reads a table of paths and labels."""

import functools
from collections.abc import Sequence
from pathlib import Path

from tsr_jax.data import files, tables
from tsr_jax.data.class_names import class_key
from tsr_jax.data.listing import UNDIVIDED, Example, Listing, Splits, split_name
from tsr_jax.data.readers.class_folders import track_from_name
from tsr_jax.errors import TsrError

_COLUMNS = {
    "path": ("path", "filepath", "imagepath", "filename", "file", "imagename", "image"),
    "label": ("label", "classname", "class", "classid", "labels", "category"),
    "track": ("track", "trackid"),
    "split": ("split",),
}
_ROWS_TO_FIND_BASE = 100


def splits(table: Path) -> Splits:
    """The splits in the table's `split` column, or the whole table if it has none."""
    by_split: dict[str, list[tables.Row]] = {}
    for row in _rows(table):
        typed = row.cells.get("split")
        name = UNDIVIDED if typed is None else split_name(typed)
        if name is None:
            raise TsrError(
                f"{table}, line {row.line}: the split is {typed!r}; use train, validation or test."
            )
        by_split.setdefault(name, []).append(row)
    return {name: functools.partial(_listing, table, rows) for name, rows in by_split.items()}


def read(table: Path, images: Path | None = None) -> Listing:
    """Reads one split. Paths may start at the table's folder, at `images`, or nearby."""
    return _listing(table, _rows(table), images)


def _rows(table: Path) -> list[tables.Row]:
    rows = tables.read_table(table, _COLUMNS, required=("path", "label"))
    if not rows:
        raise TsrError(f"{table}: there are no rows under the header.")
    for row in rows:
        for column in ("path", "label"):
            if not row.cells[column]:
                raise TsrError(
                    f"{table}, line {row.line}: the {column} is empty; fill it or delete the row."
                )
    return rows


def _listing(table: Path, rows: Sequence[tables.Row], images: Path | None = None) -> Listing:
    finder = files.PathFinder()
    base = _base(table, rows, images, finder)
    examples: dict[Path, Example] = {}
    for line, cells in rows:
        path = finder.find(base, cells["path"]) or base / cells["path"]
        label = cells["label"]
        track = files.fold(cells.get("track", "")) or track_from_name(class_key(label), path)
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
