"""Reads one of YOLO's label files."""

import re
from collections.abc import Sequence
from pathlib import Path

from tsr_jax import storage
from tsr_jax.data import files, tables
from tsr_jax.data.boxes.scenes import MAX_LABEL_MIB, Mark
from tsr_jax.errors import TsrError

# A box may cross the edge a little. Further out, its numbers are pixels.
_MOST_SHARE = 1.5
_ROW = re.compile(r"\s*[\d.]+([\s,;]+[-+\d.e]+){4}")
Names = dict[int, str] | None


def has_rows(file: Path) -> bool:
    return bool(_ROW.match(files.start_of(file, 1000).decode("ascii", "ignore")))


def marks(file: Path, names: Names) -> list[Mark]:
    storage.check_size(file, MAX_LABEL_MIB, "an image's labels")
    rows = enumerate(tables.read_text(file).splitlines(), 1)
    return [
        _mark(row, f"{file}, line {line}", names)
        for line, row in rows
        if row.strip(" \t,;") and not row.lstrip().startswith("#")
    ]


def _mark(row: str, origin: str, names: Names) -> Mark:
    """Takes `class x y width height` or `class x1 y1 x2 y2 x3 y3 ...`, and then any confidence."""
    words = re.split(r",?[\s;]+", row.strip(" \t,;"))
    try:
        label, *values = map(float, words[0].split(",") if len(words) == 1 else _dotted(words))
    except ValueError:
        values = []
    if len(values) < 4:
        raise TsrError(f"{origin}: not a class id and four numbers, as in `0 0.5 0.5 0.1 0.2`.")
    values = values[: len(values) // 2 * 2]
    if max(map(abs, values)) > _MOST_SHARE:
        raise TsrError(f"{origin}: these look like pixels; divide by the image's width and height.")
    if not (label.is_integer() and (label >= 0 if names is None else int(label) in names)):
        known = f"from 0 to {max(names)}" if names else "a whole number"
        raise TsrError(f"{origin}: there is no class {label:g}; the id must be {known}.")
    xs, ys = values[::2], values[1::2]
    box = (min(xs), min(ys), max(xs), max(ys))
    if len(values) == 4:
        x, y, width, height = values
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return Mark(names[int(label)].strip() if names else str(int(label)), box, origin)


def _dotted(words: Sequence[str]) -> list[str]:
    return [word.replace(",", ".") for word in words]
