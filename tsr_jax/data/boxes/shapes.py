"""The upright box around a shape that is no upright box."""

import math
from collections.abc import Iterable, Sequence

from tsr_jax.errors import TsrError

Box = tuple[float, float, float, float]
# Fields that turn a box, about a point and in a unit that differ from tool to tool.
ANGLE_FIELDS = ("rotation", "angle", "theta", "rotate")


def around(points: Iterable[Sequence[float]]) -> Box:
    xs, ys = zip(*((float(x), float(y)) for x, y in points), strict=True)
    if any(map(math.isnan, xs + ys)):
        return (math.nan,) * 4
    return min(xs), min(ys), max(xs), max(ys)


def around_flat(numbers: Sequence[float]) -> Box:
    """From `x1 y1 x2 y2 x3 y3 ...`."""
    return around(zip(numbers[::2], numbers[1::2], strict=True))


def centred(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def turned(box: Box, degrees: float) -> Box:
    """Around a box that is turned about its centre."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    if not degrees or min(width, height) < 0:
        return box
    cos, sin = (abs(f(math.radians(degrees))) for f in (math.cos, math.sin))
    size = width * cos + height * sin, width * sin + height * cos
    return centred((left + right) / 2, (top + bottom) / 2, *size)


def refuse_angle(origin: str, field: str, value: object) -> None:
    if value and float(str(value).replace(",", ".").strip() or 0):
        raise TsrError(
            f"{origin}: its {field}, {value}, turns the box in a way that the format leaves open; "
            "export upright boxes, or polygons."
        )
