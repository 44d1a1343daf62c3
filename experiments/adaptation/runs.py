"""The models that both experiments train and score. In one workdir, they share them."""

import os
from pathlib import Path
from typing import Any

import numpy as np

import tsr_jax
from experiments import frame
from tsr_jax.data.class_names import GTSRB, class_indices
from tsr_jax.data.readers import open_dataset
from tsr_jax.signs.adaptation.rounds import Adapted

ARTWORK: dict[str, dict[str, Any]] = {
    "gtsrb": {"drawings": "drawings/gtsrb"},
    "btsc": {"drawings": "drawings/BE", "names": Path(__file__).with_name("belgian_names.csv")},
    "tsrd": {"drawings": "catalogue:china"},
}
_ROUND: dict[str, dict[str, Any]] = {"quick": {}, "paper": {"steps": 3000}}


def german(kind: str, seed: int) -> Path:
    """Trained on GTSRB alone."""
    recipe = "polynomial" if kind == "polynomial" else "signs"
    return frame.trained(f"german_{kind}", seed, data="gtsrb", recipe=recipe)[0]


def score(model: Path, target: str) -> dict[str, Any]:
    """On the test split's distinct images of the classes that GTSRB has."""
    scores = frame.classifier_scores(model, target)
    counted = class_indices(scores.data.labels, GTSRB) >= 0
    right = scores.correct[counted]
    errors = int((~right).sum())
    return {"accuracy": round(float(right.mean()), 4), "errors": errors, "images": len(right)}


def adapted(name: str, start: Path, target: str, seed: int, **settings: Any) -> dict[str, Any]:
    run = frame.workdir() / f"{start.name}-{target}_{name}"

    def measure() -> dict[str, Any]:
        length = _ROUND[frame.BUDGET.value] if "polynomial" not in start.name else {}
        given = {"unlabelled": target} | length | settings
        result, cost = frame.timed(lambda: tsr_jax.adapt(start, workdir=run, seed=seed, **given))
        undone = [each.number for each in result.rounds if not each.kept]
        return score(run, target) | cost | {"undone_rounds": undone, **_taught(result, target)}

    return dict(frame.once(run.name, measure))


def _taught(result: Adapted, target: str) -> dict[str, Any]:
    """The pool by the publisher's labels. Each count of the last round has its whole beside it."""
    given = {os.path.abspath(x.name): x.label for x in open_dataset(target).read("train").examples}
    labels = [given.get(os.path.abspath(x.name), "") for x in result.pool.crops.examples]
    truth = class_indices(labels, result.model.classes)
    right = (result.last.pool.logits.argmax(-1) == truth)[class_indices(labels, GTSRB) >= 0]
    found = {"pool_accuracy": round(float(right.mean()), 4)}
    if (pseudo := result.rounds[-1].pseudo_labels) is None:
        return found
    garbage, mixed = np.array([(not x, x.endswith("_mixed")) for x in labels]).T
    known, outside = truth >= 0, (truth < 0) & ~garbage & ~mixed
    parts = {
        "taken_rightly": (known & (pseudo.label == truth), known),
        "taken_wrongly": (known & (pseudo.label != truth), known),
        "taken_signs_of_no_class": (outside, outside),
        "taken_garbage": (garbage, garbage),
    }
    return found | {
        name: [int(np.sum(pseudo.taken & part)), int(whole.sum())]
        for name, (part, whole) in parts.items()
    }
