"""Reads a drawing of a sign, and cuts the sign out of it."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import resvg_py
from jaxtyping import UInt8
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

from tsr_jax.data import images
from tsr_jax.data.images import UnreadableImageError

Rgba = UInt8[np.ndarray, "h w 4"]

MAX_SVG_BYTES = 32 << 20
_RENDER_PX = 512
_NEAR_WHITE = 235


def read(path: Path) -> Rgba:
    """Gives the sign alone, with straight alpha, from an SVG or any image."""
    if path.suffix.lower() == ".svg":
        return cut_out(_read_svg(path))
    image = Image.fromarray(images.decode(path, keep_alpha=True))
    image.thumbnail((2 * _RENDER_PX, 2 * _RENDER_PX))
    return cut_out(np.asarray(image))


def render(svg: str, size: int, *, fonts: bool = False) -> Rgba:
    """Renders SVG that is known to refer to nothing outside itself."""
    png = resvg_py.svg_to_bytes(svg, width=size, height=size, dpi=96, skip_system_fonts=not fonts)
    return images.decode(bytes(png), keep_alpha=True)


def _read_svg(path: Path) -> Rgba:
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
        svg = ElementTree.tostring(root, "unicode")
        plain = render(svg, _RENDER_PX)
        if not any("".join(text.itertext()).strip() for text in root.iterfind(".//{*}text")):
            return plain
        lettered = render(svg, _RENDER_PX, fonts=True)
        if np.array_equal(lettered, plain):
            raise ValueError("its text needs a font that is not installed; turn it into paths")
        return lettered
    except (ElementTree.ParseError, ValueError, OSError, RecursionError) as error:
        raise UnreadableImageError(f"cannot be used as an SVG: {error}") from error


def cut_out(drawing: Rgba) -> Rgba:
    """Drops a white backdrop and the margins, and paints holes inside the sign white."""
    colour, alpha = drawing[..., :3].astype(np.float32), drawing[..., 3] / np.float32(255)
    on_white = colour * alpha[..., None] + 255 * (1 - alpha[..., None])
    inked = on_white.min(-1) < _NEAR_WHITE
    if inked.sum() < 16 or np.ptp(on_white, axis=(0, 1)).max() < 8:
        raise UnreadableImageError("empty: it shows no sign")
    corners = ([0, 0, -1, -1], [0, -1, 0, -1])
    if alpha[corners].min() > 0.5 and not inked[corners].any():
        alpha = _convex_outline(inked)
    solid = ndimage.binary_erosion(ndimage.binary_fill_holes(alpha > 0.5))
    colour = np.where(solid[..., None], on_white, colour)
    alpha = np.where(solid, 1, alpha)
    return trim(np.rint(np.dstack([colour, 255 * alpha])).astype(np.uint8))


def trim(drawing: Rgba) -> Rgba:
    return np.asarray(drawing[ndimage.find_objects((drawing[..., 3] > 32).astype(np.uint8))[0]])


def _convex_outline(inked: np.ndarray) -> np.ndarray:
    """Signs are convex, so this keeps a white field even if its rim has gaps."""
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
