"""Races against a twin in another library, which runs in a Python of its own."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from absl import app, flags

from experiments import frame

_TORCH_PYTHON = flags.DEFINE_string("torch_python", sys.executable, "A Python that has PyTorch.")
# What `prepare_process` does to our allocator, so that PyTorch gains from it too.
_MALLOC = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "2147483647"}


@contextlib.contextmanager
def started(module: str) -> Iterator[Callable[[Any], Any]]:
    """Yields a function that asks the module a line of JSON, and gives its answer."""
    with subprocess.Popen(
        [_TORCH_PYTHON.value, "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | _MALLOC,
    ) as twin:

        def ask(question: Any) -> Any:
            print(json.dumps(question), file=twin.stdin, flush=True)
            answer = twin.stdout and twin.stdout.readline()
            if not answer:
                raise app.UsageError("The twin failed; --torch_python must have what it imports.")
            return json.loads(answer)

        yield ask


def turns() -> int:
    return {"quick": 7, "paper": 30}[frame.BUDGET.value]


def summary(turns: Sequence[Sequence[float]], unit: str) -> dict[str, object]:
    """Each turn is our speed and the twin's."""
    low, middle, high = statistics.quantiles(ours / theirs for ours, theirs in turns)
    return {
        unit: round(statistics.median(turn[0] for turn in turns), 1),
        f"twin_{unit}": round(statistics.median(turn[1] for turn in turns), 1),
        "ratio": round(middle, 2),
        "ratio_quartiles": [round(low, 2), round(high, 2)],
        "turns": len(turns),
    }
