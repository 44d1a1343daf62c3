"""Real images of no sign, cut from GTSDB's road scenes."""

import collections
from collections.abc import Iterator

import numpy as np

from tsr_jax.data import files, images
from tsr_jax.data.readers import locate

SCENES = 150
_FIRST_TEST_SCENE = 600


def sign_free(split: str, per_scene: int, seed: int) -> Iterator[np.ndarray]:
    """Squares of 24 to 128 px that touch no labelled sign. A few may show unlabelled ones."""
    folder, rng = locate("gtsdb"), np.random.default_rng(seed)
    boxes = collections.defaultdict(list)
    for row in np.loadtxt(folder / "gt.txt", str, delimiter=";"):
        boxes[int(row[0].partition(".")[0])].append(row[1:5].astype(int))
    scenes = [
        path
        for path in files.find_images(folder)
        if (int(path.stem) >= _FIRST_TEST_SCENE) == (split == "test")
    ]
    for path in scenes[:SCENES]:
        scene, wanted = images.decode(path), per_scene
        while wanted:
            side = round(24 * (128 / 24) ** rng.random())
            y, x = rng.integers(np.array(scene.shape[:2]) - side)
            if not any(
                x <= right and left < x + side and y <= bottom and top < y + side
                for left, top, right, bottom in boxes[int(path.stem)]
            ):
                wanted -= 1
                yield scene[y : y + side, x : x + side]
