"""Short runs of the real recipes: their speed, and the share of it spent waiting for input."""

import functools
import statistics
from typing import Any

from experiments import frame
from experiments.benchmark import inputs
from tsr_jax.training.metrics import read_metrics

_LOG_EVERY = 10
_RUNS: dict[str, dict[str, Any]] = {
    "signs": {"steps": 100},
    "drawings": {"steps": 60},
    "detector": {"steps": 60, "scout_share": 0},
    "markings": {"steps": 100, "simulated_km": 10},
    "checker": {"steps": 400, "simulated_km": 30},
}


def short_run(recipe: str, seed: int) -> dict[str, float]:
    settings = _RUNS[recipe] | {"recipe": recipe, "validations": 1, "log_every": _LOG_EVERY}
    data = inputs.crops(2000) if recipe == "signs" else None
    run, _ = frame.trained(f"input-{recipe}", seed, data=data, **settings)
    rows = [x for x in read_metrics(run) if "train/loss" in x][1:]  # The first compiles.
    return {
        "examples_per_s": round(statistics.median(x["train/examples_per_s"] for x in rows), 1),
        "waiting": round(statistics.fmean(x["train/input_wait"] for x in rows), 4),
    }


def measure() -> dict[str, object]:
    runs = {
        f"{x}-seed{y}": functools.partial(short_run, x, y) for x in _RUNS for y in frame.seeds()
    }
    return {name: run() for name, run in runs.items()}
