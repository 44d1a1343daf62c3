"""Softmax, a fixed margin, and margins from random and Bayesian search, on a subset of GTSRB.

    python -m experiments.margins --workdir=runs/margins --seeds=0,1,2

Searches and the winner go by the subset's validation part. The test split only reports.
"""

import statistics
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import flags

import tsr_jax
from experiments import frame
from experiments.margins import geometry, subset

_WORKERS = flags.DEFINE_integer(
    "workers", None, "Trials at once, on a device each. By default 1, or up to 2 if quick."
)
_LOGITS = "test_logits.npz"
_PAPER_SPACE = "m1=0.5:1,m2=0.1:0.5"
SEARCHES = {
    "random": {"space": _PAPER_SPACE, "sampler": "random"},
    "bayesian": {"space": _PAPER_SPACE},
    # The default ranges are read from this one's trials. It is no part of the paper's study.
    "wide": {"space": "m1=0.9:3,m2=0:1"},
}
FIXED: dict[str, dict[str, Any]] = {
    "softmax": {"head": "softmax"},
    "fixed": {"head": "angular", "m1": 1.0, "m2": 0.3},
}
# 133 steps are one pass over the subset.
TRIALS: dict[str, dict[str, Any]] = {
    "quick": {"trials": 24, "trial_steps": 270},
    "paper": {"trials": 50, "trial_steps": 1330, "network": "resnet18", "image_size": 64},
}
FINAL_STEPS = {"quick": 400, "paper": 13_300}


def table() -> Path:
    path = frame.workdir() / "subset.csv"
    if not path.exists():
        subset.write_table("gtsrb", path)
    return path


def workers() -> int:
    most = 2 if frame.BUDGET.value == "quick" else 1
    return min(most, jax.local_device_count()) if _WORKERS.value is None else _WORKERS.value


def search(arm: str) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        folder = frame.workdir() / f"search_{arm}-{frame.BUDGET.value}"
        settings = {**FIXED["fixed"], **TRIALS[frame.BUDGET.value], **SEARCHES[arm]}
        settings["workers"] = workers()
        found = tsr_jax.tune(folder, table(), final=False, shared_warmup=0, **settings)
        trials = [[*t.point.values(), t.score and round(t.score, 4)] for t in found.trials]
        return {"chosen": found.chosen.point, "m1_m2_accuracy": trials}

    return dict(frame.once(f"search_{arm}", measure))


def head(arm: str) -> dict[str, Any]:
    return FIXED[arm] if arm in FIXED else {"head": "angular", **search(arm)["chosen"]}


def _run(arm: str, seed: int) -> Path:
    """Arms that come to the same head share their runs."""
    name = "_".join(map(str, head(arm).values()))
    return frame.workdir() / f"{name}-{frame.BUDGET.value}-seed{seed}"


def final(arm: str, seed: int) -> dict[str, float]:
    run = _run(arm, seed)

    def measure() -> dict[str, float]:
        steps = FINAL_STEPS[frame.BUDGET.value]
        schedule: dict[str, Any] = {"steps": steps, "validations": 1, "checkpoint_every": steps}
        network: dict[str, Any] = {"network": "resnet18", "image_size": 64, **head(arm)}
        tsr_jax.train(run, table(), seed=seed, **schedule, **network)
        test = frame.classifier_scores(run, "gtsrb")
        np.savez(run / _LOGITS, logits=test.logits, truth=test.truth)
        return {
            "validation": frame.classifier_scores(run, table(), split="validation").accuracy,
            "test": test.accuracy,
            **geometry.angles(test.logits, test.truth),
        }

    return dict(frame.once(run.name, measure))


def _summary(values: list[float]) -> dict[str, Any]:
    spread = statistics.stdev(values) if len(values) > 1 else None
    return {
        "mean": round(statistics.mean(values), 4),
        "stdev": spread and round(spread, 4),
        "by_seed": [round(value, 4) for value in values],
    }


def main() -> None:
    tsr_jax.prepare_process()
    arms = [*FIXED, "random", "bayesian"]
    searches = {arm: search(arm) for arm in SEARCHES}
    scores = {}
    for arm in arms:
        runs = [final(arm, seed) for seed in frame.seeds()]
        scores[arm] = {name: _summary([run[name] for run in runs]) for name in runs[0]}
    winner = max(arms, key=lambda arm: scores[arm]["validation"]["mean"])
    frame.publish("margins", {"winner_on_validation": winner, **scores, "searches": searches})

    drawn = {arm: np.load(_run(arm, frame.seeds()[0]) / _LOGITS) for arm in arms}
    logits = {arm: saved["logits"] for arm, saved in drawn.items()}
    geometry.draw_components(frame.workdir() / "margins.png", logits, drawn[winner]["truth"])


if __name__ == "__main__":
    frame.run(main)
