"""Reads GTSDB: scenes beside `gt.txt`, whose rows are `image;left;top;right;bottom;class`."""

import collections
import functools
import re
from pathlib import Path

from tsr_jax.data import files, tables
from tsr_jax.data.boxes.layout import Layout
from tsr_jax.data.boxes.scenes import Annotated, Annotations, Mark, Splits
from tsr_jax.data.class_names import GTSRB
from tsr_jax.errors import TsrError

_FIRST_TEST_SCENE = 600
_START = re.compile(r"""["']?(\d+)(\.\w+|(?=["']?\s*[;,\t]))""")


def recognises(layout: Layout) -> bool:
    return bool(_tables(layout))


def splits(layout: Layout) -> Splits:
    table, *others = _tables(layout)
    if others:
        raise TsrError(f"{table} and {others[0]} both hold labels; give one of them as --data.")
    scenes = {int(x.stem): x for x in files.entries(table.parent) if _is_scene(x)}
    marks = _marks(table)
    for number in marks.keys() - scenes.keys():
        scenes[number] = table.with_name(f"{number:05d}.ppm")
    parts = collections.defaultdict(list)
    for number, image in sorted(scenes.items()):
        split = "test" if number >= _FIRST_TEST_SCENE else "train"
        parts[split].append(Annotated(image, marks[number]))
    return {name: functools.partial(Annotations, part, GTSRB) for name, part in parts.items()}


def _tables(layout: Layout) -> list[Path]:
    """A table under another name counts if the user names it."""
    named = [
        path for path in layout.ending(".txt") if layout.file or files.fold(path.name) == "gt.txt"
    ]
    return [
        path
        for path in named
        if any(_START.match(x) and len(re.split(r"[;,\s]+", x)) >= 6 for x in _lines(path)[:50])
    ]


def _is_scene(path: Path) -> bool:
    return files.is_image(path) and path.stem.isdecimal()


def _lines(table: Path) -> list[str]:
    return [line.strip() for line in tables.read_text(table).splitlines()]


def _marks(table: Path) -> dict[int, list[Mark]]:
    marks: dict[int, list[Mark]] = collections.defaultdict(list)
    for line, text in enumerate(_lines(table), 1):
        if start := _START.match(text):
            marks[int(start[1])].append(_mark(text[start.end() :], f"{table}, line {line}"))
    return marks


def _mark(text: str, origin: str) -> Mark:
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
    return Mark(GTSRB[int(label)], (left, top, right + 1, bottom + 1), origin)
