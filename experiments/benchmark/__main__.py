"""Times a CPU training step in JAX and in PyTorch, taking turns so that both meet the same load.

    python -m experiments.benchmark --workdir=runs/benchmark --torch_python=PYTHON

Both train the same network on the same batch size with AdamW, in float32, without augmentation.
Each network and seed is saved as it ends, so the same command resumes.
"""

import dataclasses
import functools
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from absl import app, flags

import tsr_jax
from experiments import frame
from tsr_jax import runtime
from tsr_jax.training.config import Training

_BATCH_SIZE = flags.DEFINE_integer("batch_size", 128, "Images in a step.")
_TORCH_PYTHON = flags.DEFINE_string("torch_python", sys.executable, "A Python that has PyTorch.")
_TURNS = {"quick": 12, "paper": 60}
_STEPS_PER_TURN = 5
# What `prepare_process` does to our allocator, so that PyTorch gains from it too.
_MALLOC = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "2147483647"}


def race(name: str, seed: int) -> list[tuple[float, float]]:
    """Our images per second and PyTorch's, in each turn."""
    from experiments.benchmark import ours

    config = Training(
        batch_size=_BATCH_SIZE.value, seed=seed, optimizer="adamw", precision="float32"
    )
    runner = ours.Runner(name, config)
    job = {**dataclasses.asdict(ours.NETWORKS[name][1]), **config.to_dict()}
    with subprocess.Popen(
        [_TORCH_PYTHON.value, Path(__file__).with_name("torch_twin.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | _MALLOC,
    ) as twin:

        def ask(question: Any) -> Any:
            print(json.dumps(question), file=twin.stdin, flush=True)
            answer = twin.stdout and twin.stdout.readline()
            if not answer:
                raise app.UsageError("The twin failed; --torch_python must have PyTorch.")
            return json.loads(answer)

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
        low, middle, high = statistics.quantiles(ours / theirs for ours, theirs in turns)
        results[name] = {
            "images_per_s": round(statistics.median(turn[0] for turn in turns)),
            "torch_images_per_s": round(statistics.median(turn[1] for turn in turns)),
            "ratio": round(middle, 2),
            "ratio_quartiles": [round(low, 2), round(high, 2)],
            "turns": len(turns),
        }
    frame.publish("benchmark", results)


if __name__ == "__main__":
    frame.run(main)
