"""Draws labelled boxes on a picture."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageDraw, ImageFont

KNOWN_COLOUR, OTHER_COLOUR, WRONG_COLOUR = "#3ddc4a", "#ffc400", "#ff3d8b"


class CaptionedBox(NamedTuple):
    box_xyxy: Sequence[float]
    text: str
    colour: str


def draw_boxes(pixels: UInt8[np.ndarray, "h w 3"], boxes: Iterable[CaptionedBox]) -> np.ndarray:
    """The text goes beside its box, since signs on one pole stand above each other."""
    image = Image.fromarray(pixels)
    draw, line_px = ImageDraw.Draw(image), max(1, round(max(image.size) / 700))
    font = _font(max(11, 7 * line_px))
    for (left, top, right, bottom), text, colour in boxes:
        outer = (left - line_px, top - line_px, right + line_px - 1, bottom + line_px - 1)
        draw.rectangle(outer, outline=colour, width=line_px)
        if text := " ".join(text.split()):
            width = font.getlength(text) + 3 * line_px
            x = max(0, right + 2 * line_px if right + width < image.width else left - width)
            corner = (x, max(0, top - line_px))
            padded = np.add(draw.textbbox(corner, text, font), (-1, -2, 1, 2))
            draw.rectangle(padded.tolist(), colour)
            draw.text(corner, text, "black", font)
    return np.asarray(image)


@functools.cache
def _font(size_px: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's own font has the accented letters that Pillow's lacks."""
    from matplotlib import get_data_path

    return ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", size_px)
