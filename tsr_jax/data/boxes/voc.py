"""Reads Pascal VOC's labels: an XML file for each image."""

import math
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from tsr_jax.data import files
from tsr_jax.data.boxes import box_splits, parsing, shapes
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.boxes.scenes import MAX_LABEL_MIB, AnnotatedImage, LabelledBox, Splits

NAME = "Pascal VOC"


def label_files(layout: FileIndex) -> list[Path]:
    paths = [] if layout.file else layout.with_suffix(".xml")
    return [x for x in paths if re.search(rb"<annotation[> ]", files.read_head(x, 1000))]


def splits(layout: FileIndex, paths: list[Path]) -> Splits:
    return box_splits.from_sidecars(layout, paths, _read)


def _read(path: Path) -> AnnotatedImage:
    """An object's parts, such as the lamps of a signal, are inside its own box."""
    with parsing.in_format(path, "VOC"):
        root = parsing.read_xml(path, MAX_LABEL_MIB)
        objects = enumerate(root.iterfind(".//object"), 1)
        boxes = [box for n, x in objects for box in _labelled_boxes(x, f"{path}, object {n}")]
        sides = (_number(root.findtext(f"size/{x}") or "0") for x in ("width", "height"))
        size = parsing.size_of(*sides)
    typed = PureWindowsPath(*(root.findtext(x, "").strip() for x in ("folder", "filename")))
    image = Path(*typed.parts) if root.findtext("filename", "").strip() else Path()
    return AnnotatedImage(image, boxes, size)


def _labelled_boxes(element: Element, origin: str) -> Iterator[LabelledBox]:
    def is_set(flag: str) -> bool:
        return element.findtext(flag, "").strip().lower() in ("1", "true")

    for field in shapes.ANGLE_FIELDS:
        shapes.refuse_angle(origin, field, element.findtext(field))
        shapes.refuse_angle(origin, field, element.findtext(f"bndbox/{field}"))
    # As CVAT writes it.
    degrees = _number(element.findtext("attributes/attribute[name='rotation']/value") or "0")
    for box in [] if is_set("deleted") else _boxes(element):
        label = element.findtext("name", "").strip()
        yield LabelledBox(label, shapes.rotated_bounds(box, degrees), origin, is_set("difficult"))


def _boxes(element: Element) -> list[shapes.Box]:
    if (rotated := element.find("robndbox")) is not None:  # As roLabelImg writes it.
        x, y, width, height, radians = _numbers(rotated, "cx", "cy", "w", "h", "angle")
        box = shapes.from_centre(x, y, width, height)
        return [shapes.rotated_bounds(box, math.degrees(radians))]
    if found := element.findall("bndbox") or element.findall("polygon"):
        return [_box(x) for x in found]
    raise ValueError("an object has no bndbox")


def _box(shape: Element) -> shapes.Box:
    if shape.find("xmin") is None:
        corners = [x for x in shape.iter() if re.fullmatch(r"[xy]\d*", x.tag)]
        xs, ys = ([_number(x.text or "") for x in corners if x.tag[0] == axis] for axis in "xy")
        return shapes.bounds(zip(xs, ys, strict=True))
    left, top, right, bottom = _numbers(shape, "xmin", "ymin", "xmax", "ymax")
    # VOC counts pixels from 1, and the last belongs to the object.
    return left - 1, top - 1, right, bottom


def _numbers(element: Element, *tags: str) -> list[float]:
    return [_number(element.findtext(tag, "")) for tag in tags]


def _number(text: str) -> float:
    return float(text.replace(",", "."))
