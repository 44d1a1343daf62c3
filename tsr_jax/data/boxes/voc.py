"""Reads Pascal VOC's labels: an XML file for each image."""

import collections
import functools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from tsr_jax import storage
from tsr_jax.data import files, tables
from tsr_jax.data.boxes.layout import Layout
from tsr_jax.data.boxes.scenes import (
    MAX_LABEL_MIB,
    Annotated,
    Annotations,
    Mark,
    Splits,
    warn_of_missing_labels,
)
from tsr_jax.data.listing import UNDIVIDED, split_name
from tsr_jax.errors import TsrError

_LISTS = ("train", "validation", "test", "trainval")
_log = logging.getLogger(__name__)


def recognises(layout: Layout) -> bool:
    return not layout.file and any(map(_is_label_file, layout.ending(".xml")))


def splits(layout: Layout) -> Splits:
    """Divides by the lists in `ImageSets/Main` or, without those, by the folders' names."""
    labels = list(filter(_is_label_file, layout.ending(".xml")))
    images = collections.defaultdict(list)
    for image in layout.images:
        images[files.fold(image.stem)].append(image)
    lists = _lists(layout)
    parts = {name: [x for x in labels if files.fold(x.stem) in lists[name]] for name in lists}
    if lists and (unlisted := set(labels).difference(*parts.values())):
        _log.warning("Left out as in no list: %d files, such as %s.", len(unlisted), min(unlisted))
    bare = images.keys() - {files.fold(x.stem) for x in labels}
    return {
        name: functools.partial(_read, layout, part, images, bare & lists.get(name, bare))
        for name, part in (parts or layout.by_split(labels)).items()
    }


def _lists(layout: Layout) -> dict[str, set[str]]:
    lists: dict[str, set[str]] = collections.defaultdict(set)
    for path in layout.ending(".txt"):
        if files.fold(path.parent.name) in ("main", "imagesets"):
            name = split_name(path.stem) or files.fold(path.stem)
            rows = tables.read_text(path).splitlines() if name in _LISTS else ()
            lists[name] |= {files.fold(PureWindowsPath(row.strip()).name) for row in rows}
    both = lists.pop("trainval", set())
    lists["train"] = lists["train"] or both - lists["validation"]
    return {name: stems for name, stems in lists.items() if stems}


def _is_label_file(path: Path) -> bool:
    start = files.start_of(path, 1000)
    return b"<annotation>" in start or b"<annotation " in start


def _read(
    layout: Layout, labels: Sequence[Path], images: Mapping[str, list[Path]], bare: set[str]
) -> Annotations:
    """Labelling tools write no file for an image without a box."""
    scenes = [_annotated(layout, path, images) for path in labels]
    labelled, folders = {x.image for x in scenes}, {x.image.parent for x in scenes}
    others = [
        Annotated(image, [])
        for stem in sorted(bare)
        for image in images[stem]
        if image not in labelled and image.parent in folders
    ]
    if others:
        warn_of_missing_labels([x.image for x in others])
    return Annotations(scenes + others)


def _annotated(layout: Layout, path: Path, images: Mapping[str, list[Path]]) -> Annotated:
    storage.check_size(path, MAX_LABEL_MIB, "an image's labels")
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
        marks = [_mark(x, f"{path}, object {n}") for n, x in enumerate(root.findall("object"), 1)]
        width, height = (_number(root.findtext(f"size/{x}") or "0") for x in ("width", "height"))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise TsrError(f"{path} is not in VOC's format ({error}); export it again.") from error
    # The name inside goes stale when both files are renamed.
    inside = PureWindowsPath(root.findtext("filename", "").strip())
    alike = images.get(files.fold(path.stem)) or images.get(files.fold(inside.stem))
    places = (layout.split_of(path.parent), UNDIVIDED)
    alike = [
        x for x in alike or () if places[0] == UNDIVIDED or layout.split_of(x.parent) in places
    ]
    missing = path.with_name(inside.name or f"{path.stem}.jpg")
    image = max(alike or [missing], key=lambda x: len(set(x.parts) & set(path.parts)))
    return Annotated(image, marks, (width, height) if min(width, height) > 0 else None)


def _mark(element: ElementTree.Element, origin: str) -> Mark:
    edges = ("xmin", "ymin", "xmax", "ymax")
    left, top, right, bottom = (_number(element.findtext(f"bndbox/{x}", "")) for x in edges)
    is_difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    # VOC counts pixels from 1, and the last belongs to the object.
    box = (left - 1, top - 1, right, bottom)
    return Mark(element.findtext("name", "").strip(), box, origin, is_difficult)


def _number(text: str) -> float:
    return float(text.replace(",", "."))
