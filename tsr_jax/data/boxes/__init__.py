"""Recognises the annotation format of a detection data set, and opens it."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from tsr_jax.data.boxes import coco, cvat, gtsdb, labelme, table, tt100k, unsupported, voc, yolo
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.boxes.scenes import SceneSet
from tsr_jax.data.files import locate
from tsr_jax.errors import TsrError

# Each has a `NAME`, finds its `label_files` in a layout, and makes `splits` of them.
_FORMATS = (gtsdb, tt100k, coco, voc, yolo, labelme, cvat, table)
_log = logging.getLogger(__name__)


def open_scenes(data: str | os.PathLike[str]) -> SceneSet:
    """Opens a folder, a label file, or a name under `$TSR_DATA`."""
    name = os.fspath(data)
    layout = FileIndex(locate(name))
    found = [(each, paths) for each in _FORMATS if (paths := each.label_files(layout))]
    if not found and (paths := unsupported.label_files(layout)):
        unsupported.refuse(layout, paths[0])
    if not found:
        raise TsrError(
            f"{name} holds no boxes, which a detector needs; see docs/detecting.md for the formats."
        )
    chosen, paths = found[_most_complete(layout, [paths for _, paths in found])]
    for unused in (x for _, x in found if not set(x) <= set(paths)):
        _log.warning("Reading the %s labels, and not others such as %s.", chosen.NAME, unused[0])
    return SceneSet(name, chosen.splits(layout, paths))


def _most_complete(layout: FileIndex, formats: Sequence[Sequence[Path]]) -> int:
    """The format that labels every labelled image. Any other would turn signs into background."""
    if len(formats) == 1:
        return 0
    labelled = [
        {x.stem for x in paths if layout.is_sidecar(x) and x.stat().st_size} for paths in formats
    ]
    every = set().union(*labelled)
    for index, stems in enumerate(labelled):
        if stems == every or not stems:
            return index
    raise TsrError(
        f"Some images are labelled as in {formats[0][0]}, and others only as in {formats[1][0]}; "
        "export them all in one format."
    )


def box_file(layout: FileIndex) -> Path | None:
    """A file that has boxes, whether or not they can be read."""
    return next((x for each in (*_FORMATS, unsupported) for x in each.label_files(layout)), None)


def has_boxes(data: str | os.PathLike[str]) -> bool:
    try:
        layout = FileIndex(locate(os.fspath(data)))
    except TsrError:  # It may be a TFDS name. Otherwise its reader will say that it is missing.
        return False
    return box_file(layout) is not None
