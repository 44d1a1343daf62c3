"""Finds the splits of a user's own data: class folders, tables, or some of each."""

import functools
import logging
import re
from collections.abc import Callable
from pathlib import Path

from tsr_jax.data import files, tables
from tsr_jax.data.listing import UNDIVIDED, Listing, Splits, split_name
from tsr_jax.data.readers import class_folders, label_table
from tsr_jax.errors import TsrError

_log = logging.getLogger(__name__)


def splits(path: Path) -> Splits:
    if not path.is_dir():
        if path.suffix.lower() not in tables.TABLE_SUFFIXES:
            raise TsrError(f"{path}: not a folder or a CSV table; unpack it, or save it as CSV.")
        return label_table.splits(path)
    if table := labels_in(path):
        try:
            return label_table.splits(table)
        except tables.NoHeaderError as error:
            raise TsrError(f"{error} To go by the folders' names, rename it.") from error
    if found := _named_splits(path):
        return found
    for table in _tables_in(path):
        _log.warning("Going by the folders' names. For the labels in %s, give it as --data.", table)
    return {UNDIVIDED: functools.partial(class_folders.read, path)}


def _tables_in(folder: Path) -> list[Path]:
    return [entry for entry in files.entries(folder) if entry.suffix.lower() in (".csv", ".tsv")]


def labels_in(folder: Path) -> Path | None:
    """Only a table of this name is trusted: any other could be a model's predictions."""
    return next((table for table in _tables_in(folder) if table.stem.lower() == "labels"), None)


def _split_of(path: Path) -> str | None:
    """Knows `train`, `train_labels.csv`, and a `seg_train` that has class folders in it."""
    if not path.is_dir():
        return split_name(re.sub(r"(?i)[_-](labels|data)$", "", path.stem))
    words = re.split(r"[\W_]+", path.name) if files.subfolders(path) else [path.name]
    return next(filter(None, map(split_name, words)), None)


def _by_split(paths: list[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        name = _split_of(path)
        if name and found.setdefault(name, path) != path:
            raise TsrError(f"{found[name]} and {path} are both the {name} split; keep one.")
    return found


def _named_splits(root: Path) -> Splits:
    folders, split_tables = _by_split(files.subfolders(root)), _by_split(_tables_in(root))
    names = [folder.name for folder in folders.values()]
    # A lone `train` full of images, or a lone `train_crossing`, is a class of sign.
    if len(names) == 1 and not split_name(names[0]):
        folders = {}
    divided = any(files.subfolders(folder) or labels_in(folder) for folder in folders.values())
    if not (split_tables or divided or {"train", "test"} <= set(map(split_name, names))):
        return {}
    if not split_tables:
        for other in files.subfolders(root):
            if other not in folders.values() and any(files.find_images(other)):
                _log.warning("%s is not a train, validation or test folder; it is left out.", other)
    found: dict[str, Callable[[], Listing]] = {}
    for name, folder in folders.items():
        found[name] = functools.partial(class_folders.read, folder)
        if table := labels_in(folder):
            split_tables.setdefault(name, table)
    for name, table in split_tables.items():
        found[name] = functools.partial(label_table.read, table, name, folders.get(name))
    return found
