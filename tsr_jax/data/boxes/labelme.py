"""Reads LabelMe's shapes: a JSON file for each image."""

import math
from pathlib import Path, PureWindowsPath

from tsr_jax.data.boxes import box_splits, parsing, shapes
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.boxes.scenes import AnnotatedImage, LabelledBox, Splits
from tsr_jax.errors import TsrError

NAME = "LabelMe"
# Each of these gives its corners. X-AnyLabeling's `rotation` has them turned already.
_OUTLINED = ("rectangle", "polygon", "mask", "rotation", "oriented_rectangle", "quadrilateral")
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_IGNORED = "__ignore__"


def label_files(layout: FileIndex) -> list[Path]:
    """LabelMe also sorts whole images, and then no file has a shape.

    A damaged file among them is kept, so that it is refused and not taken for an empty scene.
    """
    paths = [] if layout.file else layout.with_suffix(".json")
    found = {x for x in paths if parsing.has_keys(x, "shapes")}
    if not any(parsing.has_keys(x, "points", "label") for x in found):
        return []
    folders = {x.parent for x in found}
    return [x for x in paths if x in found or (x.parent in folders and layout.is_sidecar(x))]


def splits(layout: FileIndex, paths: list[Path]) -> Splits:
    return box_splits.from_sidecars(layout, paths, _read)


def _read(path: Path) -> AnnotatedImage:
    """Polygons of one class and group are the visible parts of one sign."""
    content = parsing.read_json(path)
    boxes: dict[object, LabelledBox] = {}
    unused = []
    with parsing.in_format(path, NAME):
        for number, shape in enumerate(content["shapes"], 1):
            origin = f"{path}, shape {number}"
            kind = parsing.class_name(shape.get("shape_type")).lower() or "polygon"
            if kind in _WITHOUT_AREA:
                unused.append(origin)
                continue
            label, group = parsing.class_name(shape["label"]), shape.get("group_id")
            box = _box(kind, shape["points"], origin)
            key = (label, group) if kind == "polygon" and group is not None else number
            if key in boxes:
                box = shapes.polygon_bounds([*box, *boxes[key].box_xyxy])
            is_ignored = label == _IGNORED or bool(shape.get("difficult"))
            label = "unknown" if label == _IGNORED else label
            boxes[key] = LabelledBox(label, box, origin, is_ignored)
        image = Path(*PureWindowsPath(content.get("imagePath") or "").parts)
        size = parsing.size_of(content.get("imageWidth"), content.get("imageHeight"))
    return AnnotatedImage(image, list(boxes.values()), size, unused=unused)


def _box(kind: str, points: list[list[float]], origin: str) -> shapes.Box:
    if kind == "circle":
        (x, y), on_the_rim = points
        width = 2 * math.dist((x, y), on_the_rim)
        return shapes.from_centre(x, y, width, width)
    if kind not in _OUTLINED:
        raise TsrError(f"{origin}: a {kind} is not read; draw a rectangle, a polygon or a circle.")
    return shapes.bounds(points)
