"""Synthetic crops and footage of any length, made once in the workdir."""

import functools
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from experiments import frame
from tsr_jax.data.media import images, video
from tsr_jax.signs.synthesis import backgrounds
from tsr_jax.signs.synthesis.config import Processes
from tsr_jax.signs.synthesis.export import write_samples
from tsr_jax.signs.synthesis.source import Artwork

_RATE, _FRAME_PX, _FRAMES_A_SIGN = 30, (640, 360), 45


@functools.cache
def _samples() -> list[tuple[str, images.Pixels]]:
    folder = frame.workdir() / "samples"
    if not folder.exists():
        write_samples(folder, Artwork(), Processes(), per_class=5, size=48, seed=0)
    return [(x.parent.name, images.decode(x)) for x in sorted(folder.glob("train/*/*.png"))]


def crops(count: int) -> Path:
    """Class folders of JPEG files that all differ."""

    def write() -> None:
        rng, samples = np.random.default_rng(0), _samples()
        for number in range(count):
            label, pixels = samples[number % len(samples)]
            (folder / label).mkdir(parents=True, exist_ok=True)
            grain = rng.integers(8, size=pixels.shape, dtype=np.uint8)
            Image.fromarray(pixels ^ grain).save(folder / label / f"{number}.jpg", quality=90)

    folder = frame.workdir() / f"crops{count}"
    frame.once(folder.name, write)
    return folder


def footage(count: int) -> Path:
    """A video in which one sign after another drifts by."""
    path, scenes, samples = (
        frame.workdir() / f"frames{count}.mp4",
        backgrounds.procedural(),
        _samples(),
    )
    if not path.exists():
        with video.writing(path, Fraction(_RATE)) as add:
            for number in range(count):
                sign, age = divmod(number, _FRAMES_A_SIGN)
                picture = Image.fromarray(scenes[sign % 7]).resize(_FRAME_PX)
                picture.paste(Image.fromarray(samples[sign % 7 * 50][1]), (350 + 4 * age, 120))
                add(video.Frame(number / _RATE, np.asarray(picture)))
    return path
