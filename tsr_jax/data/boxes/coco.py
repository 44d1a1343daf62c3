"""Reads and writes COCO's JSON."""

import collections
import functools
import json
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from tsr_jax import storage
from tsr_jax.data import files
from tsr_jax.data.boxes.layout import Layout, mentions, read_json
from tsr_jax.data.boxes.scenes import Annotated, Annotations, Mark, Splits, class_of
from tsr_jax.data.listing import UNDIVIDED
from tsr_jax.errors import TsrError

MODEL_LABELLED = "model_labelled"


class Document:
    """A COCO data set in the making."""

    def __init__(self, classes: Sequence[str], **info: Any) -> None:
        self._ids = {name: number for number, name in enumerate(classes, 1)}
        categories = [{"id": number, "name": name} for name, number in self._ids.items()]
        self.content: dict[str, Any] = {"info": info, "categories": categories}
        self.content |= {"images": [], "annotations": []}

    def add_image(self, name: str, width: int, height: int, **more: Any) -> None:
        image = {"file_name": name, "width": width, "height": height, **more}
        self.content["images"].append({"id": len(self.content["images"]) + 1, **image})

    def add_box(self, label: str, box_xyxy: Sequence[float], **more: Any) -> None:
        """Adds a box to the last image."""
        left, top, right, bottom = map(float, box_xyxy)
        box = [round(x, 2) for x in (left, top, right - left, bottom - top)]
        ids = {"id": len(self.content["annotations"]) + 1, "image_id": len(self.content["images"])}
        shape = {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0}
        self.content["annotations"].append(ids | {"category_id": self._ids[label]} | shape | more)

    def write(self, path: Path) -> None:
        storage.write_text(path, json.dumps(self.content))


def recognises(layout: Layout) -> bool:
    return bool(_files(layout))


def splits(layout: Layout) -> Splits:
    paths = _files(layout)
    found: dict[str, Path] = {}
    for path in [x for x in paths if mentions(x, "bbox")] or paths:
        name = UNDIVIDED if layout.file else layout.split_of(path)
        if found.setdefault(name, path) != path or (UNDIVIDED in found and len(found) > 1):
            other = found[name] if found[name] != path else next(iter(found.values()))
            raise TsrError(
                f"{other} and {path} are not two splits; put train, validation or test in their "
                "names, or give one of them as --data."
            )
    return {name: functools.partial(_read, path) for name, path in found.items()}


def _files(layout: Layout) -> list[Path]:
    keys = ("images", "annotations", "categories")
    found = [path for path in layout.ending(".json") if mentions(path, *keys)]
    return found if layout.file else [x for x in found if not mentions(x, MODEL_LABELLED)]


def _read(path: Path) -> Annotations:
    content = read_json(path)
    try:
        if MODEL_LABELLED in (content.get("info") or ()):
            raise TsrError(
                f"{path} holds a model's detections, not labels; correct them in a labelling "
                "tool, and give what that exports."
            )
        names = {str(x["id"]): class_of(x["name"]) for x in content["categories"]}
        marks = _marks(path, content, names)
        folder, finder = _image_folder(path, content["images"]), files.PathFinder()
        scenes = [
            Annotated(
                _find(finder, folder, x) or folder / x["file_name"],
                marks[str(x["id"])],
                (float(x["width"]), float(x["height"])) if _has_size(x) else None,
            )
            for x in content["images"]
        ]
        parents = {x.get("supercategory") for x in content["categories"]}
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise TsrError(f"{path} is not in COCO's format ({error!r}); export it again.") from error
    return Annotations(scenes, [name for name in names.values() if name not in parents])


def _has_size(image: dict[str, Any]) -> bool:
    return min(float(image.get("width") or 0), float(image.get("height") or 0)) > 0


def _marks(path: Path, content: Any, names: dict[str, str]) -> dict[str, list[Mark]]:
    counts = collections.Counter(str(image["id"]) for image in content["images"])
    if counts and (most := counts.most_common(1)[0])[1] > 1:
        raise TsrError(f"{path}: {most[1]} images have the id {most[0]}; number them afresh.")
    marks: dict[str, list[Mark]] = {key: [] for key in counts}
    for place, each in enumerate(content["annotations"]):
        origin = f"{path}, annotation {each.get('id', place)}"
        for field, known in (("image_id", marks), ("category_id", names)):
            if str(each[field]) not in known:
                raise TsrError(f"{origin}: its {field}, {each[field]}, is not listed; add that.")
        left, top, width, height = map(float, each["bbox"])
        is_ignored = bool(int(each.get("iscrowd") or each.get("ignore") or 0))
        box = (left, top, left + width, top + height)
        mark = Mark(names[str(each["category_id"])], box, origin, is_ignored)
        marks[str(each["image_id"])].append(mark)
    return marks


def _find(finder: files.PathFinder, folder: Path, image: dict[str, Any]) -> Path | None:
    """Some tools write the path that the image had on their own machine."""
    typed = image["file_name"]
    return finder.find(folder, typed) or finder.find(folder, PureWindowsPath(typed).name)


def _image_folder(path: Path, listed: Sequence[dict[str, Any]]) -> Path:
    """The nearby folder that has most of the images. `instances_val2017` names `val2017`."""
    finder, sample = files.PathFinder(), listed[:: max(1, len(listed) // 20)]
    words = [x for word in path.stem.split("_") for x in (word, f"images/{word}", f"{word}/images")]
    nearby = [
        finder.find(base, name)
        for name in (*words, ".", "images", "data")
        for base in (path.parent, path.parent / "..")
    ]
    return max(filter(None, nearby), key=lambda x: sum(bool(_find(finder, x, y)) for y in sample))
