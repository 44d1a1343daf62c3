"""What `adapt` gains with its defaults on three routes, and what a spoilt pool costs.

    python -m experiments.adaptation.routes --workdir=runs/adaptation

A model of drawings goes to GTSRB, and the German model to BTSC and to TSRD.
"""

from pathlib import Path
from typing import Any

from absl import flags

import tsr_jax
from experiments import frame
from experiments.adaptation import pools, runs

_SPOILT = {
    "half_garbage": pools.half_garbage,
    "half_the_classes": pools.half_the_classes,
    "no_tracks": pools.no_tracks,
}
_TARGETS = flags.DEFINE_list("targets", list(runs.ARTWORK), "The data sets to adapt to.")
_POOLS = flags.DEFINE_list("pools", ["whole", "none", *_SPOILT], "The pools to try.")


def start_of(target: str, seed: int) -> Path:
    if target == "gtsrb":
        return frame.trained("drawn_network_gtsrb", seed, **runs.ARTWORK[target])[0]
    return runs.german("network", seed)


def route(target: str, seed: int) -> dict[str, Any]:
    start = start_of(target, seed)
    results = {"start": runs.score(start, target)}
    for pool in _POOLS.value:
        if pool == "no_tracks" and target == "tsrd":
            continue  # It has none to lose.
        settings = dict(runs.ARTWORK[target])
        if pool == "none":
            settings["pool_share"] = 0  # As many steps, all on drawings.
        elif pool != "whole":
            settings["unlabelled"] = _SPOILT[pool](target, seed)
        results[pool] = runs.adapted(pool, start, target, seed, **settings)
    return results


def main() -> None:
    tsr_jax.prepare_process()
    results: dict[str, Any] = {}
    for seed in frame.seeds():
        routes: dict[str, Any] = {target: route(target, seed) for target in _TARGETS.value}
        if {"whole", "none"} <= set(_POOLS.value):
            whole, none = (
                sum(each[pool]["errors"] for each in routes.values()) for pool in ("whole", "none")
            )
            routes["fewer_errors_than_with_no_pool"] = round(1 - whole / none, 3)
        results[f"seed{seed}"] = routes
    frame.publish("adaptation_routes", results)


if __name__ == "__main__":
    frame.run(main)
