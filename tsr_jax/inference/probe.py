"""Notices that a network's code has changed since its weights were trained.

Weights are stored with what the network gave for one fixed input, the probe.
"""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import flax.errors
import jax
import numpy as np
from jaxtyping import PyTree, UInt8

from tsr_jax.arrays import Variables
from tsr_jax.errors import TsrError

# Runs a network on the probe input, with this process's devices alone.
Probe = Callable[[Variables], PyTree]
# A sample of each array that it gave. Empty for weights that were stored without a probe.
ProbeOutput = list[list[float]]

_MAX_VALUES = 128
_BLOCK = 4
# Shares of an array's spread and of its size. The second allows for a float16 result.
_SPREAD_TOLERANCE, _SIZE_TOLERANCE = 5e-3, 1e-3


def pixels(count: int, height: int, width: int, channels: int) -> UInt8[np.ndarray, "n h w c"]:
    """The probe input: random blocks with grain. Never change it: stored outputs rest on it."""
    rng = np.random.RandomState(0)  # Unlike a Generator's, its stream is frozen (NEP 19).
    blocks = rng.randint(224, size=(count, height, width, channels), dtype=np.uint8)
    rows, columns = np.arange(height) // _BLOCK, np.arange(width) // _BLOCK
    return blocks[:, rows][:, :, columns] + rng.randint(32, size=blocks.shape, dtype=np.uint8)


def record(run: Callable[[], PyTree]) -> ProbeOutput:
    """In full float32, which every device gives alike. A CPU need not compile again for that."""
    on_cpu = jax.default_backend() == "cpu"
    with contextlib.nullcontext() if on_cpu else jax.default_matmul_precision("highest"):
        return _sample(run())


def check(path: Path, stored: ProbeOutput, run: Callable[[], PyTree]) -> None:
    """Tries the network as it is compiled for use, and in full precision only if that differs.

    Raises:
        TsrError: If the network no longer gives the stored output.
    """
    if not stored:
        return
    with fitting(path):
        if not (_agree(stored, _sample(run())) or _agree(stored, record(run))):
            raise _changed(path, "its probe input no longer gives the stored output")


@contextlib.contextmanager
def fitting(path: Path) -> Iterator[None]:
    """For a block that puts stored weights into a network, whose layers may have changed."""
    try:
        yield
    except (flax.errors.FlaxError, KeyError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0].partition(" (http")[0][:200]
        raise _changed(path, f"its weights no longer fit the layers: {cause}") from error


def _changed(path: Path, sign: str) -> TsrError:
    return TsrError(
        f"The network's code has changed since {path} was trained ({sign}); restore that code, "
        "or train in a new --workdir."
    )


def _sample(outputs: PyTree) -> ProbeOutput:
    arrays = [np.asarray(x, float).ravel() for x in jax.tree.leaves(outputs)]
    return [
        x[np.linspace(0, x.size - 1, min(x.size, _MAX_VALUES), dtype=int)].tolist() for x in arrays
    ]


def _agree(stored: ProbeOutput, found: ProbeOutput) -> bool:
    return list(map(len, stored)) == list(map(len, found)) and all(
        _rms(np.subtract(old, new)) <= _SPREAD_TOLERANCE * np.std(old) + _SIZE_TOLERANCE * _rms(old)
        for old, new in zip(stored, found, strict=True)
    )


def _rms(values: np.ndarray | list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
