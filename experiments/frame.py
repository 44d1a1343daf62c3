"""The flags that every experiment takes, and how it saves and resumes."""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from absl import app, flags, logging

import tsr_jax
from tsr_jax import storage
from tsr_jax.storage import Location

_WORKDIR = flags.DEFINE_string("workdir", None, "Where runs and results go.", required=True)
_SEEDS = flags.DEFINE_list("seeds", ["0"], "The experiment is repeated for each.")
BUDGET = flags.DEFINE_enum("budget", "quick", ["quick", "paper"], "quick suits 2 cores.")


def run(main: Callable[[], None]) -> None:
    def quietly(_: object) -> None:
        logging.set_verbosity(logging.WARNING)  # Orbax logs pages at the level below.
        workdir().mkdir(parents=True, exist_ok=True)
        try:
            main()
        except tsr_jax.TsrError as error:
            raise SystemExit(error) from None

    # absl's --help lists only the key flags of the main module.
    for module, defined in flags.FLAGS.flags_by_module_dict().items():
        for flag in defined if module.startswith("experiments.") else ():
            flags.FLAGS.register_key_flag_for_module(sys.argv[0], flag)
    app.run(quietly)


def workdir() -> Path:
    return Path(_WORKDIR.value)


def seeds() -> list[int]:
    return [int(seed) for seed in _SEEDS.value]


def once(name: str, measure: Callable[[], Any]) -> Any:
    """Measures, unless an earlier run of the same command has."""
    path = workdir() / f"{name}-{BUDGET.value}.json"
    if not path.exists():
        storage.write_text(path, json.dumps(measure()))
    return json.loads(path.read_text())


def classifier_scores(
    model: Location, data: Location, split: str = "test"
) -> "tsr_jax.ClassifierScores":
    scores = tsr_jax.evaluate(model, data, split=split)
    assert isinstance(scores, tsr_jax.ClassifierScores)
    return scores


def trained(name: str, seed: int, **settings: Any) -> tuple[Path, dict[str, Any]]:
    """Trains or resumes, and gives the workdir and what the run cost when it finished."""
    run = workdir() / f"{name}-{BUDGET.value}-seed{seed}"
    cost = timed(lambda: tsr_jax.train(run, seed=seed, **settings))[1]
    return run, once(run.name, lambda: cost)


def publish(name: str, results: Any) -> None:
    text = json.dumps(results, indent=2) + "\n"
    storage.write_text(workdir() / f"{name}.json", text)
    print(text, end="")


def timed(work: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    """The memory is the process's peak so far, and a resumed run's time is that of its rest."""
    began, result = time.perf_counter(), work()
    gigabytes = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 1)
    return result, {"seconds": round(time.perf_counter() - began, 2), "gigabytes": gigabytes}
