"""Lists images that have no labels. A name may give a track, and never gives a class."""

import logging
import re
from pathlib import Path

from tsr_jax.data import files, tables
from tsr_jax.data.listing import Example, Listing, split_name
from tsr_jax.data.readers import class_folders, label_table
from tsr_jax.errors import TsrError

_log = logging.getLogger(__name__)


def read(path: Path) -> Listing:
    """Reads every image under a folder, or those of a table with `path` and perhaps `track`."""
    if path.is_dir():
        found = [(image, "") for image in files.images_at(_training_part(path))]
    elif path.suffix.lower() in tables.TABLE_SUFFIXES:
        found = label_table.paths_and_tracks(path)
    else:
        raise TsrError(f"{path}: not a folder or a CSV table; give a folder of crops.")
    return Listing([Example(str(image), "", _track(image, typed)) for image, typed in found])


def _track(image: Path, typed: str) -> str:
    """Numbers may restart in each folder. A folder alone is no track, since it could be a class."""
    name = typed or class_folders.track_in_name(image)
    return f"{image.parent}/{name}" if name else ""


def _training_part(root: Path) -> Path:
    """Keeps a data set's test images out of what a model learns from."""
    by_split: dict[str, list[Path]] = {}
    for folder in files.subfolders(root):
        for name in filter(None, map(split_name, re.split(r"[\W_]+", folder.name))):
            by_split.setdefault(name, []).append(folder)
    if len(by_split) < 2 or len(by_split.get("train", ())) != 1:
        return root
    _log.info("%s is divided into splits, so only %s is read.", root, by_split["train"][0].name)
    return by_split["train"][0]
