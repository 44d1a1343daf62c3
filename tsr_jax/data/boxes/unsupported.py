"""Recognises boxes in the formats that have no reader, so that scenes are not taken for crops."""

import re
from pathlib import Path
from typing import NoReturn

from tsr_jax.data import files
from tsr_jax.data.boxes import coco, table
from tsr_jax.data.boxes.file_index import FileIndex, sample
from tsr_jax.data.tabular import tables, text_files
from tsr_jax.errors import TsrError

_JSON = (".json", ".jsonl", ".ndjson", ".manifest")
# A signature of each tool's files, in JSON, in XML or in a table.
_SIGNATURES = {
    "Label Studio's": rb'"(rectangle|polygon|ellipse|brush)labels"',
    "VIA's": rb'"shape_attributes"|region_shape_attributes',
    "Supervisely's": rb'"exterior"|"geometryType"',
    "Create ML's": rb'"annotations?"\s*:\s*\[\s*\{[^\]]{0,500}"coordinates"',
    "an unknown": (
        rb'(?i)"(bbox(es)?|box(es)?|bndbox|box_?2d|bounding_?box(es)?|polygons?)"\s*:\s*[\[{]'
        rb'|"x_?min"\s*:|"left"\s*:[^{}]{0,200}"width"\s*:|"x1?"\s*:[^{}]{0,200}"(w|width|x2)"\s*:'
        rb"|<(bndbox|robndbox|box|polygon|xmin)[\s>]"
    ),
}
_NUMBER = re.compile(r"(?<![^\s,;])-?\d+(?:\.\d*)?(?![^\s,;])")
_FIRST_CELL = re.compile(r"""\s*["']?(.+?\.[A-Za-z]{3,4})["']?[\s,;]""")
_BOX_HEADINGS = ({"bbox"}, {"bboxes"}, {"boxes"}, {"x", "y", "width"}, {"x", "y", "w"}, {"xmin"})


def label_files(layout: FileIndex) -> list[Path]:
    kinds = (_JSON, (".xml",), (".txt",), table.SUFFIXES)
    return [x for kind in kinds for x in sample(layout.with_suffix(*kind)) if _format(layout, x)]


def refuse(layout: FileIndex, path: Path) -> NoReturn:
    if path.suffix.lower() in table.SUFFIXES:
        raise TsrError(
            f"{path} has boxes in {_format(layout, path)} format; head them xmin, ymin, xmax and "
            "ymax, or left and top or x_center and y_center with width and height. If the images "
            "are crops, delete those columns."
        )
    raise TsrError(
        f"{path} has boxes in {_format(layout, path)} format, which is not read; export "
        "them as COCO, YOLO or Pascal VOC. If the images are crops, list them in labels.csv."
    )


def _format(layout: FileIndex, path: Path) -> str | None:
    start, suffix = files.read_head(path, 1 << 22), path.suffix.lower()
    if coco.MODEL_LABELLED.encode() in start:
        return None
    plain = start.replace(b'""', b'"')
    if found := next((name for name, x in _SIGNATURES.items() if re.search(x, plain)), None):
        return found
    if suffix in table.SUFFIXES and _has_box_headings(path):
        return "an unknown table's"
    row = text_files.decode(start[:1000]).text.strip().partition("\n")[0]
    numbers = [float(x) for x in _NUMBER.findall(row)]
    if suffix not in (".txt", ".csv", ".tsv") or len(numbers) < 4 or max(numbers) < 2:
        return None
    if (first := _FIRST_CELL.match(row)) and files.is_image(first[1]):
        return "a headerless table's"
    if not layout.file and layout.is_sidecar(path):
        return "KITTI's" if len(numbers) in (14, 15) else "an unknown text"
    return None


def _has_box_headings(path: Path) -> bool:
    def score(header: list[str]) -> bool:
        keys = set(map(tables.heading_key, header))
        return any(x <= keys for x in _BOX_HEADINGS)

    try:
        return not table.has_predictions(tables.find_table(path, score, "", of_numbers=True))
    except TsrError:
        return False
