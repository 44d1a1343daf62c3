"""Builds a detection data set's splits, from a label file per image, per split, or for all."""

import functools
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.boxes.image_finder import AmbiguousImageError
from tsr_jax.data.boxes.scenes import AnnotatedImage, Annotations, Splits
from tsr_jax.data.listing import UNDIVIDED
from tsr_jax.data.splitting import division
from tsr_jax.errors import TsrError

# Reads a label file that covers many images.
ReadFile = Callable[[FileIndex, Path], Annotations]
# Reads one image's label file, and gives the image as that file names it.
ReadOne = Callable[[Path], AnnotatedImage]
_log = logging.getLogger(__name__)


def from_annotations(
    layout: FileIndex, annotations: Annotations, elsewhere: Collection[str] = ()
) -> Splits:
    """Splits annotations that are read already. Those named in `elsewhere` have their own files."""
    images = [x.image for x in annotations.images]
    parts = divide(layout, images, [x.split for x in annotations.images], elsewhere)
    if layout.file and len(parts) == 1:
        parts = {UNDIVIDED: next(iter(parts.values()))}
    read = functools.partial(Annotations, classes=annotations.classes)
    return division.lazy_splits(parts or {UNDIVIDED: []}, annotations.images, read)


def from_files(layout: FileIndex, paths: Sequence[Path], read: ReadFile) -> Splits:
    """For formats with a file for each split, or for all. The test split's is read on demand."""
    found: dict[str, Path] = {}
    for path in paths:
        name = UNDIVIDED if layout.file else layout.split_of(path.with_suffix("")) or UNDIVIDED
        if found.setdefault(name, path) != path or (UNDIVIDED in found and len(found) > 1):
            other = found[name] if found[name] != path else next(iter(found.values()))
            raise TsrError(
                f"{other} and {path} are not two splits; put train, validation or test in their "
                "names, or give one of them as --data."
            )
    if UNDIVIDED in found:
        return from_annotations(layout, read(layout, found[UNDIVIDED]))
    splits = {name: functools.partial(read, layout, path) for name, path in found.items()}
    if "train" not in found:
        return splits
    # Lists or fields may divide the training file further.
    whole = read(layout, found["train"])
    scenes = [x._replace(split=x.split or "train") for x in whole.images]
    parts = dict(from_annotations(layout, whole._replace(images=scenes), found.keys() - {"train"}))
    for name in parts.keys() & splits.keys() - {"train"}:
        count = len(parts.pop(name)().images)
        _log.warning(
            "Left out: %d images of %s that are marked as %s.", count, found["train"], name
        )
    return {**splits, **parts}


def from_sidecars(layout: FileIndex, paths: Sequence[Path], read: ReadOne) -> Splits:
    """For formats with a file for each image. Labelling tools write none for one without a box."""
    labels = labels_by_image({path: _image_of(layout, path, read) for path in paths})
    folders = {image.parent: file for image, file in labels.items()}
    named = {image.with_suffix("") for image in labels}
    bare = [
        x
        for x in sorted(layout.images, key=lambda x: files.fold(x.stem))  # Fingerprints need it.
        if x.parent in folders
        and x.with_suffix("") not in named
        and not layout.finder.is_derived(x, folders[x.parent])
    ]

    def read_part(images: Sequence[Path]) -> Annotations:
        warn_of_missing_labels([x for x in images if x not in labels])
        scenes = (read(labels[x]) if x in labels else AnnotatedImage(x, []) for x in images)
        return Annotations([x._replace(image=y) for x, y in zip(scenes, images, strict=True)])

    images = [*labels, *bare]
    given = [layout.split_of(file.parent) for file in labels.values()]
    if any(given) and not all(layout.split_of(x.parent) for x in bare):
        _log.warning(
            "Left out: %d images without labels or a split, such as %s.", len(bare), bare[0]
        )
        images, bare = list(labels), []
    parts = divide(layout, images, given + [None] * len(bare))
    return division.lazy_splits(parts, images, read_part)


def warn_of_missing_labels(bare: Sequence[Path]) -> None:
    if bare:
        message = "Taken to show no sign: %d images without labels, such as %s."
        _log.warning(message, len(bare), bare[0])


def labels_by_image(images: Mapping[Path, Path]) -> dict[Path, Path]:
    """Inverts label file -> image, and refuses two different label files for one image."""
    labels: dict[Path, Path] = {}
    for file, image in images.items():
        other = labels.setdefault(image, file)
        if other != file and other.read_bytes() != file.read_bytes():
            raise TsrError(f"{other} and {file} are both for {image}; keep one.")
    return labels


def divide(
    layout: FileIndex,
    images: Sequence[Path],
    labelled_as: Sequence[str | None],
    elsewhere: Collection[str] = (),
) -> dict[str, list[int]]:
    """Each split's image indices. A split given in the labels overrides the image's folder."""
    split_of = functools.cache(layout.split_of)
    given = []
    for image, said in zip(images, labelled_as, strict=True):
        if (own := split_of(image.parent)) == "test" and said == "train":
            raise TsrError(
                f"{image} is in a test folder, but has training labels; move one of them."
            )
        given.append(said or own)
    return division.divide(
        list(map(str, images)), given, [x for x in layout.lists if x.split not in elsewhere]
    )


def _image_of(layout: FileIndex, path: Path, read: ReadOne) -> Path:
    """A label file's image: by its own stem, or else by the name inside, which may be stale."""
    stem = Path(path.stem).stem if files.is_image(path.stem) else path.stem
    try:
        if found := layout.finder.find(path, stem):
            return found
        inside = read(path).image
        stem = inside.stem
    except AmbiguousImageError:
        inside = read(path).image
    found = layout.finder.find(path, stem, inside.parts[:-1], inside.suffix)
    return found or path.with_name(inside.name or f"{path.stem}.jpg")
