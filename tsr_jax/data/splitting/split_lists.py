"""Finds the files that list which images belong to which split."""

import collections
import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from tsr_jax.data import files
from tsr_jax.data.splitting.split_names import plain_split, split_in, words
from tsr_jax.data.tabular import tables
from tsr_jax.data.tabular.text_files import decode, read_text
from tsr_jax.data.tabular.yaml_files import MAX_MIB, read_yaml
from tsr_jax.errors import TsrError

_BINARY = (".mat", ".pkl", ".npy", ".npz")
SUFFIXES = (*tables.TABLE_SUFFIXES, ".list", ".lst", ".json", ".yaml", ".yml", ".data", *_BINARY)
PATH_HEADINGS = ("path", "filepath", "imagepath", "filename", "file", "imagename", "image")
LABEL_HEADINGS = ("label", "classname", "class", "classid", "labels", "category")
# A column under one of the later headings is the split only if that is all that it holds.
SPLIT_COLUMNS = {
    "split": ("split", "subset", "set", "partition"),
    "perhaps split": ("splitname", "datasplit", "dataset", "usage", "phase", "stage", "fold"),
    "is train": ("istrain", "istraining", "istrainingimage", "train"),
    "is validation": ("isvalid", "isval", "isvalidation", "valid", "val", "validation"),
    "is test": ("istest", "test"),
}
_YES, _NO = ("1", "1.0", "true", "yes", "x"), ("0", "0.0", "false", "no", "")
# A name, and perhaps a class after it.
_ROW = re.compile(r"(?P<name>.+?\.[A-Za-z]{3,4}|[^\s,;]+)(?:[\s,;]+[-\w]+)?")
_SPLIT_KEY = re.compile(rb"""(?im)^\W*(train|val|test)[-\w]*["']?\s*:""")


class SplitList(NamedTuple):
    """The images that a file lists for a split. `split` is None if its format is not understood.

    Attributes:
        has_validation_too: It is a `trainval` list, from which other lists may take some.
    """

    file: Path
    split: str | None
    rows: Sequence[str]
    has_validation_too: bool = False


def find(paths: Iterable[Path]) -> list[SplitList]:
    """The split lists among these files. Of VOC's, only those in `Main` are for detection."""
    found = [each for path in paths for each in _lists_in(path)]
    tasks = [files.fold(x.file.parent.name) for x in found]
    others = ("layout", "segmentation", "action") if "main" in tasks else ()
    return [x for x, task in zip(found, tasks, strict=True) if task not in others]


def read_rows(path: Path, columns: tables.Columns, *required: str) -> list[tables.Row]:
    """As `tables.read_table`, but also finds a split column that has an unknown heading."""
    table = tables.table_with(path, columns, required)
    return table.pick(_find_columns(table, columns))


def _find_columns(table: tables.Table, columns: tables.Columns) -> dict[str, int]:
    """A column that holds only split names, two or more, is the split under any heading."""
    indices = tables.find_columns(table.header, columns)
    own = {x for name, x in indices.items() if name not in SPLIT_COLUMNS}
    values: dict[int, set[str]] = {x: set() for x in range(len(table.header)) if x not in own}
    for _, cells in () if "split" in indices else table.rows():
        for index in [x for x in values if cells[x:][:1] not in ([], [""], [table.header[x]])]:
            if cells[index] not in values[index] and not plain_split(cells[index]):
                del values[index]
            else:
                values[index].add(cells[index])
        if not values:
            break
    found = (x for x, typed in values.items() if len(set(map(plain_split, typed))) > 1)
    return indices if (first := next(found, None)) is None else indices | {"perhaps split": first}


def row_splits(table: Path, rows: Sequence[tables.Row]) -> list[str | None]:
    """The split that its `SPLIT_COLUMNS` give each row of a table."""
    there = rows[0].cells.keys() if rows else ()
    if "split" in there:
        for line, cells in (x for x in rows if not plain_split(x.cells["split"])):
            raise TsrError(
                f"{table}, line {line}: the split is {cells['split']!r}; use train, validation or "
                "test."
            )
        return [plain_split(x.cells["split"]) for x in rows]
    found = [plain_split(x.cells.get("perhaps split", "")) for x in rows]
    if any(found):
        return found
    flags = [
        name
        for name in ("test", "validation", "train")
        if f"is {name}" in there and all(x.cells[f"is {name}"].lower() in _YES + _NO for x in rows)
    ]
    # A lone, mostly true `valid` column more likely means that the row is in order.
    valid = sum(x.cells.get("is validation", "").lower() in _YES for x in rows)
    if flags == ["validation"] and valid > len(rows) / 2:
        flags = []
    rest = None if not flags else "test" if "train" in flags else "train"
    return [next((x for x in flags if cells[f"is {x}"].lower() in _YES), rest) for _, cells in rows]


def from_config(path: Path, config: Mapping[str, object]) -> Iterator[SplitList]:
    """The split lists of a YOLO or Darknet config, which names folders or lists for each split."""
    for key, value in config.items():
        if value and (split := plain_split(key)):
            sources = value if isinstance(value, list) else [value]
            bases = (path.parent, path.parent / str(config.get("path", "")))
            yield SplitList(path, split, _images(bases, [x for x in sources if isinstance(x, str)]))


