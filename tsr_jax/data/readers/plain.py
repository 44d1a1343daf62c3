"""Finds the splits of a user's own data: class folders, tables, or some of each."""

import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from tsr_jax.data import boxes, files
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.listing import UNDIVIDED, Listing, Splits
from tsr_jax.data.readers import class_folders, label_table
from tsr_jax.data.splitting import division
from tsr_jax.data.splitting.split_lists import SplitList
from tsr_jax.data.splitting.split_names import plain_split, split_in
from tsr_jax.data.tabular import tables, workbooks
from tsr_jax.errors import TsrError

_log = logging.getLogger(__name__)


def splits(path: Path) -> Splits:
    layout = FileIndex(path)
    if not path.is_dir():
        if path.suffix.lower() not in tables.TABLE_SUFFIXES:
            raise TsrError(f"{path}: not a folder or a table; unpack it, or save it as CSV.")
        return label_table.splits(path, layout.lists)
    if table := labels_in(path):
        try:
            return label_table.splits(table, layout.lists)
        except tables.NoHeaderError as error:
            raise TsrError(f"{error} To go by the folders' names, rename it.") from error
    found = _named_splits(path)
    if not _has_tables(path) and (file := boxes.box_file(layout)):
        raise TsrError(
            f"{file} has boxes, so these are scenes and their folders are not classes; train a "
            "detector or, if they are crops, list them in labels.csv with their path and label."
        )
    if not found:
        for table in sorted(set(_tables_in(path)) - {x.file for x in layout.lists}):
            _log.warning(
                "Going by the folders' names. For the labels in %s, give it as --data.", table
            )
        return _divided(class_folders.read(path), None, layout.lists)
    # Lists may set a part of the training folder aside, for a split that has no folder.
    lists = [x for x in layout.lists if x.split == "train" or x.split not in found]
    if "train" in found and lists:
        return {**found, **_divided(found["train"](), "train", lists)}
    return found


def _divided(whole: Listing, split: str | None, lists: Sequence[SplitList]) -> Splits:
    """Splits one folder's examples by split lists or by their file names."""
    names = [x.name for x in whole.examples]
    parts = division.divide(names, [split] * len(names), lists) or {UNDIVIDED: []}
    return division.lazy_splits(parts, whole.examples, Listing)


def _has_tables(root: Path) -> bool:
    """Whether tables give the labels of some split."""
    folders = _by_split(files.subfolders(root)).values()
    return any(map(_split_of, _tables_in(root))) or any(map(labels_in, folders))


def _tables_in(folder: Path) -> list[Path]:
    found = (x for x in files.entries(folder) if x.suffix.lower() in boxes.table.SUFFIXES)
    return [x for x in found if not x.name.startswith(workbooks.LOCK_PREFIX)]


def labels_in(folder: Path) -> Path | None:
    """Only a table of this name is trusted: any other could be a model's predictions."""
    found = [table for table in _tables_in(folder) if table.stem.lower() == "labels"]
    if len(found) > 1:
        raise TsrError(f"{found[0]} and {found[1]} both hold labels; give one of them as --data.")
    return next(iter(found), None)


def _split_of(path: Path) -> str | None:
    """The split of `train_img`, `train_labels.csv`, or a `seg_train` with class folders."""
    if not path.is_dir():
        return plain_split(path.stem)
    return (split_in if files.subfolders(path) else plain_split)(path.name)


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
    if len(names) == 1 and not plain_split(names[0]):
        folders = {}
    divided = any(files.subfolders(folder) or labels_in(folder) for folder in folders.values())
    if not (split_tables or divided or folders.keys() - {"train"}):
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
