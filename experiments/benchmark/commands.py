"""Whole commands: how soon they start, and how they grow with ten times the input."""

import functools
import statistics
import tempfile
from collections.abc import Callable

from experiments import frame, twin
from experiments.benchmark import inputs
from experiments.command import simulated_scan, tsr
from tsr_jax.markings.scans.scan import PITCH_M

# For each command: its input's size, and its arguments for any size. `{}` is a new folder.
_GROWING: dict[str, tuple[int, Callable[[int], list[object]]]] = {
    "predict": (40_000, lambda x: [inputs.crops(x)]),
    "evaluate": (40_000, lambda x: [f"--data={inputs.crops(x)}", "--out={}"]),
    "train": (
        40_000,
        lambda x: [f"--data={inputs.crops(x)}", "--steps=20", "--validations=1", "--workdir={}"],
    ),
    "detect": (300, lambda x: [inputs.footage(x)]),
    "survey": (
        110_000,
        lambda x: [simulated_scan(frame.workdir(), x * PITCH_M / 1000, 0), "--out={}"],
    ),
}


def start() -> dict[str, float]:
    def median_s(*arguments: object) -> float:
        runs = [tsr(*arguments)["seconds"] for _ in range(1 + twin.turns())]
        return statistics.median(runs[1:])

    crop = next(inputs.crops(1).rglob("*.jpg"))
    each: dict[str, list[object]] = {"help_s": ["--help"], "predict_s": ["predict", crop]}
    return {x: frame.once(x, functools.partial(median_s, *y)) for x, y in each.items()}


def _run(command: str, size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=frame.workdir()) as out:
        return tsr(command, *(str(x).replace("{}", out) for x in _GROWING[command][1](size)))


def growth() -> dict[str, object]:
    """A small run comes first, so that neither of the others compiles."""
    results: dict[str, object] = {}
    for command, (size, _) in _GROWING.items():
        _, small, large = (
            frame.once(f"{command}{x}", functools.partial(_run, command, x))
            for x in (size // 20, size, 10 * size)
        )
        results[command] = {
            "small": small,
            "large": large,
            "time_ratio": round(large["seconds"] / small["seconds"], 1),
            "with_mapped_files_ratio": round(large["gigabytes"] / small["gigabytes"], 1),
            "memory_ratio": round(large["own_gigabytes"] / small["own_gigabytes"], 2),
        }
    return results
