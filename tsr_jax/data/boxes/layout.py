"""The files of a data set, for the readers to look through."""

import collections
import functools
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tsr_jax import storage
from tsr_jax.data import files
from tsr_jax.data.listing import UNDIVIDED, split_name
from tsr_jax.errors import TsrError

_MOST_DEPTH = 5


class Layout:
    """A folder, or one label file with the folder that it lies in."""

    def __init__(self, given: Path) -> None:
        self.file = None if given.is_dir() else given
        self.root = given.parent if self.file else given

    @functools.cached_property
    def _by_suffix(self) -> dict[str, list[Path]]:
        """Passes quickly over images, since every data set is asked whether it has boxes."""
        found = collections.defaultdict(list)
        for folder, inner, names in os.walk(self.root, followlinks=True):
            is_deep = len(Path(folder).parts) - len(self.root.parts) >= _MOST_DEPTH
            inner[:] = [] if is_deep else sorted(filter(files.is_visible, inner))
            for name in sorted(filter(files.is_visible, names)):
                if (suffix := os.path.splitext(name)[1].lower()) not in files.IMAGE_SUFFIXES:
                    found[suffix].append(Path(folder, name))
        return found

    @functools.cached_property
    def images(self) -> list[Path]:
        return list(files.find_images(self.root))

    def ending(self, *suffixes: str) -> list[Path]:
        """The label files with such a suffix. If the user named a file, only that one counts."""
        if self.file:
            return [self.file] if self.file.suffix.lower() in suffixes else []
        return [path for suffix in suffixes for path in self._by_suffix[suffix]]

    def split_of(self, path: Path) -> str:
        """The split that a folder's name gives, as in `valid` or `train2017`."""
        words = re.findall(r"[^\W\d_]+", str(path.relative_to(self.root)))
        words = ["train" if files.fold(word) == "trainval" else word for word in words]
        return next(filter(None, map(split_name, reversed(words))), UNDIVIDED)

    def by_split(self, paths: Iterable[Path]) -> dict[str, list[Path]]:
        """Groups files by their folders' names."""
        groups = collections.defaultdict(list)
        for path in paths:
            groups[self.split_of(path.parent)].append(path)
        if len(groups) > 1 and UNDIVIDED in groups:
            raise TsrError(
                f"{groups[UNDIVIDED][0]} is in no train, validation or test folder, but other "
                "files are; move it into one, or give one of those folders."
            )
        return groups


def mentions(path: Path, *keys: str) -> bool:
    """Whether a JSON file has these keys somewhere, found without parsing it."""
    storage.check_size(path, 1024, "a label file")
    content = files.start_of(path, path.stat().st_size)
    return all(f'"{key}"'.encode() in content for key in keys)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise TsrError(f"{path} is not whole JSON ({error}); export it again.") from error
    except RecursionError as error:
        raise TsrError(f"{path} is nested hundreds of levels deep; export it again.") from error
