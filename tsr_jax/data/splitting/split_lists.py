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
    """Images as a file names them. Without a split, the file divides them in a way not known.

    Attributes:
        has_validation_too: It is a `trainval` list, from which other lists may take some.
    """

    file: Path
    split: str | None
    rows: Sequence[str]
    has_validation_too: bool = False


def find(paths: Iterable[Path]) -> list[SplitList]:
    """Of VOC's lists, those in `Main` are for boxes."""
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
    places = tables.find_columns(table.header, columns)
    own = {x for name, x in places.items() if name not in SPLIT_COLUMNS}
    values: dict[int, set[str]] = {x: set() for x in range(len(table.header)) if x not in own}
    for _, cells in () if "split" in places else table.rows():
        for place in [x for x in values if cells[x:][:1] not in ([], [""], [table.header[x]])]:
            if cells[place] not in values[place] and not plain_split(cells[place]):
                del values[place]
            else:
                values[place].add(cells[place])
        if not values:
            break
    found = (x for x, typed in values.items() if len(set(map(plain_split, typed))) > 1)
    return places if (first := next(found, None)) is None else places | {"perhaps split": first}


def typed_splits(table: Path, rows: Sequence[tables.Row]) -> list[str | None]:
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
    # A column headed `valid` may as well mean that a row is in order, so it needs company.
    valid = sum(x.cells.get("is validation", "").lower() in _YES for x in rows)
    if flags == ["validation"] and valid > len(rows) / 2:
        flags = []
    rest = None if not flags else "test" if "train" in flags else "train"
    return [next((x for x in flags if cells[f"is {x}"].lower() in _YES), rest) for _, cells in rows]


def described(path: Path, description: Mapping[str, object]) -> Iterator[SplitList]:
    """The images of the folders or lists that a description gives for each split."""
    for key, value in description.items():
        if value and (split := plain_split(key)):
            places = value if isinstance(value, list) else [value]
            bases = (path.parent, path.parent / str(description.get("path", "")))
            yield SplitList(path, split, _images(bases, [x for x in places if isinstance(x, str)]))


def _images(bases: Sequence[Path], places: Sequence[str]) -> list[str]:
    """The paths are often those of another machine."""
    finder, found = files.PathFinder(), list[Path]()

    def near(typed: str) -> Path | None:
        parts = [x for x in PureWindowsPath(typed.strip()).parts if x != ".."]
        inside = ("/".join(parts[start:]) for start in range(max(1, len(parts) - 1)))
        # Roboflow writes `../train` for a folder beside the file.
        ways = [(base, x) for x in (next(inside), typed.strip(), *inside) for base in bases]
        return next(filter(None, (finder.find(*way) for way in ways)), None)

    for place in filter(None, map(near, filter(None, places))):
        if place.is_dir():
            found += files.find_images(place)
        elif files.is_image(place):
            found.append(place)
        elif place.suffix.lower() != ".json":
            rows = filter(str.strip, read_text(place).splitlines())
            found += [near(row) or place.parent / row.strip() for row in rows]
    return list(map(str, dict.fromkeys(found)))


def _lists_in(path: Path) -> list[SplitList]:
    suffix, named = path.suffix.lower(), words(path.stem)
    is_of_splits = bool({"split", "splits"} & set(named))
    is_unnamed = suffix == ".txt" and files.fold(path.stem) in ("ids", "list")
    split = split_in(path.parent.name if is_unnamed else path.stem)
    found: dict[str | None, list[str]] = {}
    if suffix in (".yaml", ".yml", ".data"):
        if lists := [x for x in described(path, _description(path)) if x.rows]:
            return lists
        found = _in_mapping(_description(path)) if is_of_splits else {}
    elif suffix == ".json":
        is_list = split and re.match(rb'\W*\[\s*"', files.start_of(path, 100))
        found = _in_json(path, split) if is_list or is_of_splits else {}
    elif suffix in (".txt", ".list", ".lst"):
        found = _in_text(path, split) if split or is_of_splits else {}
    elif suffix in tables.TABLE_SUFFIXES:
        found = _in_table(path, split)
    if is_of_splits and not (found or split):
        found = {None: []}
    is_loose = split == "train" and any("val" in x for x in named)
    return [SplitList(path, name, rows, is_loose) for name, rows in found.items()]


def _description(path: Path) -> Mapping[str, object]:
    """YAML, or Darknet's lines of `train = FILE`. Any such file may be for something else."""
    start = files.start_of(path, MAX_MIB << 20)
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
    """From each split to its names, or from each name to its split."""
    found = collections.defaultdict[str | None, list[str]](list)
    for key, value in content.items():
        if isinstance(value, list) and (split := plain_split(key)):
            found[split] += map(str, value)
        elif isinstance(value, str) and (split := plain_split(value)):
            found[split].append(key)
    return found


def _in_text(path: Path, split: str | None) -> dict[str | None, list[str]]:
    """Notes, and rows of boxes, are no list."""
    lines = [x.strip() for x in decode(files.start_of(path, 1 << 12)).text.splitlines()]
    lines = [x for x in lines if x and x[0] != "#"]
    if split and 2 * sum(map(bool, map(_ROW.fullmatch, lines))) <= len(lines):
        return {}
    lines = [x.strip() for x in read_text(path).splitlines() if x.strip() and x[0] != "#"]
    if split:
        return {split: lines}
    return _in_mapping(dict(x for line in lines for x in re.findall(r"(.+?)[\s,;]+(\w+)$", line)))


def _in_table(path: Path, split: str | None) -> dict[str | None, list[str]]:
    """A table of labels is no list, unless it has a column for the split."""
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
    for row, typed in zip(rows, typed_splits(path, rows), strict=True):
        if typed or (split and "label" not in there):
            found[typed or split].append(row.cells["path"])
    return found
