"""Frames a second of `detect` on GTSDB's scenes, beside the same weights and steps in PyTorch.

    python -m experiments.detection.speed --workdir=runs/speed --torch_python=PYTHON

Both decode the files, run the pyramid and NMS, and name the crops. They take turns.
"""

import json
import os
import time
from pathlib import Path

import flax.linen as nn
import numpy as np
from absl import flags
from flax import traverse_util

import tsr_jax
from experiments import frame, twin
from experiments.layers import layers_of, save_layers
from tsr_jax.arrays import Variables
from tsr_jax.data.boxes import open_scenes
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD
from tsr_jax.jobs.loading import load_detector
from tsr_jax.models.compact import Compact
from tsr_jax.models.compact_backbone import CompactBackbone

_MODEL = flags.DEFINE_string("model", "detector", "A compact detector with a compact classifier.")
_SCENES, _PARTS = 50, ("network", "head")


def save_weights(
    name: str, network: nn.Module, variables: Variables, shape: tuple[int, ...]
) -> list[str]:
    """Writes a model's backbone and its head for PyTorch, and gives the two paths."""
    inner, head = ({x: y.get(part, {}) for x, y in variables.items()} for part in _PARTS)
    paths = [frame.workdir() / f"{name}_{part}.npz" for part in _PARTS]
    save_layers(paths[0], layers_of(network, inner, shape))
    np.savez(paths[1], **traverse_util.flatten_dict(head, sep="/"))
    return list(map(str, paths))


def benchmark() -> dict[str, object]:
    detector = load_detector(_MODEL.value)
    classifier = detector.classifier
    assert classifier is not None
    paths = [x.name for x in open_scenes("gtsdb").read("test").examples[:_SCENES]]
    job = {
        "detector": save_weights(
            "detector", CompactBackbone(), detector.stored.variables, (32, 32, 3)
        ),
        "classifier": save_weights(
            "classifier", Compact(), classifier.stored.variables, (32, 32, 4)
        ),
        "paths": paths,
        "classes": [*classifier.classes, "unknown"],
        "threshold": DEFAULT_THRESHOLD,
        "unknown_logit": classifier.threshold,
        "logit_scale": classifier.network_recipe.architecture.logit_scale,
        "view_share": classifier.preprocessing.view_share,
    }
    turns = []
    with twin.started("experiments.detection.torch_twin") as ask:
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
    frame.publish("detection_speed", frame.once(f"speed-{Path(_MODEL.value).name}", benchmark))


if __name__ == "__main__":
    frame.run(main)
