"""Arrows, sized for a round plate."""

from tsr_jax.signs.catalogue.style import Style
from tsr_jax.signs.catalogue.svg import area, line, placed


def _head(style: Style, x: float, y: float, turn_deg: float, scale: float = 1) -> str:
    """A head whose tip is at (x, y), pointing up before it is turned."""
    barbed = "M0,0 18,21 18,35 0,15 -18,35 -18,21" if not style.older else "M0,0 19,32 0,22 -19,32"
    shape = area(barbed if style.barbed else "M0,0 19,29 -19,29")
    return placed(shape, x=x, y=y, turn_deg=turn_deg, scale=scale)


def _shaft(style: Style, path: str, width: float = 11) -> str:
    return line(path, width * style.weight)


def straight(style: Style, turn_deg: float = 0) -> str:
    return placed(_shaft(style, "M0,39 0,-28"), _head(style, 0, -41, 0), turn_deg=turn_deg)


def right(style: Style) -> str:
    shaft = _shaft(style, "M-21,33 V9 Q-21,-12 0,-12 H24")
    return shaft + _head(style, 37, -12, 90, 0.95)


def ahead_or_right(style: Style) -> str:
    shafts = _shaft(style, "M-13,38 V-28 M-13,30 Q-13,9 8,9 H28", 9.5)
    return shafts + _head(style, -13, -40, 0, 0.82) + _head(style, 41, 9, 90, 0.82)


def left_or_right(style: Style) -> str:
    shafts = _shaft(style, "M0,36 V12 Q0,-8 18,-8 H30 M0,12 Q0,-8 -18,-8 H-30", 9.5)
    return shafts + _head(style, 42, -8, 90, 0.75) + _head(style, -42, -8, -90, 0.75)


def u_turn(style: Style) -> str:
    shaft = _shaft(style, "M17,34 V-12 C17,-37 -17,-37 -17,-12 V20")
    return shaft + _head(style, -17, 34, 180, 0.8)


def roundabout(style: Style) -> str:
    arc = _shaft(style, "M24,-19 A31,31 0 0 0 -12,-28.5", 6.5) + _head(style, -22, -24, -112, 0.54)
    return "".join(placed(arc, turn_deg=turn) for turn in (8, 128, 248))


def two_way(style: Style) -> str:
    up = placed(straight(style), x=22)
    return up + placed(up, turn_deg=180)
