"""Softmax, a fixed margin, and margins from random and Bayesian search, on a subset of GTSRB.

    python -m experiments.margins --workdir=runs/margins --seeds=0,1,2

Searches and the winner go by the subset's validation part. The test split only reports.
"""

import functools
import statistics
from pathlib import Path
from typing import Any

from absl import flags

import tsr_jax
from experiments import frame
from experiments.margins import geometry, subset
from tsr_jax.training.tuning_config import Tuning

_DATA = flags.DEFINE_string("data", "gtsrb", "GTSRB.")
_PAPER_SPACE = "m1=0.5:1,m2=0.1:0.5"
SEARCHES: dict[str, dict[str, Any]] = {
    "random": {"space": _PAPER_SPACE, "sampler": "random"},
    "bayesian": {"space": _PAPER_SPACE},
    "our_defaults": {"shared_warmup": Tuning().shared_warmup, "trial_steps": 0},
}
# A look at far more than anyone would search, from which the default ranges are read.
SURVEY = {"space": "m1=0.5:3,m2=0:1", "sampler": "random", "trials": 80}
FIXED: dict[str, dict[str, Any]] = {
    "softmax": {"head": "softmax"},
    "fixed": {"head": "angular", "m1": 1.0, "m2": 0.3},
}
# 270 steps are two passes over the subset.
_TRIALS: dict[str, dict[str, Any]] = {
    "quick": {"network": "compact", "trial_steps": 270},
    "paper": {"network": "resnet18", "trial_steps": 1330},
}
FINAL_STEPS = {
    "quick": {"resnet18": 1000, "compact": 2500},
    "paper": {"resnet18": 13_300, "compact": 13_300},
}


def table() -> Path:
    path = frame.workdir() / "subset.csv"
    if not path.exists():
        subset.write_table(_DATA.value, path)
    return path


def search(name: str, settings: dict[str, Any]) -> Any:
    folder = frame.workdir() / f"search_{name}-{frame.BUDGET.value}"
    given: dict[str, Any] = {"shared_warmup": 0, **FIXED["fixed"], **_TRIALS[frame.BUDGET.value]}
    return tsr_jax.tune(folder, table(), final=False, **given | settings)


def head(arm: str) -> dict[str, Any]:
    if arm in FIXED:
        return FIXED[arm]
    chosen = frame.once(f"chosen_{arm}", lambda: search(arm, SEARCHES[arm]).chosen.point)
    return {"head": "angular", **chosen}


def _run(network: str, arm: str, seed: int) -> Path:
    return frame.workdir() / f"{network}_{arm}-{frame.BUDGET.value}-seed{seed}"


def _test_logits(run: Path) -> tuple[Any, Any]:
    scores = tsr_jax.evaluate(run, _DATA.value)
    return tsr_jax.load(run).logits(scores.data), scores.truth


def final(network: str, arm: str, seed: int) -> dict[str, float]:
    run = _run(network, arm, seed)

    def measure() -> dict[str, float]:
        steps = FINAL_STEPS[frame.BUDGET.value][network]
        schedule: dict[str, Any] = {"steps": steps, "validations": 1, "checkpoint_every": steps}
        tsr_jax.train(run, table(), network=network, seed=seed, **schedule, **head(arm))
        logits, truth = _test_logits(run)
        return {
            "validation": tsr_jax.evaluate(run, table(), split="validation").accuracy,
            "test": float((logits.argmax(-1) == truth).mean()),
            **geometry.angles(logits, truth),
        }

    return dict(frame.once(f"{network}_{arm}-seed{seed}", measure))


def survey() -> list[list[Any]]:
    trials = search("survey", SURVEY).trials
    return [[*trial.point.values(), trial.score and round(trial.score, 4)] for trial in trials]


def _summary(values: list[float]) -> dict[str, Any]:
    spread = statistics.stdev(values) if len(values) > 1 else None
    return {
        "mean": round(statistics.mean(values), 4),
        "stdev": spread and round(spread, 4),
        "by_seed": [round(value, 4) for value in values],
    }


def main() -> None:
    tsr_jax.prepare_process()
    arms = [*FIXED, *SEARCHES]
    results: dict[str, Any] = {"heads": {arm: head(arm) for arm in arms}}
    for network, steps in FINAL_STEPS[frame.BUDGET.value].items():
        scores = {}
        for arm in arms:
            runs = list(map(functools.partial(final, network, arm), frame.seeds()))
            scores[arm] = {name: _summary([run[name] for run in runs]) for name in runs[0]}
        winner = max(arms, key=lambda arm: scores[arm]["validation"]["mean"])
        results[network] = {"steps": steps, "winner_on_validation": winner, **scores}
    results["survey_m1_m2_accuracy"] = frame.once("survey", survey)
    frame.publish("margins", results)

    drawn = {arm: _test_logits(_run("resnet18", arm, frame.seeds()[0])) for arm in arms}
    logits = {arm.replace("_", " "): each[0] for arm, each in drawn.items()}
    geometry.draw_components(frame.workdir() / "margins.png", logits, drawn[arms[0]][1])


if __name__ == "__main__":
    frame.run(main)
