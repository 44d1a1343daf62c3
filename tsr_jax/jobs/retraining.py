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
from scipy import ndimage

from tsr_jax import runtime, storage
from tsr_jax.errors import TsrError
from tsr_jax.jobs.loading import load
from tsr_jax.jobs.surveyor import Surveyor
from tsr_jax.markings import routes
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.consistency.task import sequences_of
from tsr_jax.markings.consistency.tokens import SEQUENCE
from tsr_jax.markings.corrections.corrected import Corrected
from tsr_jax.markings.corrections.shelf import CHECKER, PAINT
from tsr_jax.markings.corrections.stretches import write_stretches
from tsr_jax.markings.country import Country, load_country
from tsr_jax.markings.recipe import DEFAULT_COUNTRY, Retraining
from tsr_jax.markings.routes import Route
from tsr_jax.markings.segmentation.segmenter import Segmenter
from tsr_jax.markings.segmentation.task import pixel_tally
from tsr_jax.markings.tallies import Tally
from tsr_jax.training.metrics import read_metrics
from tsr_jax.training.workdir import Workdir

# Every fourth block is held out. That goes by distance alone, so no later round tests on what an
# earlier one learnt. A checker needs longer blocks, since it reads eight segments at once.
_BLOCK_M, _HELD_OUT_EVERY = {PAINT: 40, CHECKER: 400}, 4
_ENOUGH_M = _BLOCK_M[PAINT] * _HELD_OUT_EVERY
# The rows on either side of a type or a dismissed alarm, which the checker learns with it.
_AROUND_ROWS = 400
# The share of a batch that stays simulated. For the checker it is higher, so that one dismissed
# alarm does not silence all of its kind.
_SETTINGS: dict[str, dict[str, Any]] = {
    PAINT: {"recipe": "markings", "learning_rate": 1.5e-3, "simulated_share": 0.6},
    CHECKER: {"recipe": "checker", "learning_rate": 1.5e-3, "simulated_share": 0.7},
}
_REQUEST, _RESULT = "request.json", "result.json"


def prepare(folder: Path, surveyor: Surveyor, corrected: Corrected, config: Retraining) -> None:
    """Writes the examples and the starting models of whichever has something to learn."""
    models = {PAINT: surveyor.segmenter, CHECKER: surveyor.checker}
    causes = {
        name: write(folder / name, corrected, surveyor.checker)
        for name, write in ((PAINT, _write_paint), (CHECKER, _write_sequences))
    }
    skipped = {name: cause for name, cause in causes.items() if cause}
    if not (parts := [x for x in causes if x not in skipped]):
        raise TsrError(f"There is nothing to learn yet. {' '.join(skipped.values())}")
    for name, model in models.items():
        if model and name in parts:
            model.stored.export(folder / f"{name}_before.safetensors")
    country = os.fspath(surveyor.named_country or DEFAULT_COUNTRY)
    request = {"parts": parts, "skipped": skipped, "country": country, "config": config.to_dict()}
    storage.write_text(folder / _REQUEST, json.dumps(request))


def _splits(corrected: Corrected, name: str) -> dict[str, Any]:
    is_held = corrected.scan.distance_m // _BLOCK_M[name] % _HELD_OUT_EVERY == 2
    return {"train": ~is_held, "validation": is_held}


def _write_paint(folder: Path, corrected: Corrected, checker: Checker | None) -> str:
    """Says why, if there is too little."""
    written = [
        write_stretches(folder / split, corrected, checker, corrected.is_checked, is_labelled=rows)
        for split, rows in _splits(corrected, PAINT).items()
    ]
    return "" if all(written) else f"Mark a stretch of at least {_ENOUGH_M} m as checked."


def _write_sequences(folder: Path, corrected: Corrected, checker: Checker | None) -> str:
    if not checker:
        return "No learnt checker is in use."
    is_noted = (corrected.typed > 0).any(1) | corrected.is_dismissed.any(1)
    splits = _splits(corrected, CHECKER)
    if not (is_noted & splits["train"]).any():
        cause = "All that you set so far is held out for testing. " * bool(is_noted.any())
        return f"{cause}To teach the checker, set more types or dismiss more alarms."
    is_known = ndimage.maximum_filter1d(is_noted, 2 * _AROUND_ROWS) | corrected.is_checked
    for split, rows in splits.items():
        write_stretches(folder / split, corrected, checker, is_known & rows, settle=False)
    return ""


def run(folder: Path) -> dict[str, Any]:
    from tsr_jax.jobs.training import train  # The workbench should not wait for it to open.

    request = json.loads((folder / _REQUEST).read_bytes())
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
        after = train(_workdir(folder, name).path, data, init=start, log_every=5, **settings)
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
    storage.write_text(folder / _RESULT, json.dumps(figures))
    return figures


def progress(folder: Path) -> float:
    """The share of the steps that are done."""
    request = json.loads((folder / _REQUEST).read_bytes())
    logs = [read_metrics(_workdir(folder, x).path) for x in request["parts"]]
    steps = sum(x[-1]["step"] for x in logs if x)
    return float(steps / (len(logs) * request["config"]["retrain_steps"]))


def result(folder: Path) -> dict[str, Any] | None:
    """For each model, its figures before and after, `held_out` and `usual`; or why it has none."""
    path = folder / _RESULT
    return json.loads(path.read_bytes()) if path.exists() else None


def new_model(folder: Path, name: str) -> Path:
    return _workdir(folder, name).model_file


def _workdir(folder: Path, name: str) -> Workdir:
    return Workdir(folder / f"{name}_run")


def _labelled_m(route: Route) -> float:
    return float(np.diff(route.scan.edges_m) @ np.isfinite(route.scan.paint).any(1))


def _figures(tally: Tally) -> dict[str, Any]:
    return {"mistakes": tally.mistakes, "f1": tally.f1}


def _on_pixels(model: Segmenter, every: Iterable[Route], _: Country) -> dict[str, Any]:
    return _figures(sum((pixel_tally(x, model.segment(x)) for x, _ in every), Tally()))


def _on_segments(model: Checker, every: Iterable[Route], country: Country) -> dict[str, Any]:
    sequences, middle = sequences_of(every, country, with_true_types=True), SEQUENCE // 2
    claimed = model.judge(sequences.tokens).pairs[:, middle] > 0
    return _figures(Tally.of(claimed, sequences.is_fault[:, middle]))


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
