"""Small made-up data for the tests."""

import hashlib

import numpy as np
from PIL import Image, ImageDraw

from tsr_jax.signs import catalogue

CLASSES = ("=1+1", "<b>x", "Überholverbot")
TINY = {
    "steps": 60,
    "batch_size": 16,
    "image_size": 16,
    "width": 0.5,
    "validations": 3,
    "checkpoint_every": 10,
    "log_every": 5,
    "validation_share": 0.2,
}


def as_flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def sign(kind, rng):
    """A red disc, a blue square, a yellow triangle or a green bar, on noise."""
    image = Image.fromarray(rng.integers(60, 140, (30, 28, 3), np.uint8))
    draw, (x, y) = ImageDraw.Draw(image), rng.integers(2, 6, 2)
    if kind == 0:
        draw.ellipse((x, y, x + 20, y + 20), "red")
    elif kind == 1:
        draw.rectangle((x, y, x + 20, y + 20), "blue")
    elif kind == 2:
        draw.polygon((x + 10, y, x + 20, y + 20, x, y + 20), "yellow")
    else:
        draw.rectangle((x, y + 7, x + 20, y + 13), "lime")
    return image


def write_classes(folder, names, count, seed, kinds=None):
    rng = np.random.default_rng(seed)
    for name, kind in zip(names, kinds or range(len(names)), strict=True):
        (folder / name).mkdir(parents=True)
        for index in range(count):
            sign(kind, rng).save(folder / name / f"{index}.png")


def write_images(root, *paths):
    """A different image at each path."""
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.frombuffer(hashlib.shake_128(str(path).encode()).digest(48), np.uint8)
        Image.fromarray(pixels.reshape(4, 4, 3)).save(root / path)


def write_drawings(folder, meanings):
    """An SVG from the catalogue for each name."""
    documents = dict(catalogue.signs("germany"))
    for name, meaning in meanings.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.svg").write_text(documents[meaning])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_harvest(folder):
    """Three tracks of two crops, as `tsr harvest` leaves them."""
    folder.mkdir()
    rows = ["path,track,label,proposed,confidence"]
    for track, answer in enumerate(["stop,0.9", "stop,0.6", "unknown,0.7"], 1):
        for frame in range(2):
            Image.new("RGB", (30, 30), (80 * track, 99 * frame, 0)).save(
                folder / f"{track}_{frame}.png"
            )
            rows.append(f"{track}_{frame}.png,{track},,{answer}")
    (folder / "crops.csv").write_text("\n".join(rows) + "\n")
    return folder
