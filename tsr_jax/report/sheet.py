"""A contact sheet: labelled rows of thumbnails."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw

_CELL_PX, _GAP_PX, _LABEL_PX = 64, 2, 170


def contact_sheet(rows: Mapping[str, Sequence[np.ndarray]]) -> Image.Image:
    pitch = _CELL_PX + _GAP_PX
    columns = max(map(len, rows.values()))
    sheet = Image.new("RGB", (_LABEL_PX + columns * pitch, len(rows) * pitch), "white")
    draw = ImageDraw.Draw(sheet)
    for row, (label, images) in enumerate(rows.items()):
        middle = (8, row * pitch + _CELL_PX // 2)
        draw.text(middle, label.replace("_", " "), "black", anchor="lm", font_size=15)
        for column, pixels in enumerate(images):
            cell = Image.fromarray(pixels).resize((_CELL_PX, _CELL_PX), Image.Resampling.BICUBIC)
            sheet.paste(cell, (_LABEL_PX + column * pitch, row * pitch))
    return sheet
