"""Scores the experiments' detectors, each once."""

from pathlib import Path
from typing import Any

import tsr_jax
from experiments import frame

_FIGURES = """map50 map50_95 map50_common ap50_any_sign ap50_any_box found found_and_named
    false_alarms_per_scene"""


def scores(run: Path, data: str | Path, split: str = "test") -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        found = tsr_jax.evaluate(run, data, split=split, out=run / split).to_dict()
        return {name: found[name] and round(found[name], 4) for name in _FIGURES.split()}

    return dict(frame.once(f"{run.name}-{split}", measure))
