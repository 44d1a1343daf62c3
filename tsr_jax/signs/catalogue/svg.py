"""The few SVG shapes that signs are composed of.

A plate spans -50 to 50 on both axes, with y downwards. Shapes take the colour of the `coloured`
group around them.
"""

import math

_MITRED = 'stroke-linejoin="miter" stroke-miterlimit="2"'


def document(body: str) -> str:
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-56 -56 112 112" fill="currentColor" '
        f'stroke-linejoin="round">{body}</svg>'
    )


def coloured(colour: str, *shapes: str) -> str:
    return f'<g color="{colour}">{"".join(shapes)}</g>'


def area(path: str, rounding: float = 0) -> str:
    """A filled outline, grown by `rounding` so that its corners are round."""
    return f'<path d="{path}Z" fill-rule="evenodd" {_stroke(2 * rounding)}/>'


def line(path: str, width: float, ends: str = _MITRED) -> str:
    return f'<path d="{path}" fill="none" {_stroke(width)} {ends}/>'


def _stroke(width: float) -> str:
    return f'stroke="currentColor" stroke-width="{width}"'


def limb(path: str, width: float) -> str:
    return line(path, width, 'stroke-linecap="round"')


def disc(x: float, y: float, radius: float) -> str:
    return f'<circle cx="{x}" cy="{y}" r="{radius}"/>'


def ring(x: float, y: float, radius: float, width: float) -> str:
    return f'<circle cx="{x}" cy="{y}" r="{radius}" fill="none" {_stroke(width)}/>'


def box(left: float, top: float, right: float, bottom: float, rounding: float = 0) -> str:
    width, height = right - left, bottom - top
    return f'<rect x="{left}" y="{top}" width="{width}" height="{height}" rx="{rounding}"/>'


def polygon(sides: int, inradius: float, turn_deg: float = 0, rounding: float = 0) -> str:
    """A regular polygon about the origin, resting on a side unless it is turned."""
    radius = (inradius - rounding) / math.cos(math.pi / sides)
    angles = (math.radians(90 + turn_deg + (i + 0.5) * 360 / sides) for i in range(sides))
    corners = (f"{radius * math.cos(a):.2f},{radius * math.sin(a):.2f}" for a in angles)
    return area("M" + " ".join(corners), rounding)


def placed(*shapes: str, x: float = 0, y: float = 0, scale: float = 1, turn_deg: float = 0) -> str:
    transform = f"translate({x} {y}) rotate({turn_deg}) scale({scale})"
    return f'<g transform="{transform}">{"".join(shapes)}</g>'


def stretched(shape: str, across: float, down: float) -> str:
    return f'<g transform="scale({across} {down})">{shape}</g>'


def mirrored(shape: str) -> str:
    return stretched(shape, -1, 1)


def symmetric(half: str) -> str:
    return half + mirrored(half)
