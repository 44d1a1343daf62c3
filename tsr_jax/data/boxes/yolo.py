"""Reads YOLO's labels: a text file for each image, with a row of shares for each box."""

import functools
import logging
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from tsr_jax.data import files, tables
from tsr_jax.data.boxes.layout import Layout
from tsr_jax.data.boxes.scenes import (
    SHARES,
    Annotated,
    Annotations,
    Mark,
    Splits,
    warn_of_missing_labels,
)
from tsr_jax.data.listing import split_name
from tsr_jax.errors import TsrError

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
# A box may cross the edge a little. Further out, its numbers are pixels.
_MOST_SHARE = 1.5
_ROW = re.compile(r"\s*[\d.]+([\s,;]+[-+\d.e]+){4}")
Names = dict[int, str] | None
_log = logging.getLogger(__name__)


def recognises(layout: Layout) -> bool:
    if _descriptions(layout):
        return True
    texts = [] if layout.file else layout.ending(".txt")
    stems = {files.fold(image.stem) for image in layout.images} if texts else set()
    return any(_ROW.match(tables.read_text(x)) for x in texts if files.fold(x.stem) in stems)


def splits(layout: Layout) -> Splits:
    parts: dict[str, list[Path]] = {}
    if found := _descriptions(layout):
        if len(found) > 1:
            raise TsrError(f"{found[0]} and {found[1]} both name classes; give one as --data.")
        description = _load(found[0])
        names = _names(found[0], description.get("names"))
        for key, value in description.items():
            if (name := split_name(key)) and (images := _images(found[0], description, value)):
                parts[name] = images
            elif name and value:
                _log.warning("%s: the %s images, %s, are not found.", found[0], key, value)
    else:
        lists = layout.ending(".txt", ".names", ".labels")
        listed = next((x for x in lists if files.fold(x.name) in _NAME_LISTS), None)
        names = dict(enumerate(tables.read_text(listed).strip().splitlines())) if listed else None
    parts = parts or layout.by_split(layout.images)
    if not parts:
        raise TsrError(f"{layout.root} holds no images; put them in a folder named images.")
    return {name: functools.partial(_read, images, names) for name, images in parts.items()}


def _descriptions(layout: Layout) -> list[Path]:
    found = layout.ending(".yaml", ".yml")
    return [x for x in found if re.search(r"""(?m)^["']?names["']?\s*:""", tables.read_text(x))]


def _load(path: Path) -> dict[str, Any]:
    try:
        # This loader leaves all as text: a class may be named `no` or `030`.
        return dict(yaml.load(tables.read_text(path), yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise TsrError(f"{path} is not YAML ({' '.join(str(error).split())}).") from error


def _names(path: Path, given: Any) -> Names:
    pairs = list(given.items() if isinstance(given, dict) else enumerate(given))
    if isinstance(given, str) or not all(str(x).isdecimal() and type(y) is str for x, y in pairs):
        raise TsrError(f"{path}: names must be a list, such as [stop, give_way].")
    return {int(number): name for number, name in pairs}


def _images(path: Path, description: dict[str, Any], value: Any) -> list[Path]:
    """A split is folders or lists of images. Their paths are often those of another machine."""
    finder, found = files.PathFinder(), list[Path]()
    bases = (path.parent, path.parent / str(description.get("path", "")))

    def near(typed: str) -> Path | None:
        parts = [x for x in PureWindowsPath(typed.strip()).parts if x != ".."]
        inside = ("/".join(parts[start:]) for start in range(max(1, len(parts) - 1)))
        ways = [(base, x) for x in inside for base in bases] + [(x, typed) for x in bases]
        return next(filter(None, (finder.find(*way) for way in ways)), None)

    for typed in filter(None, value if isinstance(value, list) else [value]):
        place = near(str(typed))
        if place and place.is_dir():
            found += files.find_images(place)
        elif place:
            rows = filter(str.strip, tables.read_text(place).splitlines())
            found += [near(row) or place.parent / row.strip() for row in rows]
    return list(dict.fromkeys(found))


def _read(images: Sequence[Path], names: Names) -> Annotations:
    finder = files.PathFinder()
    labels = [_label_file(image, finder) for image in images]
    if not any(labels):
        raise TsrError(
            f"{images[0].parent}: no image has a label file; put NAME.txt beside each, or in a "
            "folder named labels beside the one named images."
        )
    if missing := [image for image, file in zip(images, labels, strict=True) if not file]:
        warn_of_missing_labels(missing)
    scenes = [
        Annotated(image, _marks(file, names) if file else [], SHARES)
        for image, file in zip(images, labels, strict=True)
    ]
    return Annotations(scenes, [name.strip() for name in (names or {}).values()])


def _label_file(image: Path, finder: files.PathFinder) -> Path | None:
    name = f"{image.stem}.txt"
    ways = [(image.parent, name), (image.parent, f"labels/{name}")]
    for folder in image.absolute().parents:
        if files.fold(folder.name) == "images":
            inner = image.absolute().parent.relative_to(folder)
            ways.insert(0, (folder.parent, f"labels/{inner}/{name}"))
            break
    return next(filter(None, (finder.find(*way) for way in ways)), None)


def _marks(file: Path, names: Names) -> list[Mark]:
    rows = enumerate(tables.read_text(file).splitlines(), 1)
    return [
        _mark(row, f"{file}, line {line}", names)
        for line, row in rows
        if row.strip(" \t,;") and not row.lstrip().startswith("#")
    ]


def _mark(row: str, origin: str, names: Names) -> Mark:
    """Takes `class x y width height` or `class x1 y1 x2 y2 x3 y3 ...`, and then any confidence."""
    words = re.split(r",?[\s;]+", row.strip(" \t,;"))
    try:
        label, *values = map(float, words[0].split(",") if len(words) == 1 else _dotted(words))
    except ValueError:
        values = []
    if len(values) < 4:
        raise TsrError(f"{origin}: not a class id and four numbers, as in `0 0.5 0.5 0.1 0.2`.")
    values = values[: len(values) // 2 * 2]
    if max(map(abs, values)) > _MOST_SHARE:
        raise TsrError(f"{origin}: these look like pixels; divide by the image's width and height.")
    if not (label.is_integer() and (label >= 0 if names is None else int(label) in names)):
        known = f"from 0 to {max(names)}" if names else "a whole number"
        raise TsrError(f"{origin}: there is no class {label:g}; the id must be {known}.")
    xs, ys = values[::2], values[1::2]
    box = (min(xs), min(ys), max(xs), max(ys))
    if len(values) == 4:
        x, y, width, height = values
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return Mark(names[int(label)].strip() if names else str(int(label)), box, origin)


def _dotted(words: Sequence[str]) -> list[str]:
    return [word.replace(",", ".") for word in words]
