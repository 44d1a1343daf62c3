"""Reads TT100K's `annotations.json`."""

from pathlib import Path

from tsr_jax.data.boxes import dividing
from tsr_jax.data.boxes.layout import BoxFormat, in_format, mentions, read_json
from tsr_jax.data.boxes.scenes import Annotated, Annotations, LabelledBox, Splits, class_of
from tsr_jax.data.splitting.split_names import split_in
from tsr_jax.errors import TsrError

NAME = "TT100K"
_EDGES = ("xmin", "ymin", "xmax", "ymax")


def label_files(layout: BoxFormat) -> list[Path]:
    return [path for path in layout.ending(".json") if mentions(path, "imgs", "types")]


def splits(layout: BoxFormat, paths: list[Path]) -> Splits:
    """The images in `other`, which the benchmark leaves out, are in no split."""
    path, *others = paths
    if others:
        raise TsrError(f"{path} and {others[0]} both hold labels; give one of them as --data.")
    content, scenes = read_json(path), []
    with in_format(path, NAME):
        for key, image in content["imgs"].items():
            origin = f"{path}, image {key}"
            marks = [
                LabelledBox(
                    class_of(x["category"]), [float(x["bbox"][edge]) for edge in _EDGES], origin
                )
                for x in image.get("objects", ())
            ]
            file = layout.pictures.named_in(path, image["path"])
            scenes.append(Annotated(file, marks, split=split_in(Path(image["path"]).parent.name)))
        classes = list(map(class_of, content["types"]))
    return dividing.of_scenes(
        layout, Annotations([x for x in scenes if x.split] or scenes, classes)
    )
