"""Recognises GTSRB, BTSC and TSRD, and names their classes by meaning.

Other data sets borrow these layouts with class ids of their own. So a layout alone is not enough:
the publisher's folder names, file names or full set of classes must be there too.
"""

import functools
import itertools
import logging
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tsr_jax.data import class_names, files
from tsr_jax.data.listing import UNDIVIDED, Example, Listing, Splits, split_name
from tsr_jax.data.readers import class_folders, label_table
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError

_log = logging.getLogger(__name__)
_GTSRB_TEST_LABELS = "GT-final_test.csv"
_KAGGLE_IMAGE = re.compile(r"000\d\d_\d{5}_\d{5}")
_TSRD_IMAGE = re.compile(r"(0[0-5]\d)(_1)?_\d{4}(_1)?(_j)?")


class _Part(NamedTuple):
    """One split of a benchmark, with the paths by which a user may point at it alone."""

    split: str
    paths: Sequence[Path | None]
    read: Callable[[], Listing]


def splits(path: Path) -> Splits:
    """The splits of the benchmark at `path`, or the one split that `path` is, or nothing."""
    if path.is_dir():
        inner = _find(path, "GTSRB")
        if parts := _parts(path) or (inner and inner.is_dir() and _parts(inner)):
            return {part.split: part.read for part in parts}
    absolute = Path(os.path.abspath(path))
    for root in absolute.parents[:3]:
        for part in _parts(root) if os.access(root, os.R_OK) else []:
            if absolute in part.paths:
                return {part.split: part.read, UNDIVIDED: part.read}
    if path.is_dir() and _is_tsrd(path):
        return {UNDIVIDED: functools.partial(_read_tsrd, path)}
    return {}


def _parts(root: Path) -> list[_Part]:
    return _official_gtsrb(root) or _kaggle_gtsrb(root) or _btsc(root) or _tsrd(root)


def _find(folder: Path, relative: str) -> Path | None:
    return files.PathFinder().find(folder, relative)


def _subfolder(root: Path, relative: str) -> Path | None:
    path = _find(root, relative)
    return path if path and path.is_dir() else None


def _has_classes(folder: Path, names: Sequence[str]) -> bool:
    ids = [f"{index:05d}" for index in range(len(names))]
    found = [entry.name for entry in files.subfolders(folder)]
    return found == ids and _find(folder, "00000/GT-00000.csv") is not None


def _named(listing: Listing, names: Sequence[str], *, tracks_withheld: bool = False) -> Listing:
    _log.info("Reading a benchmark's layout, so class 0 is %s, and so on.", names[0])
    by_id = {str(index): name for index, name in enumerate(names)}
    examples = []
    for example in listing.examples:
        name = by_id.get(class_names.class_key(example.label))
        if name is None:
            raise TsrError(
                f"{example.name}: class {example.label} is not one of the benchmark's ids, 0 to "
                f"{len(names) - 1}; keep data with other classes in class folders of its own."
            )
        examples.append(example._replace(label=name))
    return Listing(examples, tracks_withheld)


def _read_folders(folder: Path, names: Sequence[str]) -> Listing:
    return _named(class_folders.read(folder), names)


def _official_gtsrb(root: Path) -> list[_Part]:
    parts = []
    train = _subfolder(root, "Final_Training/Images")
    smaller = _subfolder(root, "Training")  # The 26,640 images of the first competition.
    if not train and smaller and _has_classes(smaller, class_names.GTSRB):
        train = smaller
    if train:
        read = functools.partial(_read_folders, train, class_names.GTSRB)
        parts.append(_Part("train", (train, train.parent), read))
    if test := _subfolder(root, "Final_Test/Images"):
        places = (test, test.parent, root, root / "..")
        labels = next(filter(None, (_find(place, _GTSRB_TEST_LABELS) for place in places)), None)
        read = functools.partial(_read_official_test, test, labels)
        parts.append(_Part("test", (test, test.parent, labels), read))
    return parts


def _read_official_test(images: Path, labels: Path | None) -> Listing:
    if labels is None:
        raise TsrError(
            f"{images}: the test labels are missing; unpack {_GTSRB_TEST_LABELS} from "
            "GTSRB_Final_Test_GT.zip into this folder. GT-final_test.test.csv has no labels."
        )
    # By stem, since the table says .ppm whatever the images were converted to.
    by_stem = {image.stem: image for image in files.find_images(images)}
    columns = {"Filename": ("filename",), "ClassId": ("classid",)}
    examples = []
    for _, cells in tables.read_table(labels, columns, required=columns):
        listed = images / cells["Filename"]
        examples.append(Example(str(by_stem.get(listed.stem, listed)), cells["ClassId"]))
    return _named(Listing(examples), class_names.GTSRB, tracks_withheld=True)


def _kaggle_gtsrb(root: Path) -> list[_Part]:
    train = _subfolder(root, "Train")
    first = next(files.find_images(train), None) if train else None
    if not (train and first and _KAGGLE_IMAGE.fullmatch(first.stem) and _find(root, "Train.csv")):
        return []
    read = functools.partial(_read_kaggle, root, "Train")
    parts = [_Part("train", (train, _find(root, "Train.csv")), read)]
    if test := _subfolder(root, "Test"):
        read = functools.partial(_read_kaggle, root, "Test")
        parts.append(_Part("test", (test, _find(root, "Test.csv")), read))
    return parts


def _read_kaggle(root: Path, split: str) -> Listing:
    table = _find(root, f"{split}.csv")
    if table is None:
        raise TsrError(f"{root}: the labels are missing; put GTSRB's {split}.csv in this folder.")
    listing = label_table.read(table, split.lower())
    return _named(listing, class_names.GTSRB, tracks_withheld=split == "Test")


def _btsc(root: Path) -> list[_Part]:
    parts = []
    for split, name in (("train", "Training"), ("test", "Testing")):
        folder = _subfolder(root, name) or _subfolder(root, f"BelgiumTSC_{name}/{name}")
        if folder and _is_btsc(folder):
            read = functools.partial(_read_folders, folder, class_names.BTSC)
            parts.append(_Part(split, (folder,), read))
    return parts


def _is_btsc(folder: Path) -> bool:
    readme = _find(folder, "Readme.txt")
    announced = readme is not None and b"BelgiumTSC" in readme.read_bytes()
    return announced or _has_classes(folder, class_names.BTSC)


def _tsrd(root: Path) -> list[_Part]:
    if _find(root, "train.csv") or _find(root, "labels.csv"):
        return []  # A user's own labels override what the file names suggest.
    return [
        _Part(split, (folder,), functools.partial(_read_tsrd, folder))
        for folder in files.subfolders(root)
        if (split := split_name(re.sub(r"(?i)^tsrd[-_ ]?", "", folder.name))) and _is_tsrd(folder)
    ]


def _is_tsrd(folder: Path) -> bool:
    entries = files.entries(folder)
    images = list(itertools.islice(filter(files.is_image, entries), 100))
    if not images or not all(_TSRD_IMAGE.fullmatch(image.stem) for image in images):
        return False
    announced = any("tsrd" in part.lower() for part in folder.resolve().parts[-2:])
    return announced or any("_1_" in entry.name for entry in entries)


def _read_tsrd(folder: Path) -> Listing:
    examples = [Example(str(image), image.name[:3]) for image in files.find_images(folder)]
    return _named(Listing(examples), class_names.TSRD)
