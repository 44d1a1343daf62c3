"""AlexNet trained on three countries' photos and on drawings, compared on all three countries.

    python -m experiments.domains --workdir=runs/domains

It reads gtsrb, btsc and tsrd under $TSR_DATA, and leaves the comparison's page in the workdir.
"""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import tsr_jax
from experiments import frame
from experiments.domains import weather
from tsr_jax.data.class_names import class_indices
from tsr_jax.data.media.image_cache import decode_all, in_memory
from tsr_jax.data.readers import open_dataset
from tsr_jax.jobs.loading import load_classifier
from tsr_jax.signs.comparison.bootstrap import geometric_mean
from tsr_jax.signs.evaluation.copies import distinct_images

REAL = ("gtsrb", "btsc", "tsrd")
# Each model's data, and the model that it starts from.
MODELS: dict[str, tuple[dict[str, Any], str | None]] = {
    **{name: ({"data": name}, None) for name in REAL},
    "drawings": ({"drawings": "catalogue"}, None),
    "mixed": ({"data": "gtsrb", "drawings": "catalogue"}, None),
    "drawings_then_gtsrb": ({"data": "gtsrb"}, "drawings"),
    "gtsrb_then_drawings": ({"drawings": "catalogue"}, "gtsrb"),
}
NETWORK: dict[str, dict[str, Any]] = {
    "quick": {"image_size": 64, "width": 0.25, "steps": 1200},
    "paper": {"image_size": 227, "width": 1.0, "steps": 30_000},
}
_FINE_TUNING_SHARE = 1 / 3
_IMAGES_IN_WEATHER = {"quick": 400, "paper": 20_000}


def train(seed: int) -> dict[str, Path]:
    """One recipe for all, as in the paper."""
    runs: dict[str, Path] = {}
    for name, (given, parent) in MODELS.items():
        settings: dict[str, Any] = (
            NETWORK[frame.BUDGET.value] | given | {"network": "alexnet", "head": "softmax"}
        )
        if parent:
            settings |= {"init": runs[parent], "steps": int(_FINE_TUNING_SHARE * settings["steps"])}
        settings |= {"recipe": "signs", "learning_rate": 1e-3, "validations": 1}
        runs[name], _ = frame.trained(name, seed, **settings)
    return runs


def in_weather(runs: Mapping[str, Path]) -> dict[str, dict[str, list[float]]]:
    """By grade from 0, on the classes that all models know: the data sets' geometric mean."""
    models = {name: load_classifier(run) for name, run in runs.items()}
    common = sorted(set.intersection(*(set(model.classes) for model in models.values())))
    size = models[REAL[0]].preprocessing.stored_size
    sets = []
    for name in REAL:
        data = decode_all(open_dataset(name).read("test"), size)
        data = data.select(distinct_images(data) & (class_indices(data.labels, common) >= 0))
        sets.append(data.select(np.argsort(data.digests)[: _IMAGES_IN_WEATHER[frame.BUDGET.value]]))
    results: dict[str, dict[str, list[float]]] = {kind: {} for kind in weather.KINDS}
    for kind, grade in itertools.product(weather.KINDS, (0, *weather.GRADES)):
        spoilt = [
            in_memory(x.examples, weather.apply(kind, grade, x.store[x.rows])) if grade else x
            for x in sets
        ]
        for name, model in models.items():
            accuracies = [
                np.mean(model.logits(x).argmax(-1) == class_indices(x.labels, model.classes))
                for x in spoilt
            ]
            score = round(float(geometric_mean(np.array(accuracies))), 3)
            results[kind].setdefault(name, []).append(score)
    return results


def study(seed: int) -> dict[str, Any]:
    runs = train(seed)
    compared = tsr_jax.compare(runs, REAL, out=frame.workdir() / f"compared-seed{seed}")
    cells = {
        model: {
            rival: pair and round(pair.cell, 4)
            for rival in runs
            for pair in [compared.pairs[model, rival]]
        }
        for model in runs
    }
    return {"clear_wins": compared.wins(), "eq_7": cells, "weather_by_grade": in_weather(runs)}


def main() -> None:
    tsr_jax.prepare_process()
    frame.publish("domains", {f"seed{seed}": study(seed) for seed in frame.seeds()})


if __name__ == "__main__":
    frame.run(main)
