"""Frames a second of `detect` on GTSDB's scenes, beside the same weights and steps in PyTorch.

    python -m experiments.detection.speed --workdir=runs/speed --torch_python=PYTHON

Both decode the files, run the pyramid, suppress, and name the crops. They take turns.
"""

import json
import os
import time
from pathlib import Path

import numpy as np
from absl import flags
from flax import traverse_util

import tsr_jax
from experiments import frame, twin
from tsr_jax.data.boxes import open_scenes
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD

_MODEL = flags.DEFINE_string("model", "detector", "A compact detector with a compact classifier.")
_SCENES = 50


def race() -> dict[str, object]:
    detector, weights = tsr_jax.load(_MODEL.value), frame.workdir() / "weights.npz"
    classifier = detector.classifier
    both = {"detector": detector.stored.variables, "classifier": classifier.stored.variables}
    weights.parent.mkdir(parents=True, exist_ok=True)
    np.savez(weights, **traverse_util.flatten_dict(both, sep="/"))
    paths = [x.name for x in open_scenes("gtsdb").read("test").examples[:_SCENES]]
    job = {
        "weights": str(weights),
        "paths": paths,
        "classes": [*classifier.classes, "unknown"],
        "threshold": DEFAULT_THRESHOLD,
        "unknown_logit": classifier.threshold,
        "logit_scale": classifier.recipe.architecture.logit_scale,
        "view_share": classifier.preprocessing.view_share,
    }
    turns = []
    with twin.started(Path(__file__).with_name("torch_twin.py")) as ask:
        ask(job)
        for _ in range(1 + twin.turns()):
            began = time.perf_counter()
            ours = detector.detect(paths)
            seconds, theirs = time.perf_counter() - began, ask("detect")
            turns.append((len(paths) / seconds, len(paths) / theirs["seconds"]))
    answers = {json.dumps([x.path, x.label]) for x in ours}, set(map(json.dumps, theirs["found"]))
    return twin.summary(turns[1:], "frames_per_s") | {
        "answers_in_common": round(len(answers[0] & answers[1]) / len(answers[0] | answers[1]), 3)
    }


def main() -> None:
    os.environ["JAX_PLATFORMS"] = "cpu"
    tsr_jax.prepare_process()
    frame.publish("detection_speed", frame.once("speed", race))


if __name__ == "__main__":
    frame.run(main)
