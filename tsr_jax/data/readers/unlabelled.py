"""Lists images that have no labels. A name may give a track, and never gives a class."""

import contextlib
import logging
import os
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.edits import crop_decisions
from tsr_jax.data.listing import Example, Listing
from tsr_jax.data.readers import class_folders, label_table, plain
from tsr_jax.data.readers.label_table import LabelRow
from tsr_jax.data.splitting import division
from tsr_jax.data.splitting.split_names import innermost_split, split_in
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError

_log = logging.getLogger(__name__)


def read(path: Path, *reviewed: Path) -> Listing:
    """Reads the images under a folder, or those of a table with `path` and perhaps `track`.

    Of a data set with splits it reads only the training split, so that no test image leaks in.
    Crops that were rejected in the workbench, there or in the `reviewed` places, are left out.
    """
    if path.is_dir():
        found = _in_folder(path)
    elif path.suffix.lower() in tables.TABLE_SUFFIXES:
        found = label_table.entries(path)
    else:
        raise TsrError(f"{path}: not a folder or a table; give a folder of crops.")
    kept = _in_training_folders([x for x in found if not x.split or split_in(x.split) == "train"])
    if not kept:
        raise TsrError(f"{path} lists no images to learn from.")
    if len(kept) < len(found):
        _log.info("%s: %d images are outside its training split.", path, len(found) - len(kept))
    if rejected := set().union(*map(crop_decisions.rejected, (path, *reviewed))):
        count, kept = len(kept), [x for x in kept if os.path.realpath(x.path) not in rejected]
        if not kept:
            raise TsrError(f"Every crop of {path} was rejected in the workbench; give others.")
        _log.info("%s: %d crops were rejected in the workbench.", path, count - len(kept))
    return Listing([Example(str(x.path), "", x.track or _track_in_name(x.path)) for x in kept])


def _in_folder(folder: Path) -> list[LabelRow]:
    split_of = {}
    if table := plain.labels_in(folder):
        with contextlib.suppress(tables.NoHeaderError):
            split_of = {os.path.abspath(x.path): x.split for x in label_table.entries(table)}
    images = list(files.images_at(folder))
    if lists := [x for x in FileIndex(folder).lists if x.file != table]:
        paths = list(map(os.path.abspath, images))
        given = [innermost_split(x.parent.relative_to(folder).parts) for x in images]
        parts = division.divide(paths, given, lists)
        if "train" in parts:
            split_of |= dict.fromkeys(set(paths) - {paths[x] for x in parts["train"]}, "test")
    return [LabelRow(x, "", split_of.get(os.path.abspath(x), "")) for x in images]


def _in_training_folders(entries: list[LabelRow]) -> list[LabelRow]:
    """Drops validation and test folders, such as `Final_Test`, below the images' common root."""
    folders = {entry.path.parent: os.path.abspath(entry.path.parent) for entry in entries}
    top = os.path.commonpath(list(folders.values())) if folders else ""
    splits = {
        folder: innermost_split(full[len(top) :].split(os.sep)) for folder, full in folders.items()
    }
    found = set(splits.values())
    if "train" in found and found & {"validation", "test"}:
        return [entry for entry in entries if splits[entry.path.parent] == "train"]
    return entries


def _track_in_name(image: Path) -> str:
    """Numbers may restart in each folder. A folder alone is no track, since it could be a class."""
    name = class_folders.track_in_name(image.name)
    return f"{image.parent}/{name}" if name else ""
