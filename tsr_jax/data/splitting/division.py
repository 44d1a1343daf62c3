"""Assigns images to splits by their folders, labels, names and lists, and refuses conflicts."""

import collections
import functools
import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from tsr_jax.data import files
from tsr_jax.data.listing import UNDIVIDED
from tsr_jax.data.splitting.split_lists import SplitList
from tsr_jax.data.splitting.split_names import split_in
from tsr_jax.errors import TsrError

Item = TypeVar("Item")
Split = TypeVar("Split")
_log = logging.getLogger(__name__)


def divide(
    images: Sequence[str], given: Sequence[str | None], lists: Sequence[SplitList]
) -> dict[str, list[int]]:
    """The indices of each split's images.

    Args:
        images: Their paths.
        given: The split that each one's folder or labels give it, if any.
        lists: These override `given`, but may not put a test image into training.
    """
    in_lists = _listed(images, given, lists) if lists else {}
    if not (in_lists or any(given)):
        given = _by_file_names(images)
    if not in_lists and any(given) and not all(given):
        raise TsrError(
            f"{images[given.index(None)]} is in no train, validation or test split, but "
            f"{next(x for x, y in zip(images, given, strict=True) if y)} is; move it into one, or "
            "give one of those folders."
        )
    for index, file in in_lists.get("train", {}).items():
        if index in in_lists.get("test", ()) or given[index] == "test":
            other = in_lists.get("test", {}).get(index, "its folder or its labels")
            raise TsrError(
                f"{images[index]} is a training image by {file}, and a test image by {other}; "
                "keep it in one."
            )
    parts, left_out = collections.defaultdict(list), []
    for index, own in enumerate(given):
        own = own or ("train" if in_lists else UNDIVIDED)
        names = [name for name, members in in_lists.items() if index in members]
        for name in names or [own] * (own not in in_lists):
            parts[name].append(index)
        if not names and own in in_lists:
            left_out.append(images[index])
    if left_out:
        _log.warning("Left out as in no list: %d images, such as %s.", len(left_out), left_out[0])
    return dict(parts)


def lazy_splits(
    parts: Mapping[str, Sequence[int]], items: Sequence[Item], read: Callable[[list[Item]], Split]
) -> dict[str, Callable[[], Split]]:
    """For each split of `divide`, a function that reads its items when it is called."""
    return {name: functools.partial(read, [items[x] for x in part]) for name, part in parts.items()}


def _by_file_names(images: Sequence[str]) -> list[str | None]:
    """Splits names like `train_001.jpg` and `test_001.jpg`. One stray `test.jpg` does not count."""
    stems = [re.sub(r"\d+", "0", os.path.splitext(os.path.basename(x))[0]) for x in images]
    hinted = (x for x in set(stems) if re.search("train|val|test", x, re.IGNORECASE))
    splits = {stem: split_in(stem) for stem in hinted if "0" in stem}
    has_several = len(set(splits.values()) - {None}) > 1
    return [splits.get(x) if has_several else None for x in stems]


def _listed(
    images: Sequence[str], given: Sequence[str | None], lists: Sequence[SplitList]
) -> dict[str, dict[int, str]]:
    """For each split, the indices of its images, each with the file that lists it."""
    lookup = _Index(images)
    found: dict[str, dict[int, str]] = collections.defaultdict(dict)
    unmatched = []
    for each in sorted(lists, key=lambda x: x.has_validation_too):
        matches = [lookup.indices(row, str(each.file)) for row in each.rows]
        # Names may restart in the folder of each split.
        matches = [[x for x in xs if given[x] == each.split] or xs for xs in matches]
        taken = found.get("validation", {}) if each.has_validation_too else {}
        if not (each.split and any(matches)):
            unmatched.append(each)
            continue
        if absent := [row for row, indices in zip(each.rows, matches, strict=True) if not indices]:
            _log.warning(
                "%s: %d images, such as %s, are not here.", each.file, len(absent), absent[0]
            )
        found[each.split] |= {x: str(each.file) for xs in matches for x in xs if x not in taken}
    for each in unmatched:
        # If other lists divide the images, this one may be of images that were never unpacked.
        if not (any(given) or (each.split and "train" in found)):
            raise TsrError(
                f"{each.file} seems to divide the images into splits, but names none of them; "
                "list their paths in train.txt and test.txt instead, or move it away."
            )
    return found


class _Index:
    """Finds images by the ends of their paths, with or without a suffix."""

    def __init__(self, images: Sequence[str]) -> None:
        self._parts = [_parts(os.path.splitext(os.path.abspath(x))[0]) for x in images]
        self._folders = {parts[-2] for parts in self._parts}
        self._by_end = collections.defaultdict(list)
        for index, parts in enumerate(self._parts):
            for length in (1, 2, 3):
                self._by_end[parts[-length:]].append(index)

    def indices(self, row: str, file: str) -> list[int]:
        """The images that a row names. Of several, the best match, then the nearest to `file`."""
        without_class = re.sub(r"[\s,;]+[-\w]+$", "", row)
        for typed in (row.strip('"'), without_class.strip('"')):
            stem, suffix = os.path.splitext(typed)
            has_suffix = suffix.lower() in (*files.IMAGE_SUFFIXES, ".xml", ".json", ".txt")
            parts = _parts(stem if has_suffix else typed)
            # If the row's folder is here, no other folder's image will do.
            lengths = (3, 2) if self._folders.intersection(parts[-2:-1]) else (3, 2, 1)
            if found := next(filter(None, (self._by_end.get(parts[-x:]) for x in lengths)), None):
                return found if len(found) == 1 else self._nearest(found, parts, file)
        return []

    def _nearest(self, found: list[int], typed: tuple[str, ...], file: str) -> list[int]:
        home = _parts(os.path.abspath(file))

        def shared(index: int) -> list[int]:
            parts = self._parts[index]
            pairs = [parts[::-1], typed[::-1]], [parts, home]
            return [len(os.path.commonprefix(x)) for x in pairs]  # noqa: RUF071 (not strings)

        best = max(map(shared, found))
        return [x for x in found if shared(x) == best]


def _parts(path: str) -> tuple[str, ...]:
    return tuple(files.fold(path).replace("\\", "/").split("/"))
