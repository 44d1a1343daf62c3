"""Digits and a few letters as strokes, so that no font is needed and any weight can be drawn."""

import re

from tsr_jax.signs.catalogue import svg
from tsr_jax.signs.catalogue.style import Style

# Centre lines in a box 10 wide and 20 high.
_ENGINEERED = {
    "0": "M0,5 C0,-1.6 10,-1.6 10,5 L10,15 C10,21.6 0,21.6 0,15 Z",
    "1": "M0,4 L5,0.2 L5,21.4",
    "2": "M0.2,4.6 C0.4,-1.6 10,-1.6 9.8,4.8 C9.8,6.6 9,7.8 8,9.2 L0.4,19.8 L11,19.8",
    "3": "M0.2,4 C1,-1.6 9.6,-1.2 9.6,4.8 C9.6,8 7.4,9.6 3.8,9.6 C8,9.6 10,11.4 10,15 C10,21.4 0.6,21.6 0,15.8",
    "4": "M6,-1.2 L0,15.6 L11.4,15.6 M8.4,8.4 L8.4,21.4",
    "5": "M10,0.2 L1,0.2 L0.6,9.8 C3.4,5.8 10,6.4 10,13 C10,21.8 1,21.8 0,15.8",
    "6": "M7,-1.2 L1,11 C-3,22.6 10,22.4 10,14.2 C10,8.6 4.6,7.4 1.4,10.4",
    "7": "M0,4 L0,0.2 L10,0.2 L3,21.4",
    "8": "M5,9.4 C-1.2,9.2 -1.2,0 5,0 C11.2,0 11.2,9.2 5,9.4 C-1.8,9.6 -1.8,20 5,20 C11.8,20 11.8,9.6 5,9.4 Z",
    "9": "M3,21.2 L9,9 C13,-2.6 0,-2.4 0,5.8 C0,11.4 5.4,12.6 8.6,9.6",
    "S": "M10,2.4 C7,-1.2 0.2,-0.8 0.2,4.8 C0.2,11.6 10,8 10,14.8 C10,21 3,21.2 -0.4,17.2",
    "T": "M-1.4,0.2 L11.4,0.2 M5,0 L5,21.4",
    "P": "M0.4,21.4 L0.4,0.2 L4.6,0.2 C12.4,0.2 12.4,11 4.6,11 L0.4,11",
}
_ROUNDED = _ENGINEERED | {
    "0": "M0,10 C0,3 1,0 5,0 C9,0 10,3 10,10 C10,17 9,20 5,20 C1,20 0,17 0,10 Z",
    "1": "M1,3.4 L5,0.4 L5,21.4",
    "2": "M0.2,5.6 C0,-1.8 10,-1.8 9.8,5.2 C9.6,11 1,12 0.4,19.8 L11,19.8",
    "3": "M0,0.2 L9.2,0.2 L3.6,8.2 C12.2,7 12,20 4.8,20 C2.4,20 0.8,19 -0.2,16.8",
    "4": "M7.8,21.4 L7.8,0.4 L0,14.8 L11.6,14.8",
    "6": "M9.4,3.4 C8,-1.6 0,-2 0,9 L0,14 C0,22 10,22 10,14 C10,6.4 1.4,6.4 0,12.4",
    "7": "M-0.6,0.2 L10,0.2 C6,7 4,13 3.6,21.4",
    "9": "M0.6,16.6 C2,21.6 10,22 10,11 L10,6 C10,-2 0,-2 0,6 C0,13.6 8.6,13.6 10,7.6",
}
# The older German digits have a round-topped 3, and a 6 and a 9 with open, bent stems.
_OLDER = _ROUNDED | {
    "3": _ENGINEERED["3"],
    "6": "M8,0 C2,1 0,7 0,14 C0,22 10,22 10,14 C10,7 2,6.6 0.2,12",
    "9": "M2,20 C8,19 10,13 10,6 C10,-2 0,-2 0,6 C0,13 8,13.4 9.8,8",
}


def text(characters: str, style: Style, *, width: float, height: float, stroke: float) -> str:
    """Centres a line on the origin. The sizes are those of one character's centre line."""
    glyphs = _OLDER if style.older else _ROUNDED if style.digits == "rounded" else _ENGINEERED
    stroke *= style.weight
    gap = stroke + style.spacing * width
    advances = [width * (0.5 if character == "1" else 1) + gap for character in characters]
    left = (gap - sum(advances)) / 2
    paths = []
    for character, advance in zip(characters, advances, strict=True):
        paths.append(_fitted(glyphs[character.replace("O", "0")], left, width, height))
        left += advance
    return svg.line(" ".join(paths), stroke)


def number(value: int, style: Style) -> str:
    width, height, stroke = {1: (20, 40, 6.6), 2: (17, 34, 5.6), 3: (12, 33, 4.9)}[len(str(value))]
    return text(str(value), style, width=width, height=height, stroke=stroke)


def _fitted(path: str, left: float, width: float, height: float) -> str:
    def move(point: re.Match[str]) -> str:
        x, y = float(point[1]), float(point[2])
        return f"{left + x * width / 10:.2f},{(y / 20 - 0.5) * height:.2f}"

    return re.sub(r"(-?[\d.]+),(-?[\d.]+)", move, path)
