"""Times a CPU training step in JAX and in PyTorch, taking turns so that both meet the same load.

    python -m experiments.benchmark --workdir=runs/benchmark --torch_python=PYTHON

Both train the same network on the same batch size with AdamW, in float32, without augmentation.
Each network and seed is saved as it ends, so the same command resumes.
"""

import dataclasses
import functools
import os
from pathlib import Path
from typing import Any

from absl import flags

import tsr_jax
from experiments import frame, twin
from tsr_jax import runtime
from tsr_jax.training.config import Training

_BATCH_SIZE = flags.DEFINE_integer("batch_size", 128, "Images in a step.")
_TURNS = {"quick": 12, "paper": 60}
_STEPS_PER_TURN = 5


def race(name: str, seed: int) -> list[tuple[float, float]]:
    """Our images per second and PyTorch's, in each turn."""
    from experiments.benchmark import ours

    config = Training(
        batch_size=_BATCH_SIZE.value, seed=seed, optimizer="adamw", precision="float32"
    )
    runner = ours.Runner(name, config)
    job = {**dataclasses.asdict(ours.NETWORKS[name][1]), **config.to_dict()}
    with twin.started(Path(__file__).with_name("torch_twin.py")) as ask:
        if ask(job)["parameters"] != runner.parameters:
            raise RuntimeError(f"The twin of {name} is not the same network.")
        images = _STEPS_PER_TURN * config.batch_size
        turns = [
            (images / runner.seconds_for(_STEPS_PER_TURN), images / ask(_STEPS_PER_TURN))
            for _ in range(1 + _TURNS[frame.BUDGET.value])
        ]
    return turns[1:]  # The first turn compiles and warms up.


def main() -> None:
    os.environ["JAX_PLATFORMS"] = "cpu"
    tsr_jax.prepare_process(_BATCH_SIZE.value)
    import jax

    from experiments.benchmark.ours import NETWORKS

    results: dict[str, Any] = {
        "jax": jax.__version__,
        "cores": runtime.usable_cores(),
        "batch_size": _BATCH_SIZE.value,
    }
    for name in NETWORKS:
        turns = []
        for seed in frame.seeds():
            turns += frame.once(
                f"{name}-batch{_BATCH_SIZE.value}-seed{seed}", functools.partial(race, name, seed)
            )
        results[name] = twin.summary(turns, "images_per_s")
    frame.publish("benchmark", results)


if __name__ == "__main__":
    frame.run(main)
