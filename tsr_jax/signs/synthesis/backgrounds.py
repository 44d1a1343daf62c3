"""What lies behind a synthetic sign: a user's photos, or procedural roadside scenes."""

import functools
import logging
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageDraw

from tsr_jax.data import files
from tsr_jax.data.media import images
from tsr_jax.errors import TsrError

_SIZE = 128
_PAINTED = 400
# They are all kept on the device.
_MAX_PHOTOS = 2000
_SKIES = ((250, 250, 250), (150, 185, 235), (205, 215, 230), (40, 45, 70))
_THINGS = ((50, 75, 35), (95, 120, 50), (70, 55, 40), (25, 25, 25), (150, 125, 60), (120, 120, 125))
_WALLS = ((200, 195, 180), (150, 80, 60), (230, 225, 220), (100, 100, 105), (200, 170, 120))
_log = logging.getLogger(__name__)


def from_photos(folder: Path) -> UInt8[np.ndarray, "n size size 3"]:
    paths = list(files.find_images(folder))
    if len(paths) > _MAX_PHOTOS:
        _log.info("%s: using %d of the photos, evenly spaced.", folder, _MAX_PHOTOS)
        paths = [paths[index * len(paths) // _MAX_PHOTOS] for index in range(_MAX_PHOTOS)]
    photos = []
    for path in paths:
        try:
            photos.append(images.resize(images.decode(path), _SIZE))
        except images.UnreadableImageError as error:
            _log.warning("%s is left out: %s.", path, error)
    if not photos:
        raise TsrError(f"{folder} has no readable photo; leave out --backgrounds to use our own.")
    return np.stack(photos)


def patch(whole: np.ndarray, size: int, rng: np.random.Generator) -> UInt8[np.ndarray, "s s 3"]:
    """A random crop, too small to hold the picture's subject, like a false positive's."""
    side = round(len(whole) * rng.uniform(0.2, 0.45))
    y, x = rng.integers(len(whole) - side + 1, size=2)
    return images.resize(whole[y : y + side, x : x + side], size)


@functools.cache
def procedural() -> UInt8[np.ndarray, "n size size 3"]:
    rng = np.random.default_rng(0)
    return np.stack([_paint(rng) for _ in range(_PAINTED)])


def _paint(rng: np.random.Generator) -> np.ndarray:
    def shade(palette: tuple[tuple[int, int, int], ...]) -> tuple[int, ...]:
        base = np.array(palette[rng.integers(len(palette))]) * rng.uniform(0.7, 1.2)
        return tuple(np.clip(base + rng.normal(0, 10, 3), 0, 255).astype(int).tolist())

    canvas = Image.new("RGB", (_SIZE, _SIZE), shade(_SKIES if rng.random() < 0.5 else _THINGS))
    draw = ImageDraw.Draw(canvas)
    for _ in range(rng.integers(0, 4)):  # Buildings, with rows of windows, bricks or slats.
        left, top = rng.integers(-40, _SIZE - 20, 2).tolist()
        width, height, pitch_x, pitch_y = rng.integers((30, 30, 5, 4), (140, 140, 40, 30)).tolist()
        draw.rectangle((left, top, left + width, top + height), shade(_WALLS))
        pane, (share_x, share_y) = shade(_THINGS + _WALLS), rng.uniform(0.2, 1, 2)
        for x in range(left + 2, left + width - pitch_x, pitch_x):
            for y in range(top + 2, top + height - pitch_y, pitch_y):
                draw.rectangle((x, y, x + share_x * pitch_x, y + share_y * pitch_y), pane)
    for _ in range(rng.choice((0, 4, 20, 70))):  # Trunks, branches and wires.
        points = rng.uniform(0, _SIZE, 2) + np.cumsum(rng.normal(0, (14, 26), (4, 2)), 0)
        draw.line(points.ravel().tolist(), shade(_THINGS), int(1 + 5 * rng.random() ** 4))
    for _ in range(rng.integers(0, 3)):  # Foliage.
        colour = np.array(shade(_THINGS))
        leaves = colour * (1 + 0.8 * _fractal_noise(rng, roughness=1.1))[..., None]
        mask = _fractal_noise(rng, rng.uniform(0.5, 1)) > rng.uniform(-0.3, 0.4)
        canvas.paste(Image.fromarray(np.uint8(leaves.clip(0, 255))), mask=Image.fromarray(mask))
    mottled = np.asarray(canvas) * (1 + rng.uniform(0, 0.5) * _fractal_noise(rng, 0.8))[..., None]
    return mottled.clip(0, 255).astype(np.uint8)


def _fractal_noise(rng: np.random.Generator, roughness: float) -> np.ndarray:
    """Five octaves of value noise, with a standard deviation of a half."""
    total = np.zeros((_SIZE, _SIZE), np.float32)
    for octave in range(5):
        knots = Image.fromarray(rng.standard_normal((4 << octave, 4 << octave), np.float32))
        smooth = np.asarray(knots.resize(total.shape, Image.Resampling.BILINEAR))
        total += roughness**octave * smooth
    return np.asarray(total / (2 * total.std()))
