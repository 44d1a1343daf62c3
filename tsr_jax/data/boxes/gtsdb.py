"""Reads GTSDB: scenes beside `gt.txt`, whose rows are `image;left;top;right;bottom;class`."""

import collections
import functools
import re
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.boxes import box_splits
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.boxes.scenes import AnnotatedImage, Annotations, LabelledBox, Splits
from tsr_jax.data.class_names import GTSRB
from tsr_jax.data.tabular.text_files import read_text
from tsr_jax.errors import TsrError

NAME = "GTSDB"
_FIRST_TEST_SCENE = 600
_START = re.compile(r"""["']?(\d+)(\.\w+|(?=["']?\s*[;,\t]))""")


def splits(layout: FileIndex, paths: list[Path]) -> Splits:
    """Uses the official split by scene number, unless the user has split them otherwise."""
    if len(paths) > 1 or (layout.split_of(paths[0].parent) and not layout.file):
        return box_splits.from_files(layout, paths, _read)
    scenes = _read(layout, paths[0]).images
    if layout.lists or any(layout.split_of(x.image.parent) for x in scenes):
        return box_splits.from_annotations(layout, Annotations(scenes, GTSRB))
    parts = collections.defaultdict(list)
    for scene in scenes:
        parts["test" if int(scene.image.stem) >= _FIRST_TEST_SCENE else "train"].append(scene)
    return {name: functools.partial(Annotations, part, GTSRB) for name, part in parts.items()}


def _read(layout: FileIndex, table: Path) -> Annotations:
    """Looks for the images beside the table, and otherwise in the folders that its rows lead to."""
    scenes = {int(x.stem): x for x in files.entries(table.parent) if _is_scene(x)}
    boxes = _boxes_by_scene(table)
    if not scenes:
        found = filter(None, (layout.finder.find(table, f"{x:05d}") for x in boxes))
        folders = sorted({x.parent for x in found})
        scenes = {int(x.stem): x for y in folders for x in files.entries(y) if _is_scene(x)}
    for number in boxes.keys() - scenes.keys():
        scenes[number] = table.with_name(f"{number:05d}.ppm")
    return Annotations([AnnotatedImage(scenes[x], boxes[x]) for x in sorted(scenes)], GTSRB)


def label_files(layout: FileIndex) -> list[Path]:
    """A table under another name counts if the user names it."""
    named = [x for x in layout.with_suffix(".txt") if layout.file or files.fold(x.name) == "gt.txt"]
    return [path for path in named if any(map(_is_row, _lines(path)[:50]))]


def _is_row(line: str) -> bool:
    return bool(_START.match(line)) and len(re.split(r"[;,\s]+", line)) >= 6


def _is_scene(path: Path) -> bool:
    return files.is_image(path) and path.stem.isdecimal()


def _lines(table: Path) -> list[str]:
    return [line.strip() for line in read_text(table).splitlines()]


def _boxes_by_scene(table: Path) -> dict[int, list[LabelledBox]]:
    boxes: dict[int, list[LabelledBox]] = collections.defaultdict(list)
    for line, text in enumerate(_lines(table), 1):
        if start := _START.match(text):
            boxes[int(start[1])].append(_box(text[start.end() :], f"{table}, line {line}"))
    return boxes


def _box(text: str, origin: str) -> LabelledBox:
    cells = re.findall(r"""[^;,\s"']+""", text.replace(",", ".") if ";" in text else text)
    try:
        left, top, right, bottom, label = map(float, cells)
    except ValueError:
        raise TsrError(
            f"{origin}: not `image;left;top;right;bottom;class`; put that right."
        ) from None
    if label not in range(len(GTSRB)):
        raise TsrError(f"{origin}: GTSDB has no class {label:g}; its ids go from 0 to 42.")
    # The right column and the bottom row belong to the sign.
    return LabelledBox(GTSRB[int(label)], (left, top, right + 1, bottom + 1), origin)
