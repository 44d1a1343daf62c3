"""The `detector` recipe on GTSDB: with drawings, from synthetic scenes alone, and on foreign signs.

    python -m experiments.detection.compact --workdir=runs/detectors

It reads gtsdb, btsc, tsrd and backgrounds under $TSR_DATA.
"""

import collections
import functools
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from PIL import Image

import tsr_jax
from experiments import frame
from experiments.detection import runs
from tsr_jax.data.boxes import open_scenes
from tsr_jax.data.media import images
from tsr_jax.data.readers import open_dataset
from tsr_jax.detection import boxes
from tsr_jax.jobs.loading import load_detector

MODELS: dict[str, dict[str, Any]] = {
    "mixed": {"data": "gtsdb", "drawings": "catalogue"},
    "synthetic": {"drawings": "catalogue", "backgrounds": "backgrounds"},
}
_MODELS = flags.DEFINE_list("models", list(MODELS), "The detectors to train.")
_SPLIT = flags.DEFINE_string("split", "test", "The split of the crops, and of the scenes.")
_SIDES_PX = (24, 50, 110, 230, 480, 1000)
_SCENE_PX = (1768, 1040)
# The crops have a margin around their signs, which in TSRD is wide and not recorded.
_MIN_IOU = 0.3


def pasted(model: Path, name: str, seed: int) -> dict[str, float]:
    """The share of crops that are found, under any name: one of each class at each size."""
    rng, detector = np.random.default_rng(seed), load_detector(model)
    by_class = collections.defaultdict(list)
    for example in open_dataset(name).read(_SPLIT.value).examples:
        by_class[example.label].append(example.name)
    scenes = [x.name for x in open_scenes("gtsdb").read(_SPLIT.value).examples if not x.labels]
    found = collections.defaultdict(list)
    for paths in by_class.values():
        for side in _SIDES_PX:
            crop = Image.fromarray(images.decode(rng.choice(paths)))
            size = np.rint(np.multiply(crop.size, side / max(crop.size))).astype(int)
            scene = Image.fromarray(images.decode(rng.choice(scenes)))
            scene = scene.resize(_SCENE_PX) if side > scene.height else scene
            corner = rng.integers(scene.size - size)
            scene.paste(crop.resize(size.tolist(), Image.Resampling.BICUBIC), corner.tolist())
            answers = np.reshape([x.box_xyxy for x in detector.detect(scene)], (-1, 4))
            overlap = boxes.iou(answers, np.concatenate([corner, corner + size]))
            found[f"{side}_px"].append(overlap.max(initial=0) >= _MIN_IOU)
    shares = {size: round(float(np.mean(each)), 3) for size, each in found.items()}
    return {"all": round(float(np.mean(list(found.values()))), 3), **shares}


def study(name: str, seed: int) -> dict[str, Any]:
    run, cost = frame.trained(name, seed, recipe="detector", **MODELS[name])
    result = cost | runs.scores(run, "gtsdb", _SPLIT.value)
    for crops in ("btsc", "tsrd") if name == "mixed" else ():
        measure = functools.partial(pasted, run, crops, seed)
        result[f"pasted_{crops}"] = frame.once(f"{run.name}-{crops}-{_SPLIT.value}", measure)
    return result


def main() -> None:
    tsr_jax.prepare_process()
    results = {f"{x}-seed{seed}": study(x, seed) for x in _MODELS.value for seed in frame.seeds()}
    frame.publish("detection_compact", results)


if __name__ == "__main__":
    frame.run(main)
