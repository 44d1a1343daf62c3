"""Indexes the files of a data set, for the readers of every format to share."""

import collections
import functools
import os
from collections.abc import Sequence
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.boxes.image_finder import ImageFinder
from tsr_jax.data.splitting import split_lists
from tsr_jax.data.splitting.split_names import innermost_split

_MAX_DEPTH = 5
_SAMPLE = 200


class FileIndex:
    """A folder, or one label file with the folder that it lies in."""

    def __init__(self, given: Path) -> None:
        self.file = None if given.is_dir() else given
        self.root = given.parent if self.file else given

    @functools.cached_property
    def _by_suffix(self) -> dict[str, list[Path]]:
        """The files that are not images. It must be quick: every data set is checked for boxes."""
        found = collections.defaultdict(list)
        for folder, inner, names in os.walk(self.root, followlinks=True):
            is_deep = len(Path(folder).parts) - len(self.root.parts) >= _MAX_DEPTH
            inner[:] = [] if is_deep else sorted(filter(files.is_visible, inner))
            for name in sorted(filter(files.is_visible, names)):
                if (suffix := os.path.splitext(name)[1].lower()) not in files.IMAGE_SUFFIXES:
                    found[suffix].append(Path(folder, name))
        return found

    @functools.cached_property
    def images(self) -> list[Path]:
        return list(files.find_images(self.root))

    @functools.cached_property
    def stems(self) -> frozenset[str]:
        names = (name for _, name in files.walk(self.root) if files.is_image(name))
        return frozenset(files.fold(os.path.splitext(name)[0]) for name in names)

    @functools.cached_property
    def finder(self) -> ImageFinder:
        return ImageFinder(self.root, lambda: self.images)

    @functools.cached_property
    def lists(self) -> list[split_lists.SplitList]:
        """The lists of splits. Those beside a file that the user named count too."""
        if self.file:
            beside = (x for x in files.entries(self.root) if x != self.file and x.is_file())
            return split_lists.find(x for x in beside if x.suffix.lower() in (".txt", ".json"))
        paths = self.with_suffix(*split_lists.SUFFIXES)
        return split_lists.find(x for x in paths if not self.is_sidecar(x))

    def with_suffix(self, *suffixes: str) -> list[Path]:
        """The files with one of these suffixes. If the user named a file, only that one counts."""
        if self.file:
            return [self.file] if self.file.suffix.lower() in suffixes else []
        return [path for suffix in suffixes for path in self._by_suffix[suffix]]

    def is_sidecar(self, path: Path) -> bool:
        return files.fold(path.stem) in self.stems

    def split_of(self, path: Path) -> str | None:
        """The split that a part of the path names, such as `valid` or `train2017`."""
        inner = Path(os.path.relpath(path, self.root)).parts
        return innermost_split(inner[-2:] if inner[:1] == ("..",) else inner)


def sample(paths: Sequence[Path]) -> Sequence[Path]:
    """An evenly spaced sample, large enough to recognise a format by."""
    return paths[:: max(1, len(paths) // _SAMPLE)]
