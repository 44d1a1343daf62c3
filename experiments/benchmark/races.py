"""Each network against its PyTorch twin. They take turns, so that both meet the same load."""

import functools
import math
import statistics
from typing import Any

import jax
import numpy as np
from absl import app

from experiments import frame, twin
from experiments.benchmark import estimate, networks
from experiments.layers import save_layers

_TORCH_MODES = ("eager", "compiled")
_TURN_S = 0.6


def race(name: str, seed: int, *, train: bool) -> dict[str, object]:
    ours = networks.NetworkTimer(name, train=train, seed=seed)
    weights = save_layers(frame.workdir() / "weights.npz", ours.layers)
    images = frame.workdir() / "images.npy"
    np.save(images, ours.images)
    tolerance = 1e-3 if jax.default_backend() == "cpu" else 0.05
    job = {"network": name, "weights": weights, "images": str(images), "train": train}
    job |= {"learning_rate": ours.config.learning_rate, "bfloat16": bool(ours.dtype != np.float32)}
    with twin.started("experiments.benchmark.torch_twin") as ask:
        facts = ask(job)
        if (facts["device"] == "cpu") != (jax.default_backend() == "cpu"):
            raise app.UsageError(
                f"JAX is on {jax.default_backend()}, PyTorch on {facts['device']}."
            )
        if not math.isclose(ours.next_loss(), facts["loss"], rel_tol=tolerance):
            raise RuntimeError(f"The twin of {name} is not the same network.")
        for mode in _TORCH_MODES:
            ask([mode, 2])
        steps = math.ceil(2 * _TURN_S / ours.seconds_for(2))
        turns = [
            [ours.seconds_for(steps), *(ask([mode, steps]) for mode in _TORCH_MODES)]
            for _ in range(twin.turns())
        ]
    return {
        "speeds": (steps * len(ours.images) / np.array(turns)).tolist(),
        "peak": networks.peak_operations_per_s(),
        "torch": facts["version"],
        "batch": ours.images.shape,
        "operations": ours.operations,
        "batch_norms": sum("var" in x.arrays for x in ours.layers),
        "gradient_bytes": ours.gradient_bytes,
    }


def measure(*, train: bool) -> dict[str, object]:
    if jax.default_backend() != "cpu" and jax.device_count() > 1:
        raise app.UsageError("The twin uses one GPU; choose it with CUDA_VISIBLE_DEVICES.")
    results: dict[str, Any] = {}
    for name in networks.CASES:
        label = f"{name}-{'training' if train else 'inference'}"
        runs = [
            frame.once(f"{label}-seed{seed}", functools.partial(race, name, seed, train=train))
            for seed in frame.seeds()
        ]
        speeds = np.concatenate([run.pop("speeds") for run in runs])
        faster, peak = np.median(speeds[:, 1:], 0).argmax(), runs[0].pop("peak")
        results[name] = twin.summary(speeds[:, [0, 1 + faster]].tolist(), "images_per_s") | {
            "torch_way": _TORCH_MODES[faster],
            "share_of_peak": round(np.median(speeds[:, 0]) * runs[0]["operations"] / peak, 2),
            "peak_gflop_per_s": round(peak / 1e9),
            **runs[0],
        }
        if train:
            results[name]["estimated_images_per_s"] = estimate.images_per_s(name, runs[0])
    ratios = [x["ratio"] for x in results.values()]
    return results | {"mean_ratio": round(statistics.geometric_mean(ratios), 2)}
