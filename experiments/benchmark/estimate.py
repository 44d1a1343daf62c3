"""An estimate of training on many GPUs. Every constant here is an assumption, not a measurement."""

from collections.abc import Mapping

from experiments.benchmark.networks import ACCELERATOR_FACTOR, CASES

_OPERATIONS_PER_S, _LAUNCH_S = 50e12, 1e-3
# For each number of GPUs: the bytes a second that one can send, and the delay of an all-reduce.
_LINKS = {1: (1, 0), 8: (150e9, 25e-6), 64: (20e9, 100e-6)}


def images_per_s(name: str, network: Mapping[str, float]) -> dict[str, int]:
    """Nothing overlaps. Gradients go round a ring, and each batch norm all-reduces twice."""
    batch, speeds = ACCELERATOR_FACTOR * CASES[name].training[0], {}
    for count, (bytes_per_s, delay_s) in _LINKS.items():
        seconds = _LAUNCH_S + batch * network["operations"] / _OPERATIONS_PER_S
        seconds += 2 * (count - 1) / count * network["gradient_bytes"] / bytes_per_s
        seconds += (1 + 2 * network["batch_norms"]) * delay_s
        speeds[f"{count}_gpus"] = int(float(f"{count * batch / seconds:.2g}"))
    return speeds