def _images(bases: Sequence[Path], sources: Sequence[str]) -> list[str]:
    """Expands folders and lists to images. Paths from another machine are matched by their ends."""
    finder, found = files.PathFinder(), list[Path]()

    def near(typed: str) -> Path | None:
        parts = [x for x in PureWindowsPath(typed.strip()).parts if x != ".."]
        inside = ("/".join(parts[start:]) for start in range(max(1, len(parts) - 1)))
        # Roboflow writes `../train` for a folder beside the file.
        ways = [(base, x) for x in (next(inside), typed.strip(), *inside) for base in bases]
        return next(filter(None, (finder.find(*way) for way in ways)), None)

    for source in filter(None, map(near, filter(None, sources))):
        if source.is_dir():
            found += files.find_images(source)
        elif files.is_image(source):
            found.append(source)
        elif source.suffix.lower() != ".json":
            rows = filter(str.strip, read_text(source).splitlines())
            found += [near(row) or source.parent / row.strip() for row in rows]
    return list(map(str, dict.fromkeys(found)))


def _lists_in(path: Path) -> list[SplitList]:
    suffix, named = path.suffix.lower(), words(path.stem)
    is_of_splits = bool({"split", "splits"} & set(named))
    is_unnamed = suffix == ".txt" and files.fold(path.stem) in ("ids", "list")
    split = split_in(path.parent.name if is_unnamed else path.stem)
    found: dict[str | None, list[str]] = {}
    if suffix in (".yaml", ".yml", ".data"):
        if lists := [x for x in from_config(path, _read_config(path)) if x.rows]:
            return lists
        found = _in_mapping(_read_config(path)) if is_of_splits else {}
    elif suffix == ".json":
        is_list = split and re.match(rb'\W*\[\s*"', files.read_head(path, 100))
        found = _in_json(path, split) if is_list or is_of_splits else {}
    elif suffix in (".txt", ".list", ".lst"):
        found = _in_text(path, split) if split or is_of_splits else {}
    elif suffix in tables.TABLE_SUFFIXES:
        found = _in_table(path, split)
    if is_of_splits and not (found or split):
        found = {None: []}
    is_loose = split == "train" and any("val" in x for x in named)
    return [SplitList(path, name, rows, is_loose) for name, rows in found.items()]


def _read_config(path: Path) -> Mapping[str, object]:
    """Parses YAML, or Darknet's lines of `train = FILE`. An unrelated file gives nothing."""
    start = files.read_head(path, MAX_MIB << 20)
    if path.suffix.lower() == ".data":
        return dict(re.findall(r"(?m)^\s*(train|valid|test)\s*=\s*(.*\S)", decode(start).text))
    with contextlib.suppress(TsrError):
        return read_yaml(path) if _SPLIT_KEY.search(start) else {}
    return {}


def _in_json(path: Path, split: str | None) -> dict[str | None, list[str]]:
    with contextlib.suppress(ValueError, RecursionError):
        content = json.loads(read_text(path))
        return _in_mapping(content if isinstance(content, dict) else {split or "": content})
    return {}


def _in_mapping(content: Mapping[str, object]) -> dict[str | None, list[str]]:
    """Takes a mapping from each split to its names, or from each name to its split."""
    found = collections.defaultdict[str | None, list[str]](list)
    for key, value in content.items():
        if isinstance(value, list) and (split := plain_split(key)):
            found[split] += map(str, value)
        elif isinstance(value, str) and (split := plain_split(value)):
            found[split].append(key)
    return found


def _in_text(path: Path, split: str | None) -> dict[str | None, list[str]]:
    """Reads a name a line. Prose and rows of boxes give nothing."""
    lines = [x.strip() for x in decode(files.read_head(path, 1 << 12)).text.splitlines()]
    lines = [x for x in lines if x and x[0] != "#"]
    if split and 2 * sum(map(bool, map(_ROW.fullmatch, lines))) <= len(lines):
        return {}
    lines = [x.strip() for x in read_text(path).splitlines() if x.strip() and x[0] != "#"]
    if split:
        return {split: lines}
    return _in_mapping(dict(x for line in lines for x in re.findall(r"(.+?)[\s,;]+(\w+)$", line)))


def _in_table(path: Path, split: str | None) -> dict[str | None, list[str]]:
    """A table of labels counts as a split list only if it has a split column."""
    columns = {"path": (*PATH_HEADINGS, "name", "id"), "label": LABEL_HEADINGS, **SPLIT_COLUMNS}
    try:
        table = tables.table_with(path, columns, ["path"], of_numbers=True)
    except TsrError:
        return _in_text(path, split) if split and path.suffix.lower() in (".csv", ".tsv") else {}
    there = _find_columns(table, columns).keys()
    if not (there & SPLIT_COLUMNS.keys() or (split and "label" not in there)):
        return {}
    rows = read_rows(path, columns, "path")  # Above, the encoding was guessed from the start alone.
    found = collections.defaultdict[str | None, list[str]](list)
    for row, typed in zip(rows, row_splits(path, rows), strict=True):
        if typed or (split and "label" not in there):
            found[typed or split].append(row.cells["path"])
    return found
