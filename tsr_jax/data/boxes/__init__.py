"""Recognises how a data set of scenes with boxes is laid out."""

import os

from tsr_jax.data.boxes import coco, gtsdb, tt100k, voc, yolo
from tsr_jax.data.boxes.layout import Layout
from tsr_jax.data.boxes.scenes import SceneSet
from tsr_jax.data.readers import locate
from tsr_jax.errors import TsrError

_FORMATS = (gtsdb, tt100k, coco, voc, yolo)


def open_scenes(data: str | os.PathLike[str]) -> SceneSet:
    """Opens a folder, a label file, or a name under `$TSR_DATA`."""
    name = os.fspath(data)
    layout = Layout(locate(name))
    for each in _FORMATS:
        if each.recognises(layout):
            return SceneSet(name, each.splits(layout))
    raise TsrError(
        f"{name} holds no boxes in the GTSDB, TT100K, COCO, YOLO or Pascal VOC format, which a "
        "detector needs; see docs/detecting.md for the layouts."
    )


def has_boxes(data: str | os.PathLike[str]) -> bool:
    try:
        layout = Layout(locate(os.fspath(data)))
    except TsrError:  # It may be a TFDS name. Otherwise its reader will say that it is missing.
        return False
    return any(each.recognises(layout) for each in _FORMATS)
