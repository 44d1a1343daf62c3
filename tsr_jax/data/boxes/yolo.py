"""Reads YOLO's labels: a text file for each image, with a row of shares for each box."""

import functools
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from tsr_jax.data import files, tables
from tsr_jax.data.boxes import yolo_rows
from tsr_jax.data.boxes.layout import Layout
from tsr_jax.data.boxes.scenes import (
    SHARES,
    Annotated,
    Annotations,
    Splits,
    warn_of_missing_labels,
)
from tsr_jax.data.boxes.yolo_rows import Names
from tsr_jax.data.listing import split_name
from tsr_jax.data.yaml_files import MAX_MIB, read_yaml
from tsr_jax.errors import TsrError

_NAME_LISTS = ("classes.txt", "_darknet.labels")
_IMAGE_FOLDERS = ("images", "jpegimages")
_log = logging.getLogger(__name__)


def recognises(layout: Layout) -> bool:
    if layout.file:
        return bool(_descriptions(layout.ending(".yaml", ".yml")))
    texts = layout.ending(".txt")
    stems = {files.fold(image.stem) for image in layout.images} if texts else set()
    if any(yolo_rows.has_rows(x) for x in texts if files.fold(x.stem) in stems):
        return True
    # Class folders may have such a description too.
    return bool(_descriptions(layout.ending(".yaml", ".yml"))) and any(
        _image_folder(x) for x in layout.images[:1]
    )


def splits(layout: Layout) -> Splits:
    """Goes by the description, or else by Darknet's lists, or else by the folders' names."""
    found = _descriptions(layout.ending(".yaml", ".yml"))
    if len(found) > 1:
        raise TsrError(f"{found[0]} and {found[1]} both name classes; give one as --data.")
    if found:
        description = read_yaml(found[0])
        named = [(found[0], key, value) for key, value in description.items()]
    else:
        description, named = {}, [(x, x.stem, x.name) for x in layout.ending(".txt")]
    parts: dict[str, list[Path]] = {}
    for file, key, value in named:
        if (name := split_name(key)) and (images := _images(file, description, value)):
            parts.setdefault(name, []).extend(images)
        elif name and value:
            _log.warning("%s: the %s images, %s, are not found.", file, key, value)
    parts = parts or layout.by_split(layout.images)
    if not parts:
        raise TsrError(f"{layout.root} holds no images; put them in a folder named images.")
    names = functools.cache(functools.partial(_names_for, layout, found))
    return {name: functools.partial(_read, images, names) for name, images in parts.items()}


def _descriptions(paths: Sequence[Path]) -> list[Path]:
    key = re.compile(rb"""(^|[\r\n])[^\w\r\n]*names["']?\s*:""")
    return [path for path in paths if key.search(files.start_of(path, MAX_MIB << 20))]


def _names_for(layout: Layout, descriptions: Sequence[Path], folder: Path) -> Names:
    """LabelImg leaves a list in each folder, in any order. The user may have named one split."""
    lists = [x for x in layout.ending(".txt", ".labels") if files.fold(x.name) in _NAME_LISTS]
    lists += layout.ending(".names")
    if lists and not descriptions:
        nearest = max(
            lists, key=lambda x: len(set(x.absolute().parents) & {folder, *folder.parents})
        )
        return dict(enumerate(tables.read_text(nearest).strip().splitlines()))
    above = [x / "data.yaml" for x in layout.root.resolve().parents[:2]]
    for path in descriptions or _descriptions([x for x in above if x.is_file()]):
        return _names(path, read_yaml(path).get("names"))
    _log.warning("%s: no data.yaml or classes.txt names the classes, so they are numbers.", folder)
    return None


def _names(path: Path, given: Any) -> Names:
    pairs = list(given.items() if isinstance(given, dict) else enumerate(given or ()))
    is_list = pairs and not isinstance(given, str)
    if not (is_list and all(str(x).isdecimal() and type(y) is str for x, y in pairs)):
        raise TsrError(f"{path}: names must be a list, such as [stop, give_way].")
    return {int(number): name for number, name in pairs}


def _images(path: Path, description: dict[str, Any], value: Any) -> list[Path]:
    """A split is folders or lists of images. Their paths are often those of another machine."""
    finder, found = files.PathFinder(), list[Path]()
    bases = (path.parent, path.parent / str(description.get("path", "")))

    def near(typed: str) -> Path | None:
        parts = [x for x in PureWindowsPath(typed.strip()).parts if x != ".."]
        inside = ("/".join(parts[start:]) for start in range(max(1, len(parts) - 1)))
        # Roboflow writes `../train` for a folder beside the file.
        ways = [(base, x) for x in (next(inside), typed.strip(), *inside) for base in bases]
        return next(filter(None, (finder.find(*way) for way in ways)), None)

    for typed in filter(None, value if isinstance(value, list) else [value]):
        place = near(str(typed))
        if place and place.is_dir():
            found += files.find_images(place)
        elif place:
            rows = filter(str.strip, tables.read_text(place).splitlines())
            found += [near(row) or place.parent / row.strip() for row in rows]
    return list(dict.fromkeys(found))


def _read(images: Sequence[Path], names: Callable[[Path], Names]) -> Annotations:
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
        Annotated(
            image, yolo_rows.marks(file, names(file.absolute().parent)) if file else [], SHARES
        )
        for image, file in zip(images, labels, strict=True)
    ]
    listed = names(next(filter(None, labels)).absolute().parent) or {}
    return Annotations(scenes, [name.strip() for name in listed.values()])


def _label_file(image: Path, finder: files.PathFinder) -> Path | None:
    name = f"{image.stem}.txt"
    ways = [(image.parent, name), (image.parent, f"labels/{name}")]
    if folder := _image_folder(image):
        inner = image.absolute().parent.relative_to(folder)
        ways.insert(0, (folder.parent, f"labels/{inner}/{name}"))
    return next(filter(None, (finder.find(*way) for way in ways)), None)


def _image_folder(image: Path) -> Path | None:
    return next(
        (x for x in image.absolute().parents[:3] if files.fold(x.name) in _IMAGE_FOLDERS), None
    )
