"""Reads and writes COCO's JSON."""

import collections
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tsr_jax import storage
from tsr_jax.data.boxes import box_splits, parsing, shapes
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.boxes.scenes import AnnotatedImage, Annotations, LabelledBox, Splits
from tsr_jax.data.splitting.split_lists import SPLIT_COLUMNS
from tsr_jax.data.splitting.split_names import plain_split
from tsr_jax.errors import TsrError

NAME = "COCO"
MODEL_LABELLED = "model_labelled"
# Whether `bbox` is xyxy, for each name of a box mode. The numbers are Detectron2's.
_IS_XYXY = dict.fromkeys(("0", "xyxy", "xyxy_abs", "pascal_voc"), True)
_IS_XYXY |= dict.fromkeys(("1", "xywh", "xywh_abs", "coco"), False)


class Document:
    """Builds a COCO data set, an image and a box at a time."""

    def __init__(self, classes: Sequence[str], **info: object) -> None:
        self._ids = {name: number for number, name in enumerate(classes, 1)}
        categories = [{"id": number, "name": name} for name, number in self._ids.items()]
        self.content: dict[str, Any] = {"info": info, "categories": categories}
        self.content |= {"images": [], "annotations": []}

    def add_image(self, name: str, width: int, height: int, **more: object) -> None:
        image = {"file_name": name, "width": width, "height": height, **more}
        self.content["images"].append({"id": len(self.content["images"]) + 1, **image})

    def add_box(self, label: str, box_xyxy: Sequence[float], **more: object) -> None:
        """Adds a box to the last image."""
        left, top, right, bottom = map(float, box_xyxy)
        box = [round(x, 2) for x in (left, top, right - left, bottom - top)]
        ids = {"id": len(self.content["annotations"]) + 1, "image_id": len(self.content["images"])}
        shape = {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0}
        self.content["annotations"].append(ids | {"category_id": self._ids[label]} | shape | more)

    def write(self, path: Path) -> None:
        storage.write_text(path, json.dumps(self.content))


def label_files(layout: FileIndex) -> list[Path]:
    keys = ("images", "annotations", "categories")
    found = [path for path in layout.with_suffix(".json") if parsing.has_keys(path, *keys)]
    found = found if layout.file else [x for x in found if not parsing.has_keys(x, MODEL_LABELLED)]
    drawn = [x for x in found if parsing.has_keys(x, "bbox") or parsing.has_keys(x, "segmentation")]
    return drawn or found


def splits(layout: FileIndex, paths: list[Path]) -> Splits:
    return box_splits.from_files(layout, paths, _read)


def _read(layout: FileIndex, path: Path) -> Annotations:
    content = parsing.read_json(path)
    with parsing.in_format(path, NAME):
        if MODEL_LABELLED in (content.get("info") or ()):
            raise TsrError(
                f"{path} holds a model's detections, not labels; correct them in a labelling "
                "tool, and give what that exports."
            )
        names = {str(x["id"]): parsing.class_name(x["name"]) for x in content["categories"]}
        boxes = _boxes_by_image(path, content, names)
        scenes = [
            AnnotatedImage(
                layout.finder.resolve(path, x["file_name"]),
                boxes[str(x["id"])],
                parsing.size_of(x.get("width"), x.get("height")),
                _split(x, f"{path}, image {x['id']}"),
            )
            for x in content["images"]
        ]
        parents = {x.get("supercategory") for x in content["categories"]}
    return Annotations(scenes, [name for name in names.values() if name not in parents])


def _split(image: Mapping[str, object], origin: str) -> str | None:
    """An image's split. COCO has no field for it, so this tries those that data sets add."""
    for field in image.keys() & set(SPLIT_COLUMNS["split"]):
        return parsing.split_field(image[field], origin)
    for field, yes, no in (("is_train", "train", "test"), ("is_test", "test", "train")):
        if field in image:
            return yes if image[field] else no
    fields = (x if isinstance(x, list) else [x] for key, x in image.items() if key != "file_name")
    texts = (x for field in fields for x in field if isinstance(x, str) and x.isalnum())
    return next(filter(None, map(plain_split, texts)), None)


