"""How often a model answers `unknown`: on its own signs, on other signs, and on no sign.

    python -m experiments.unknown --workdir=runs/unknown --model=signs

It reads gtsrb, btsc and gtsdb under $TSR_DATA. Choose settings with --split=train only.
"""

import collections
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from absl import flags

import tsr_jax
from experiments import frame
from tsr_jax.data import files, images
from tsr_jax.data.readers import locate, open_dataset

_MODEL = flags.DEFINE_string("model", "signs", "The model.")
_SPLIT = flags.DEFINE_enum("split", "test", ["train", "test"], "Which part of each data set.")
_PATCHES_PER_SCENE = {"quick": 20, "paper": 200}
_FIRST_TEST_SCENE = 600
# These hold signs both inside and outside any model's classes.
_MIXED = ("speed_limit_mixed", "mandatory_direction_mixed")


def sign_free_patches(seed: int) -> Iterator[np.ndarray]:
    """Squares of 24 to 128 px that touch no labelled sign. A few may show unlabelled ones."""
    folder, rng = locate("gtsdb"), np.random.default_rng(seed)
    boxes = collections.defaultdict(list)
    for row in np.loadtxt(folder / "gt.txt", str, delimiter=";"):
        boxes[int(row[0].partition(".")[0])].append(row[1:5].astype(int))
    scenes = [
        s
        for s in files.find_images(folder)
        if (int(s.stem) >= _FIRST_TEST_SCENE) == (_SPLIT.value == "test")
    ]
    for path in scenes[:150]:
        scene, wanted = images.decode(path), _PATCHES_PER_SCENE[frame.BUDGET.value]
        while wanted:
            side = round(24 * (128 / 24) ** rng.random())
            y, x = rng.integers(np.array(scene.shape[:2]) - side)
            if not any(
                x <= right and left < x + side and y <= bottom and top < y + side
                for left, top, right, bottom in boxes[int(path.stem)]
            ):
                wanted -= 1
                yield scene[y : y + side, x : x + side]


def main() -> None:
    tsr_jax.prepare_process()
    model = tsr_jax.load(_MODEL.value)

    def called_unknown(given: Iterable[Any]) -> dict[str, float]:
        answers = [result.label == "unknown" for result in model.predict(given)]
        return {"images": len(answers), "unknown": round(float(np.mean(answers)), 4)}

    german, belgian = (open_dataset(name).read(_SPLIT.value).examples for name in ("gtsrb", "btsc"))
    results = {
        "model": _MODEL.value,
        "gtsrb_signs": called_unknown(x.name for x in german),
        "btsc_signs_in_its_classes": called_unknown(
            x.name for x in belgian if x.label in model.classes
        ),
        "btsc_signs_outside_its_classes": called_unknown(
            x.name for x in belgian if x.label not in model.classes + _MIXED
        ),
        "gtsdb_patches": called_unknown(
            x for seed in frame.seeds() for x in sign_free_patches(seed)
        ),
    }
    frame.publish("unknown", results)


if __name__ == "__main__":
    frame.run(main)
