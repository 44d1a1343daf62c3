"""Branin's function. Run as a script, it searches it with Optuna, and needs nothing of ours."""

import json
import math
import sys

BOUNDS = {"x": (-5.0, 10.0), "y": (0.0, 15.0)}
MINIMUM = 5 / (4 * math.pi)


def branin(x: float, y: float) -> float:
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def optuna_regret(seed: int, evaluations: int) -> float:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
    study.optimize(
        lambda trial: branin(*(trial.suggest_float(name, *BOUNDS[name]) for name in BOUNDS)),
        evaluations,
    )
    return float(study.best_value - MINIMUM)


if __name__ == "__main__":
    evaluations, *seeds = map(int, sys.argv[1:])
    print(json.dumps([optuna_regret(seed, evaluations) for seed in seeds]))
