"""Fine-tunes the U-Net and the checker on an operator's corrections, and says what changed.

A run lives in one folder, so that another process can do it: `python -m` this, with the folder.
"""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tsr_jax import runtime, storage
from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.jobs import retraining_folder
from tsr_jax.jobs.loading import read
from tsr_jax.jobs.training import train
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.consistency.task import sequences_of
from tsr_jax.markings.consistency.tokens import SEQUENCE
from tsr_jax.markings.corrections.model_store import CHECKER, PAINT
from tsr_jax.markings.country import Country, load_country
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.datasets.routes import Route
from tsr_jax.markings.evaluation.confusion import ConfusionCounts, pixel_confusion
from tsr_jax.markings.recipe import Retraining
from tsr_jax.markings.segmentation.segmenter import Segmenter

_LEARNING_RATE = 1.5e-3


class _FineTuning(NamedTuple):
    """How one of the two models is fine-tuned and scored."""

    settings: Mapping[str, Any]
    route_km: float
    score: Callable[[StoredModel, Iterable[Route], Country], ConfusionCounts]


def run(folder: Path) -> dict[str, Any]:
    request = json.loads((folder / retraining_folder.REQUEST).read_bytes())
    config, country = Retraining().override(request["config"]), load_country(request["country"])
    km = config.rehearsal_km
    paint = {"recipe": "markings", "simulated_share": 0.6, "simulated_km": km}
    # More of its batch stays simulated, so that one dismissed alarm does not silence all such.
    checker = {"recipe": "checker", "simulated_share": 0.7, "simulated_km": min(5 * km, 5000)}
    parts = {
        PAINT: _FineTuning(paint, 0.5, _on_pixels),
        CHECKER: _FineTuning(checker | {"country": request["country"]}, 2, _on_segments),
    }
    figures = {
        name: _retrain(folder, name, parts[name], config, country) for name in request["parts"]
    }
    figures |= request["skipped"]
    storage.write_text(folder / retraining_folder.RESULT, json.dumps(figures))
    return figures


def _retrain(
    folder: Path, name: str, part: _FineTuning, config: Retraining, country: Country
) -> dict[str, object]:
    start, data = folder / f"{name}_before.safetensors", folder / name
    short = {"steps": config.retrain_steps, "learning_rate": _LEARNING_RATE, "validations": 1}
    workdir = retraining_folder.workdir(folder, name).path
    after = train(workdir, data, init=start, log_every=5, **{**short, **part.settings}).stored
    held = list(routes.read_routes(data, "validation")) if (data / "validation").exists() else []
    usual = list(routes.simulated([country], "validation", config.rehearsal_km / 3, part.route_km))

    def before_and_after(examples: list[Route]) -> list[dict[str, object]]:
        counts = (part.score(x, examples, country) for x in (read(start), after))
        return [{"mistakes": x.mistakes, "f1": x.f1} for x in counts]

    return {
        "held_out": before_and_after(held),
        "usual": before_and_after(usual),
        "held_out_m": round(sum(map(_labelled_m, held))),
    }


def _labelled_m(route: Route) -> float:
    return float(np.diff(route.scan.edges_m) @ np.isfinite(route.scan.paint).any(1))


def _on_pixels(stored: StoredModel, every: Iterable[Route], _: Country) -> ConfusionCounts:
    model = Segmenter(stored)
    return sum((pixel_confusion(x, model.segment(x)) for x, _ in every), ConfusionCounts())


def _on_segments(stored: StoredModel, every: Iterable[Route], country: Country) -> ConfusionCounts:
    model, middle = Checker(stored), SEQUENCE // 2
    sequences = sequences_of(every, country, with_true_types=True, learnt=model.learnt(country))
    claimed = model.judge(sequences.tokens).pairs[:, middle] > 0
    return ConfusionCounts.of(claimed, sequences.is_fault[:, middle])


def _end_with_the_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    runtime.prepare_process()
    try:
        run(Path(sys.argv[1]))
    except (TsrError, OSError) as error:
        sys.exit(f"\n{error}")
