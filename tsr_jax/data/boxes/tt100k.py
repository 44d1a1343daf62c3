"""Reads TT100K's `annotations.json`."""

from pathlib import Path

from tsr_jax.data.boxes import box_splits, parsing
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.boxes.scenes import AnnotatedImage, Annotations, LabelledBox, Splits
from tsr_jax.data.splitting.split_names import split_in
from tsr_jax.errors import TsrError

NAME = "TT100K"
_EDGES = ("xmin", "ymin", "xmax", "ymax")


def label_files(layout: FileIndex) -> list[Path]:
    return [path for path in layout.with_suffix(".json") if parsing.has_keys(path, "imgs", "types")]


def splits(layout: FileIndex, paths: list[Path]) -> Splits:
    """The images in `other`, which the benchmark leaves out, are in no split."""
    path, *others = paths
    if others:
        raise TsrError(f"{path} and {others[0]} both hold labels; give one of them as --data.")
    content, scenes = parsing.read_json(path), []
    with parsing.in_format(path, NAME):
        for key, image in content["imgs"].items():
            origin = f"{path}, image {key}"
            boxes = []
            for each in image.get("objects", ()):
                label = parsing.class_name(each["category"])
                boxes.append(LabelledBox(label, [float(each["bbox"][x]) for x in _EDGES], origin))
            file = layout.finder.resolve(path, image["path"])
            split = split_in(Path(image["path"]).parent.name)
            scenes.append(AnnotatedImage(file, boxes, split=split))
        classes = list(map(parsing.class_name, content["types"]))
    scenes = [x for x in scenes if x.split] or scenes
    return box_splits.from_annotations(layout, Annotations(scenes, classes))
