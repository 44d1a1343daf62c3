"""Measures speed: the networks beside PyTorch, the generator, input, start-up and growth.

    python -m experiments.benchmark --workdir=runs/benchmark --torch_python=PYTHON

It makes its own data, and uses a GPU if there is one. PYTHON needs PyTorch, a C++ compiler for
`torch.compile`, and Albumentations. Each figure is saved as it ends, so the same command resumes.
"""

import functools
import os
from collections.abc import Callable

from absl import flags

import tsr_jax
from experiments import frame, twin  # noqa: F401 (It defines --torch_python.)
from tsr_jax import runtime

_ALL = ("training", "inference", "generator", "input", "start", "growth")
_PARTS = flags.DEFINE_list("parts", list(_ALL), "What to measure.")
flags.register_validator(_PARTS, lambda x: set(x) <= set(_ALL), f"Choose from {', '.join(_ALL)}.")


def main() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The twin needs the GPU too.
    tsr_jax.prepare_process()
    import jax

    from experiments.benchmark import commands, generator, races, waiting

    parts: dict[str, Callable[[], object]] = {
        "training": functools.partial(races.measure, train=True),
        "inference": functools.partial(races.measure, train=False),
        "generator": generator.measure,
        "input": waiting.measure,
        "start": commands.start,
        "growth": commands.growth,
    }
    machine = {
        "jax": jax.__version__,
        "devices": [x.device_kind for x in jax.devices()],
        "cores": runtime.usable_cores(),
    }
    frame.publish("benchmark", machine | {x: parts[x]() for x in _PARTS.value})


if __name__ == "__main__":
    frame.run(main)
