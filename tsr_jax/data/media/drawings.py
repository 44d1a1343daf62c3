"""Reads a drawing of a sign, and cuts the sign out of it."""

import logging
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import resvg_py
from jaxtyping import UInt8
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

from tsr_jax.data.media import images
from tsr_jax.data.media.images import UnreadableImageError

Rgba = UInt8[np.ndarray, "h w 4"]

MAX_SVG_BYTES = 32 << 20
_RENDER_PX = 512
_DARKEST_BACKDROP = 200
_INK_CONTRAST = 35
_log = logging.getLogger(__name__)


def read(path: Path) -> Rgba:
    """Gives the sign alone, with straight alpha, from an SVG or any image."""
    if path.suffix.lower() == ".svg":
        return cut_out(_read_svg(path))
    image = Image.fromarray(images.decode(path, keep_alpha=True))
    image.thumbnail((2 * _RENDER_PX, 2 * _RENDER_PX))
    sign = cut_out(np.asarray(image))
    border = np.concatenate([sign[0], sign[-1], sign[:, 0], sign[:, -1]])
    if border[:, 3].min() == 255 and np.ptp(border[:, :3], axis=1).max() < _INK_CONTRAST:
        _log.warning("%s is taken as a rectangular sign; if it is not, clear its backdrop.", path)
    return sign


def render(svg: str, size: int, *, fonts: bool = False) -> Rgba:
    """Renders SVG that is known to refer to nothing outside itself."""
    options: dict[str, Any] = {"skip_system_fonts": True}
    if fonts:  # A missing font becomes Matplotlib's sans serif, which is always installed.
        from matplotlib import font_manager

        options = dict.fromkeys(("font_family", "serif_family", "sans_serif_family"), "DejaVu Sans")
        options["font_files"] = [str(font_manager.findfont("DejaVu Sans"))]
    png = resvg_py.svg_to_bytes(svg, width=size, height=size, dpi=96, **options)
    return images.decode(bytes(png), keep_alpha=True)


def _read_svg(path: Path) -> Rgba:
    from tsr_jax.data.media.svg_colours import resolve_colours  # The catalogue needs no CSS.

    try:
        if path.stat().st_size > MAX_SVG_BYTES:
            raise ValueError("over the limit of 32 MiB")
        root = ElementTree.parse(path).getroot()
        for element in root.iter():
            for name, target in list(element.attrib.items()):
                if name.endswith("href") and not target.startswith(("#", "data:")):
                    if element.tag.lower().endswith(("image", "use")):
                        raise ValueError("it links to an outside picture; embed that")
                    del element.attrib[name]
        resolve_colours(root)
        svg = ElementTree.tostring(root, "unicode")
        lettered = any("".join(text.itertext()).strip() for text in root.iterfind(".//{*}text"))
        if lettered:
            _log.warning("%s has text, which may get another font; turn it into paths.", path)
        drawing = render(svg, _RENDER_PX, fonts=lettered)
        # A small sign on a large page.
        if max(cut_out(drawing).shape) < _RENDER_PX / 4:
            return render(svg, 4 * _RENDER_PX, fonts=lettered)
        return drawing
    except (ElementTree.ParseError, ValueError, LookupError, OSError, RecursionError) as error:
        raise UnreadableImageError(f"cannot be used as an SVG: {error}") from error


def cut_out(drawing: Rgba) -> Rgba:
    """Drops a light backdrop, the margins and specks, and paints holes inside the sign white."""
    if not (drawing[..., 3] > 128).any():
        raise UnreadableImageError("empty: it shows no sign")
    drawing = trim(drawing)
    colour, alpha = drawing[..., :3].astype(np.float32), drawing[..., 3] / np.float32(255)
    on_white = colour * alpha[..., None] + 255 * (1 - alpha[..., None])
    if np.ptp(on_white, axis=(0, 1)).max() < _INK_CONTRAST:
        raise UnreadableImageError("empty: it shows no sign")
    corners = ([0, 0, -1, -1], [0, -1, 0, -1])
    # A tightly cropped triangle covers two corners.
    light = (on_white[corners].min(-1) > _DARKEST_BACKDROP) & (alpha[corners] > 0.9)
    if light.sum() >= 2 and alpha.mean() > 0.98:
        backdrop = np.median(on_white[corners][light], 0)
        alpha = _convex_hull(_large_components(abs(on_white - backdrop).max(-1) > _INK_CONTRAST))
    solid = ndimage.binary_erosion(ndimage.binary_fill_holes(alpha > 0.5))
    colour = np.where(solid[..., None], on_white, colour)
    alpha = np.where(solid, 1, alpha)
    return trim(np.rint(np.dstack([colour, 255 * alpha])).astype(np.uint8))


def _large_components(inked: np.ndarray) -> np.ndarray:
    """Keeps the large connected components, dropping specks, a caption or a line along an edge."""
    shapes, count = ndimage.label(ndimage.binary_fill_holes(inked))
    areas = np.bincount(shapes.ravel())[1:]
    if not count or areas.max() < 16:
        raise UnreadableImageError("empty: it shows no sign")
    return np.isin(shapes, 1 + np.flatnonzero(areas >= 0.15 * areas.max()))


def trim(drawing: Rgba) -> Rgba:
    return np.asarray(drawing[ndimage.find_objects((drawing[..., 3] > 32).astype(np.uint8))[0]])


def _convex_hull(inked: np.ndarray) -> np.ndarray:
    """Fills the convex hull. Signs are convex, so this keeps a white field whose rim has gaps."""
    points = np.argwhere(inked & ~ndimage.binary_erosion(inked))[:, ::-1]
    corners = points[spatial.ConvexHull(points, qhull_options="QJ").vertices]
    mask = Image.new("L", inked.shape[::-1])
    ImageDraw.Draw(mask).polygon([tuple(corner) for corner in corners.tolist()], fill=1)
    return np.asarray(mask, np.float32)


def to_square(drawing: Rgba, size: int) -> UInt8[np.ndarray, "size size 4"]:
    """Stretches, as a crop would be, inside a clear border of one pixel. Alpha is premultiplied."""
    image = Image.fromarray(drawing).convert("RGBa")
    inner = image.resize((size - 2, size - 2), Image.Resampling.BILINEAR)
    return np.pad(np.asarray(inner), ((1, 1), (1, 1), (0, 0)))
