"""Reads a table with a row for each box, as Roboflow, TensorFlow, LISA and RTSD have it."""

import contextlib
import itertools
from collections.abc import Mapping
from pathlib import Path

from tsr_jax.data.boxes import box_splits, shapes
from tsr_jax.data.boxes.file_index import FileIndex, sample
from tsr_jax.data.boxes.parsing import size_of
from tsr_jax.data.boxes.scenes import NORMALISED, AnnotatedImage, Annotations, LabelledBox, Splits
from tsr_jax.data.splitting import split_lists
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError

NAME = "table"
_COLUMNS = {
    "path": (*split_lists.PATH_HEADINGS, "imagefile", "imageid", "frame"),
    "label": (*split_lists.LABEL_HEADINGS, "labelname", "signclass", "annotationtag", "name"),
    "left": ("xmin", "x1", "left", "xtl", "upperleftcornerx", "xfrom", "bboxx"),
    "top": ("ymin", "y1", "top", "ytl", "upperleftcornery", "yfrom", "bboxy"),
    "right": ("xmax", "x2", "right", "xbr", "lowerrightcornerx"),
    "bottom": ("ymax", "y2", "bottom", "ybr", "lowerrightcornery"),
    "centre x": ("xcenter", "centerx", "xcentre", "cx", "xc"),
    "centre y": ("ycenter", "centery", "ycentre", "cy", "yc"),
    "width": ("bboxwidth", "boxwidth", "bboxw", "w", "width"),
    "height": ("bboxheight", "boxheight", "bboxh", "h", "height"),
    "image width": ("imagewidth", "imgwidth", "imagew", "imgw", "imwidth", "framewidth"),
    "image height": ("imageheight", "imgheight", "imageh", "imgh", "imheight", "frameheight"),
    "x3": ("x3",),
    "angle": shapes.ANGLE_FIELDS,
    "confidence": ("confidence", "score"),
    **split_lists.SPLIT_COLUMNS,
}
_FORMS = (
    ("left", "top", "right", "bottom"),
    ("left", "top", "width", "height"),
    ("centre x", "centre y", "width", "height"),
)
SUFFIXES = tuple(x for x in tables.TABLE_SUFFIXES if x != ".txt")


def label_files(layout: FileIndex) -> list[Path]:
    """In a folder, a table with confidences holds a model's predictions, and is skipped."""
    paths = layout.with_suffix(*(tables.TABLE_SUFFIXES if layout.file else SUFFIXES))
    if not any(map(_header, sample(paths))):
        return []
    found = ((path, _header(path)) for path in paths)
    return [path for path, table in found if table and (layout.file or not has_predictions(table))]


def splits(layout: FileIndex, paths: list[Path]) -> Splits:
    return box_splits.from_files(layout, paths, _read)


def has_predictions(table: tables.Table) -> bool:
    index = tables.find_columns(table.header, _COLUMNS).get("confidence")
    rows = itertools.islice(table.rows(), 100)
    return index is not None and any(x[index:][:1] not in (["1"], ["1.0"]) for _, x in rows)


def _form(columns: Mapping[str, object]) -> tuple[str, ...]:
    return next((x for x in _FORMS if columns.keys() >= {"path", *x}), ())


def _header(path: Path) -> tables.Table | None:
    with contextlib.suppress(TsrError):
        return tables.find_table(
            path, lambda x: len(_form(tables.find_columns(x, _COLUMNS))), "", of_numbers=True
        )
    return None


def _read(layout: FileIndex, path: Path) -> Annotations:
    """A row without a box is a scene without a sign."""
    if (table := _header(path)) and has_predictions(table):
        raise TsrError(
            f"{path} holds a model's detections; check them, and delete the confidences."
        )
    rows = split_lists.read_rows(path, _COLUMNS, "path", "label")
    if not rows or "x3" in rows[0].cells:
        raise TsrError(f"{path} has no upright boxes; give the columns xmin, ymin, xmax and ymax.")
    form = _form(rows[0].cells)
    row_boxes = [_box(x.cells, form, f"{path}, line {x.line}") for x in rows]
    is_normalised = all(x <= 1.5 for box in row_boxes for x in box or ())
    scenes: dict[str, AnnotatedImage] = {}
    given = split_lists.row_splits(path, rows)
    for (line, cells), box, split in zip(rows, row_boxes, given, strict=True):
        origin, name = f"{path}, line {line}", cells["path"]
        if not name:
            raise TsrError(f"{origin}: the path is empty; fill it or delete the row.")
        if name not in scenes:
            size = NORMALISED if is_normalised else _size(cells, form)
            scenes[name] = AnnotatedImage(layout.finder.resolve(path, name), [], size, split)
        if split != scenes[name].split:
            raise TsrError(f"{origin}: {name} is in two splits; keep all of its boxes in one.")
        boxes = [LabelledBox(cells["label"], box, origin)] if box else []
        scenes[name] = scenes[name]._replace(boxes=[*scenes[name].boxes, *boxes])
    may_be_box_size = form == _FORMS[0] and "image width" not in rows[0].cells
    if may_be_box_size and all(map(_is_box_size, scenes.values())):
        return Annotations([x._replace(size=None) for x in scenes.values()])
    return Annotations(list(scenes.values()))


def _size(cells: Mapping[str, str], form: tuple[str, ...]) -> tuple[float, float] | None:
    """The image size that a row gives, if any."""
    prefix = "image " if "image width" in cells or "width" in form else ""
    with contextlib.suppress(ValueError):
        return size_of(*(cells.get(prefix + x, "").replace(",", ".") for x in ("width", "height")))
    return None


def _is_box_size(scene: AnnotatedImage) -> bool:
    """Whether `width` is the box's. In a table of xyxy boxes it is usually the image's."""
    if not scene.boxes:
        return True
    left, _, right, _ = scene.boxes[0].box_xyxy
    return bool(scene.size and scene.size != NORMALISED and abs(right - left - scene.size[0]) <= 1)


def _box(cells: Mapping[str, str], form: tuple[str, ...], origin: str) -> shapes.Box | None:
    if not any(cells[x] for x in form):
        return None
    try:
        x, y, third, fourth = (float(cells[name].replace(",", ".")) for name in form)
        shapes.refuse_angle(origin, "angle", cells.get("angle"))
    except ValueError:
        raise TsrError(f"{origin}: the box is not four numbers; put that right.") from None
    if form == _FORMS[2]:
        return shapes.from_centre(x, y, third, fourth)
    return (x, y, x + third, y + fourth) if form == _FORMS[1] else (x, y, third, fourth)
