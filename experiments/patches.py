"""Real images of no sign, cut from GTSDB's road scenes."""

from collections.abc import Iterator

import numpy as np

from tsr_jax.data.boxes import open_scenes
from tsr_jax.data.media import images

SCENES = 150


def sign_free(split: str, per_scene: int, seed: int) -> Iterator[np.ndarray]:
    """Squares of 24 to 128 px that touch no labelled sign. A few may show unlabelled ones."""
    rng = np.random.default_rng(seed)
    for scene in open_scenes("gtsdb").read(split).examples[:SCENES]:
        pixels, wanted = images.decode(scene.name), per_scene
        while wanted:
            side = round(24 * (128 / 24) ** rng.random())
            y, x = rng.integers(np.array(pixels.shape[:2]) - side)
            if not any(
                x < right and left < x + side and y < bottom and top < y + side
                for left, top, right, bottom in scene.boxes_xyxy
            ):
                wanted -= 1
                yield pixels[y : y + side, x : x + side]
