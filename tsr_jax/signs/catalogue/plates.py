"""The plates that carry a pictogram."""

from tsr_jax.signs.catalogue.style import BLACK, BLUE, RED, WHITE, YELLOW, Style
from tsr_jax.signs.catalogue.svg import box, coloured, disc, line, placed, polygon, stretched

_TRIANGLE_INRADIUS = 31


def fitted(style: Style, pictogram: str) -> str:
    return placed(stretched(pictogram, style.size * style.breadth, style.size), y=-style.lift)


def _round(style: Style, colour: str) -> str:
    return coloured(WHITE, disc(0, 0, 50)) + coloured(colour, disc(0, 0, 50 - style.edge))


def prohibition(
    style: Style, pictogram: str = "", *, field: str | None = None, rim: str = RED, slashes: int = 0
) -> str:
    inside = coloured(field or style.field, disc(0, 0, 50 - style.edge - 11.5 * style.rim))
    bars = ["M-30,-30 30,30", "M30,-30 -30,30"][:slashes]
    across = coloured(RED, *(line(bar, (9 if field else 6.5) * style.rim) for bar in bars))
    return _round(style, rim) + inside + coloured(BLACK, fitted(style, pictogram)) + across


def end_of(style: Style, pictogram: str = "") -> str:
    """A greyed pictogram under a band of thin stripes, or under one bar."""
    if style.barbed or style.chinese:
        offsets = (-6.4, -3.2, 0, 3.2, 6.4)
        band = "".join(line(f"M{x},-47 {x},47", 1.6 * style.weight) for x in offsets)
    else:
        band = line("M0,-47 0,47", 11)
    return (
        _round(style, BLACK)
        + coloured(style.field, disc(0, 0, 48.4 - style.edge))
        + coloured("#555555" if style.older else "#777777", fitted(style, pictogram))
        + coloured(BLACK, placed(band, turn_deg=45))
    )


def mandatory(style: Style, pictogram: str, colour: str = BLUE) -> str:
    return _round(style, colour) + coloured(WHITE, fitted(style, pictogram))


def _triangle(style: Style, field: str, rim: str, rim_width: float) -> str:
    outer = _TRIANGLE_INRADIUS
    return (
        coloured(field if rim == BLACK else WHITE, polygon(3, outer, rounding=5))
        + coloured(rim, polygon(3, outer - 0.8 * style.edge, rounding=4))
        + coloured(field, polygon(3, outer - 0.8 * style.edge - rim_width * style.rim))
    )


def warning(style: Style, pictogram: str) -> str:
    """The pictogram's origin is the triangle's centre. There is room down to y = 18."""
    rim_width = 7 if style.warning_rim == BLACK else 9
    plate = _triangle(style, style.warning_field, style.warning_rim, rim_width)
    return placed(plate, coloured(BLACK, placed(fitted(style, pictogram), y=-1.5)), y=13)


def give_way(style: Style) -> str:
    return placed(_triangle(style, style.field, RED, 9.5), y=-13, turn_deg=180)


def octagon(style: Style, pictogram: str) -> str:
    plate = coloured(WHITE, polygon(8, 50)) + coloured(RED, polygon(8, 48.5 - style.edge))
    return plate + coloured(WHITE, fitted(style, pictogram))


def diamond(style: Style) -> str:
    middle = 21.5 * style.size / style.rim**0.5
    return (
        coloured(WHITE, polygon(4, 37, 45, rounding=3))
        + coloured(BLACK, polygon(4, 37 - style.edge / 2, 45, rounding=3))
        + coloured(WHITE, polygon(4, 35.8 - style.edge / 2, 45, rounding=2))
        + coloured(BLACK, polygon(4, middle + 0.8, 45))
        + coloured(YELLOW, polygon(4, middle, 45))
    )


def information(style: Style, pictogram: str, aspect: float = 1) -> str:
    x, y = 50 * min(aspect, 1), 50 / max(aspect, 1)
    edge = 1.3 * style.edge
    return (
        coloured(WHITE, box(-x, -y, x, y, 6))
        + coloured(BLUE, box(edge - x, edge - y, x - edge, y - edge, 5))
        + coloured(WHITE, fitted(style, pictogram))
    )
