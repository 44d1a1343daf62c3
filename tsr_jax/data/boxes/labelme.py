"""Reads LabelMe's shapes: a JSON file for each image."""

import math
from pathlib import Path, PureWindowsPath

from tsr_jax.data.boxes import dividing, parsing, shapes
from tsr_jax.data.boxes.layout import BoxFormat
from tsr_jax.data.boxes.scenes import Annotated, LabelledBox, Splits
from tsr_jax.errors import TsrError

NAME = "LabelMe"
# Each of these gives its corners. X-AnyLabeling's `rotation` has them turned already.
_OUTLINED = ("rectangle", "polygon", "mask", "rotation", "oriented_rectangle", "quadrilateral")
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_IGNORED = "__ignore__"


def label_files(layout: BoxFormat) -> list[Path]:
    """LabelMe also sorts whole images, and then no file has a shape.

    A damaged file among them is kept, so that it is refused and not taken for an empty scene.
    """
    paths = [] if layout.file else layout.ending(".json")
    found = {x for x in paths if parsing.mentions(x, "shapes")}
    if not any(parsing.mentions(x, "points", "label") for x in found):
        return []
    folders = {x.parent for x in found}
    return [x for x in paths if x in found or (x.parent in folders and layout.is_of_an_image(x))]


def splits(layout: BoxFormat, paths: list[Path]) -> Splits:
    return dividing.of_sidecars(layout, paths, _read)


def _read(path: Path) -> Annotated:
    """Polygons of one class and group are the visible parts of one sign."""
    content = parsing.read_json(path)
    marks: dict[object, LabelledBox] = {}
    unused = []
    with parsing.in_format(path, NAME):
        for number, shape in enumerate(content["shapes"], 1):
            origin = f"{path}, shape {number}"
            kind = parsing.class_of(shape.get("shape_type")).lower() or "polygon"
            if kind in _WITHOUT_AREA:
                unused.append(origin)
                continue
            label, group = parsing.class_of(shape["label"]), shape.get("group_id")
            box = _box(kind, shape["points"], origin)
            key = (label, group) if kind == "polygon" and group is not None else number
            if key in marks:
                box = shapes.around_flat([*box, *marks[key].box_xyxy])
            is_ignored = label == _IGNORED or bool(shape.get("difficult"))
            label = "unknown" if label == _IGNORED else label
            marks[key] = LabelledBox(label, box, origin, is_ignored)
        image = Path(*PureWindowsPath(content.get("imagePath") or "").parts)
        size = parsing.size_of(content.get("imageWidth"), content.get("imageHeight"))
    return Annotated(image, list(marks.values()), size, unused=unused)


def _box(kind: str, points: list[list[float]], origin: str) -> shapes.Box:
    if kind == "circle":
        (x, y), on_the_rim = points
        width = 2 * math.dist((x, y), on_the_rim)
        return shapes.centred(x, y, width, width)
    if kind not in _OUTLINED:
        raise TsrError(f"{origin}: a {kind} is not read; draw a rectangle, a polygon or a circle.")
    return shapes.around(points)
