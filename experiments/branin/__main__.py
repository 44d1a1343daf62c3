"""Regret on Branin's function: how far the lowest value found is above the minimum.

python -m experiments.branin --workdir=runs/branin --seeds=0,1,2,3,4,5,6,7,8,9 \
  --optuna_python=PYTHON
"""

import json
import statistics
import subprocess
import time

from absl import flags

from experiments import frame
from experiments.branin import function
from tsr_jax.search.optimiser import BayesianSearch, RandomSearch
from tsr_jax.search.space import Range, Space

_OPTUNA_PYTHON = flags.DEFINE_string("optuna_python", None, "A Python with Optuna and PyTorch.")
_EVALUATIONS = {"quick": 30, "paper": 50}
SPACE = Space([Range(name, *bounds) for name, bounds in function.BOUNDS.items()])


def race(search: RandomSearch, evaluations: int) -> dict[str, float]:
    values, seconds = [], []
    for _ in range(evaluations):
        start = time.perf_counter()
        suggestion = search.ask()
        seconds.append(time.perf_counter() - start)
        values.append(function.branin(**suggestion.point))
        search.tell(suggestion, values[-1])
    return {"regret": min(values) - function.MINIMUM, "slowest_s": max(seconds[1:])}


def main() -> None:
    count, seeds = _EVALUATIONS[frame.BUDGET.value], frame.seeds()
    ours = [
        frame.once(f"bayesian-seed{seed}", lambda: race(BayesianSearch(SPACE, seed=seed), count))  # noqa: B023
        for seed in seeds
    ]
    regrets = {
        "bayesian": [run["regret"] for run in ours],
        "random": [race(RandomSearch(SPACE, seed=seed), count)["regret"] for seed in seeds],
    }
    if _OPTUNA_PYTHON.value:
        command = [_OPTUNA_PYTHON.value, function.__file__, *map(str, [count, *seeds])]
        name = f"optuna-seeds{'_'.join(map(str, seeds))}"
        regrets["optuna"] = frame.once(name, lambda: json.loads(subprocess.check_output(command)))
    results: dict[str, object] = {
        "evaluations": count,
        "seeds": len(seeds),
        "slowest_suggestion_after_the_first_s": round(max(run["slowest_s"] for run in ours), 2),
    }
    for name, values in regrets.items():
        summary = {"median": statistics.median(values), "worst": max(values)}
        results[f"{name}_regret"] = {key: float(f"{x:.3g}") for key, x in summary.items()}
    frame.publish("branin", results)


if __name__ == "__main__":
    frame.run(main)
