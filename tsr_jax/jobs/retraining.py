"""Fine-tunes the U-Net and the checker on an operator's corrections, and says what changed.

A run lives in one folder, so that another process can do it: `python -m` this, with the folder.
"""

import json
import os
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tsr_jax import runtime, storage
from tsr_jax.errors import TsrError
from tsr_jax.jobs import retraining_folder
from tsr_jax.jobs.loading import load
from tsr_jax.jobs.training import train
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.consistency.task import sequences_of
from tsr_jax.markings.consistency.tokens import SEQUENCE
from tsr_jax.markings.corrections.shelf import CHECKER, PAINT
from tsr_jax.markings.country import Country, load_country
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.datasets.routes import Route
from tsr_jax.markings.evaluation.confusion import ConfusionCounts
from tsr_jax.markings.recipe import Retraining
from tsr_jax.markings.segmentation.segmenter import Segmenter
from tsr_jax.markings.segmentation.task import pixel_tally

# The share of a batch that stays simulated. For the checker it is higher, so that one dismissed
# alarm does not silence all of its kind.
_SETTINGS: dict[str, dict[str, Any]] = {
    PAINT: {"recipe": "markings", "learning_rate": 1.5e-3, "simulated_share": 0.6},
    CHECKER: {"recipe": "checker", "learning_rate": 1.5e-3, "simulated_share": 0.7},
}


def run(folder: Path) -> dict[str, Any]:
    request = json.loads((folder / retraining_folder.REQUEST).read_bytes())
    config, country = Retraining().override(request["config"]), load_country(request["country"])
    figures: dict[str, Any] = {}
    for name in request["parts"]:
        start, data = folder / f"{name}_before.safetensors", folder / name
        is_paint, km = name == PAINT, config.rehearsal_km
        settings: dict[str, Any] = _SETTINGS[name] | {
            "steps": config.retrain_steps,
            "validations": 1,
        }
        settings |= {"simulated_km": km} if is_paint else {"simulated_km": min(5 * km, 5000)}
        settings |= {} if is_paint else {"country": request["country"]}
        workdir = retraining_folder.workdir(folder, name).path
        after = train(workdir, data, init=start, log_every=5, **settings)
        has_held = (data / "validation").exists()
        held = list(routes.read_routes(data, "validation")) if has_held else []
        usual = list(routes.simulated([country], "validation", km / 3, 0.5 if is_paint else 2))
        score: Any = _on_pixels if is_paint else _on_segments
        figures[name] = {
            place: [score(x, examples, country) for x in (load(start), after)]
            for place, examples in (("held_out", held), ("usual", usual))
        }
        figures[name]["held_out_m"] = round(sum(map(_labelled_m, held)))
    figures |= request["skipped"]
    storage.write_text(folder / retraining_folder.RESULT, json.dumps(figures))
    return figures


def _labelled_m(route: Route) -> float:
    return float(np.diff(route.scan.edges_m) @ np.isfinite(route.scan.paint).any(1))


def _figures(tally: ConfusionCounts) -> dict[str, Any]:
    return {"mistakes": tally.mistakes, "f1": tally.f1}


def _on_pixels(model: Segmenter, every: Iterable[Route], _: Country) -> dict[str, Any]:
    return _figures(sum((pixel_tally(x, model.segment(x)) for x, _ in every), ConfusionCounts()))


def _on_segments(model: Checker, every: Iterable[Route], country: Country) -> dict[str, Any]:
    sequences = sequences_of(every, country, with_true_types=True, learnt=model.learnt(country))
    middle = SEQUENCE // 2
    claimed = model.judge(sequences.tokens).pairs[:, middle] > 0
    return _figures(ConfusionCounts.of(claimed, sequences.is_fault[:, middle]))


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
