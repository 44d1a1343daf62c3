"""Finds the image that a label file belongs to, among all that have the same stem."""

import collections
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from tsr_jax.data import files
from tsr_jax.data.splitting import split_names
from tsr_jax.errors import TsrError

_DERIVED_WORDS = frozenset(
    """visualization visualizations visualisation visualisations visualized visualised visual
    viz vis preview previews overlay overlays drawn painted debug thumb thumbs thumbnail thumbnails
    mask masks segmentation segmentations panoptic semantic depth predictions""".split()
)


class AmbiguousImageError(TsrError):
    """Two images match a label file equally well."""


class _FolderHints(NamedTuple):
    """What the parts of a folder's path say about its content.

    Attributes:
        own: The names that tell it from others of its kind, such as `monday`.
        derived: The words that mark images derived from the scenes, such as `masks`.
        kind: 1 if it is named for images, -1 if for labels, and otherwise 0.
    """

    own: frozenset[str]
    derived: frozenset[str]
    split: str | None
    kind: int

    @classmethod
    def of(cls, names: Sequence[str]) -> "_FolderHints":
        named = [x for name in names for x in split_names.words(name)]
        of_images, of_labels = split_names.IMAGE_WORDS, split_names.LABEL_WORDS
        kinds = [(x in of_images) - (x in of_labels) for x in named]
        return cls(
            frozenset(map(files.fold, names)) - of_images - of_labels - {".", ".."},
            _DERIVED_WORDS.intersection(named),
            split_names.innermost_split(names),
            next(filter(None, reversed(kinds)), 0),
        )


class ImageFinder:
    """Searches a data set's images. They are listed only if a label's own path does not resolve."""

    def __init__(self, root: Path, listed: Callable[[], Sequence[Path]]) -> None:
        self._root, self._listed, self._finder = root, listed, files.PathFinder()
        self._folder = functools.cache(
            lambda path: _FolderHints.of(Path(os.path.relpath(path, root)).parts)
        )

    def resolve(self, file: Path, typed: str) -> Path:
        """Resolves an image path found in `file`. If none matches, gives the path as written."""
        path = PureWindowsPath(typed)
        found = self._finder.find(file.parent, typed)
        if found and (len(path.parts) > 1 or self._folder(file.parent).kind >= 0):
            return found
        # Label Studio puts a hash before the name.
        stems = [path.stem, *[path.stem[9:]] * (path.stem[8:9] == "-")]
        hints = (*path.parts[:-1], file.stem)
        chosen = (self.find(file, x, hints, path.suffix) for x in stems)
        return next(filter(None, chosen), None) or file.parent / typed

    def find(
        self, file: Path, stem: str, hints: Sequence[str] = (), suffix: str = ""
    ) -> Path | None:
        """The best image with this stem for a label file. `hints` are likely folder names."""
        label, hinted = self._folder(file.parent), _FolderHints.of(hints)
        own, split = label.own | hinted.own, label.split or hinted.split
        by_key, by_name = self._index
        # Where labels and images share a folder's name, no other folder's image will do.
        key = min(own & by_name.keys(), key=lambda x: (by_name[x], x), default="")
        splits = (split, None) if split and f"/{split}" in by_name else None
        ranks = {}
        for image in by_key.get((key, files.fold(stem)), ()):
            folder = self._folder(image.parent)
            is_in_split = not splits or folder.split in splits
            if is_in_split and folder.derived <= label.derived | hinted.derived:
                ranks[image] = (
                    len(folder.own & own),
                    folder.split == split,
                    folder.kind,
                    -len(folder.own - own),
                    image.suffix.lower() == suffix.lower(),
                    image.parent == file.parent,
                )
        top = max(ranks.values(), default=None)
        best = [image for image, rank in ranks.items() if rank == top]
        if other := next((x for x in best[1:] if x.read_bytes() != best[0].read_bytes()), None):
            raise AmbiguousImageError(
                f"{file} could be for {best[0]} or for {other}; keep the scenes in a folder named "
                "images, and other pictures outside it."
            )
        return next(iter(best), None)

    def is_derived(self, image: Path, file: Path) -> bool:
        """Whether the image is a preview or a mask, by a word that the label's folder lacks."""
        in_name = _DERIVED_WORDS.intersection(split_names.words(image.stem)[-1:])
        return not self._folder(image.parent).derived | in_name <= self._folder(file.parent).derived

    @functools.cached_property
    def _index(self) -> tuple[dict[tuple[str, str], list[Path]], collections.Counter[str]]:
        """The images by (folder name, stem), and the image count of each folder name and split."""
        by_key, by_name = collections.defaultdict(list), collections.Counter[str]()
        for image in self._listed() or self._beside():
            folder = self._folder(image.parent)
            by_name.update([*folder.own, f"/{folder.split}"] if not folder.derived else ())
            for name in ("", *folder.own):
                by_key[name, files.fold(image.stem)].append(image)
        return by_key, by_name

    def _beside(self) -> list[Path]:
        """The images in the parent and sibling folders, for when the root holds only labels."""
        above = files.entries(self._root / "..")
        folders = [x for x in above if x.is_dir() and split_names.is_plain(x.name)]
        return [*filter(files.is_image, above), *(x for y in folders for x in files.find_images(y))]