def _boxes_by_image(
    path: Path, content: dict[str, Any], names: dict[str, str]
) -> dict[str, list[LabelledBox]]:
    counts = collections.Counter(str(image["id"]) for image in content["images"])
    if counts and (top := counts.most_common(1)[0])[1] > 1:
        raise TsrError(f"{path}: {top[1]} images have the id {top[0]}; number them afresh.")
    boxes: dict[str, list[LabelledBox]] = {key: [] for key in counts}
    info = content.get("info")
    mode = _mode(content, _mode(info, "xywh") if isinstance(info, dict) else "xywh")
    if mode == "xywh" and _areas_imply_xyxy(content["annotations"]):
        raise TsrError(
            f"{path}: by their areas, its boxes are two corners, where COCO has a corner and a "
            'size; if so, add "bbox_format": "xyxy" to its info.'
        )
    for index, each in enumerate(content["annotations"]):
        origin = f"{path}, annotation {each.get('id', index)}"
        for field, known in (("image_id", boxes), ("category_id", names)):
            if str(each[field]) not in known:
                raise TsrError(f"{origin}: its {field}, {each[field]}, is not listed; add that.")
        is_ignored = bool(int(each.get("iscrowd") or each.get("ignore") or 0))
        box = _box(each, _mode(each, mode), origin)
        labelled = LabelledBox(names[str(each["category_id"])], box, origin, is_ignored)
        boxes[str(each["image_id"])].append(labelled)
    return boxes


def _areas_imply_xyxy(annotations: Sequence[dict[str, Any]]) -> bool:
    """Whether every `area` equals that of its `bbox` read as xyxy, and none as xywh."""
    plain = [x for x in annotations if _mode(x, "") == "" and len(x.get("bbox") or ()) == 4]
    rows = [(*map(float, x["bbox"]), float(x["area"])) for x in plain if x.get("area")]
    telling = [x for x in rows if x[0] or x[1]]
    return bool(telling) and all(
        c > a and abs((c - a) * (d - b) - area) <= 0.01 * area < abs(c * d - area)
        for a, b, c, d, area in telling
    )


def _mode(fields: Mapping[str, object], otherwise: str) -> str:
    typed = str(fields.get("bbox_mode", fields.get("bbox_format", otherwise)))
    return typed.lower().removeprefix("boxmode.")


def _box(annotation: dict[str, Any], mode: str, origin: str) -> shapes.Box:
    """The axis-aligned box. It comes from the polygon if `bbox` is rotated or missing."""
    numbers = list(map(float, annotation.get("bbox") or ()))
    outline = annotation.get("segmentation")
    attributes = annotation.get("attributes")
    attributes = dict(attributes) if isinstance(attributes, dict) else {}
    degrees = float(attributes.pop("rotation", 0) or 0)  # As CVAT writes it.
    angles = {x: annotation.get(x) or attributes.get(x) for x in shapes.ANGLE_FIELDS}
    angles["fifth number"] = numbers[4] if len(numbers) == 5 else None
    if isinstance(outline, list) and outline and (any(angles.values()) or max(numbers or [0]) <= 0):
        parts = outline if isinstance(outline[0], list) else [outline]
        return shapes.polygon_bounds([x for part in parts for x in part])
    for field, value in angles.items():
        shapes.refuse_angle(origin, field, value)
    if len(numbers) == 8:
        return shapes.polygon_bounds(numbers)
    if len(numbers) not in (4, 5) or mode not in _IS_XYXY:
        raise TsrError(f"{origin}: its bbox is not left, top, width and height; export it so.")
    left, top, third, fourth = numbers[:4]
    far = (third, fourth) if _IS_XYXY[mode] else (left + third, top + fourth)
    return shapes.rotated_bounds((left, top, *far), degrees)
