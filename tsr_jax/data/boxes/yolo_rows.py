"""Reads the rows of YOLO's label files."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tsr_jax import storage
from tsr_jax.data import files
from tsr_jax.data.boxes import shapes
from tsr_jax.data.boxes.scenes import MAX_LABEL_MIB, LabelledBox
from tsr_jax.data.tabular.text_files import read_text
from tsr_jax.errors import TsrError

# A box may cross the edge a little. Further out, its numbers are pixels.
_MAX_COORDINATE = 1.5
_ROW = re.compile(r"\s*[\d.]+([\s,;]+[-+\d.e]+){4}")
Names = dict[int, str] | None


class YoloRow(NamedTuple):
    origin: str
    label: float
    values: Sequence[float]


def has_rows(file: Path) -> bool:
    return bool(_ROW.match(files.read_head(file, 1000).decode("ascii", "ignore")))


def read(file: Path) -> list[YoloRow]:
    storage.check_size(file, MAX_LABEL_MIB, "an image's labels")
    return [
        _row(text, f"{file}, line {line}")
        for line, text in enumerate(read_text(file).splitlines(), 1)
        if text.strip(" \t,;") and not text.lstrip().startswith("#")
    ]


def have_keypoints(rows: Iterable[YoloRow]) -> bool:
    """Whether most long rows are boxes with keypoints, rather than polygons."""
    votes = [_has_keypoints(x.values) for x in rows if len(x.values) > 5]
    return sum(votes) > len(votes) / 2


def to_box(row: YoloRow, names: Names, *, with_keypoints: bool) -> LabelledBox:
    """Takes `x y width height` and any keypoints, or `x1 y1 x2 y2 x3 y3 ...`, and a confidence."""
    origin, label, given = row
    values = given[:4] if with_keypoints and len(given) > 5 else given
    values, last = values[: len(values) // 2 * 2], values[len(values) // 2 * 2 :]
    if max(map(abs, values)) > _MAX_COORDINATE:
        raise TsrError(f"{origin}: these look like pixels; divide by the image's width and height.")
    if last and not 0 <= last[0] <= 1:
        raise TsrError(
            f"{origin}: the last number, {last[0]:g}, is no confidence. If it is an angle, export "
            "the box's four corners; otherwise delete it."
        )
    if not (label.is_integer() and (label >= 0 if names is None else int(label) in names)):
        known = f"from 0 to {max(names)}" if names else "a whole number"
        raise TsrError(f"{origin}: there is no class {label:g}; the id must be {known}.")
    box = shapes.from_centre(*values) if len(values) == 4 else shapes.polygon_bounds(values)
    return LabelledBox(names[int(label)].strip() if names else str(int(label)), box, origin)


def _row(text: str, origin: str) -> YoloRow:
    words = re.split(r",?[\s;]+", text.strip(" \t,;"))
    cells = words[0].split(",") if len(words) == 1 else [x.replace(",", ".") for x in words]
    try:
        label, *values = map(float, cells)
    except ValueError:
        values = []
    if len(values) < 4:
        raise TsrError(f"{origin}: not a class id and four numbers, as in `0 0.5 0.5 0.1 0.2`.")
    return YoloRow(origin, label, values)


def _has_keypoints(values: Sequence[float]) -> bool:
    x, y, width, height, *rest = values
    if len(rest) % 3 == 0 and set(rest[2::3]) <= {0, 1, 2}:  # Whether each point is visible.
        return True
    # A point that is not labelled is at the origin.
    points = [point for point in zip(rest[::2], rest[1::2], strict=False) if any(point)]

    def is_inside(point: tuple[float, float]) -> bool:
        return abs(point[0] - x) <= 0.6 * width and abs(point[1] - y) <= 0.6 * height

    if not all(map(is_inside, points)):
        return False
    # A polygon's second corner would be near the others, and its first not in their middle.
    left, top, right, bottom = shapes.bounds(points or [(x, y)])
    off_x, off_y = abs(left + right - 2 * x), abs(top + bottom - 2 * y)
    is_central = off_x <= (right - left) / 2 and off_y <= (bottom - top) / 2
    return is_central or not is_inside((width, height))
