"""Reads CVAT's own XML, as it is exported for images."""

import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element

from tsr_jax.data import files
from tsr_jax.data.boxes import box_splits, parsing, shapes
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.boxes.scenes import AnnotatedImage, Annotations, LabelledBox, Splits
from tsr_jax.errors import TsrError

NAME = "CVAT"
_WITHOUT_AREA = ("points", "polyline", "skeleton")


def label_files(layout: FileIndex) -> list[Path]:
    """An export with tags and no shapes labels whole images, and so does not count."""
    found = [x for x in layout.with_suffix(".xml") if b"<annotations>" in files.read_head(x, 1000)]
    shape = re.compile(rb"<(box|polygon|ellipse|mask)\s")
    return found if any(shape.search(files.read_head(x, 1 << 26)) for x in found) else []


def splits(layout: FileIndex, paths: list[Path]) -> Splits:
    return box_splits.from_files(layout, paths, _read)


def _read(layout: FileIndex, path: Path) -> Annotations:
    with parsing.in_format(path, NAME):
        root = parsing.read_xml(path, 1024)
        if root.find("track") is not None:
            raise TsrError(f'{path} has tracks, not images; export it as "CVAT for images".')
        scenes = [_scene(layout, path, x) for x in root.iterfind("image")]
    classes = [(x.text or "").strip() for x in root.iterfind("meta//labels/label/name")]
    return Annotations(scenes, classes)


def _scene(layout: FileIndex, path: Path, image: Element) -> AnnotatedImage:
    name, subset = image.attrib["name"], image.get("subset", "")
    origin, drawn = f"{path}, image {name}", [x for x in image if x.tag != "tag"]
    boxes = [
        LabelledBox(x.attrib["label"].strip(), _box(x, origin), origin)
        for x in drawn
        if x.tag not in _WITHOUT_AREA
    ]
    return AnnotatedImage(
        layout.finder.resolve(path, f"{subset}/{name}" if subset else name),
        boxes,
        parsing.size_of(image.get("width"), image.get("height")),
        parsing.split_field(subset, origin),
        [origin] * (len(drawn) - len(boxes)),
    )


def _box(shape: Element, origin: str) -> shapes.Box:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    degrees = float(shape.get("rotation", 0))
    if shape.tag == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        return shapes.rotated_bounds((left, top, right, bottom), degrees)
    if shape.tag == "polygon":
        return shapes.polygon_bounds([float(x) for x in re.split("[,;]", shape.attrib["points"])])
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return left, top, left + width, top + height
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        radii = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
        return shapes.from_centre(x, y, 2 * radii[0], 2 * radii[1])
    raise TsrError(f"{origin}: a {shape.tag} is not read; draw a box, a polygon or an ellipse.")
