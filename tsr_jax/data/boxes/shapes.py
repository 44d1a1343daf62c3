"""Axis-aligned bounding boxes of polygons and rotated rectangles."""

import math
from collections.abc import Iterable, Sequence

from tsr_jax.errors import TsrError

Box = tuple[float, float, float, float]
# Fields that rotate a box, about a point and in a unit that differ from tool to tool.
ANGLE_FIELDS = ("rotation", "angle", "theta", "rotate")


def bounds(points: Iterable[Sequence[float]]) -> Box:
    xs, ys = zip(*((float(x), float(y)) for x, y in points), strict=True)
    if any(map(math.isnan, xs + ys)):
        return (math.nan,) * 4
    return min(xs), min(ys), max(xs), max(ys)


def polygon_bounds(numbers: Sequence[float]) -> Box:
    """The bounds of a polygon given as `x1 y1 x2 y2 x3 y3 ...`."""
    return bounds(zip(numbers[::2], numbers[1::2], strict=True))


def from_centre(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def rotated_bounds(box: Box, degrees: float) -> Box:
    """The bounds of a box that is rotated about its centre."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    if not degrees or min(width, height) < 0:
        return box
    cos, sin = (abs(f(math.radians(degrees))) for f in (math.cos, math.sin))
    size = width * cos + height * sin, width * sin + height * cos
    return from_centre((left + right) / 2, (top + bottom) / 2, *size)


def refuse_angle(origin: str, field: str, value: object) -> None:
    if value and float(str(value).replace(",", ".").strip() or 0):
        raise TsrError(
            f"{origin}: its {field}, {value}, turns the box in a way that the format leaves open; "
            "export upright boxes, or polygons."
        )
