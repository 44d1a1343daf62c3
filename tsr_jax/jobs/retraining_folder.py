"""The folder of a retraining: the workbench writes its examples, and reads its results."""

import json
import os
from pathlib import Path

import numpy as np
from jaxtyping import Bool
from scipy import ndimage

from tsr_jax import storage
from tsr_jax.errors import TsrError
from tsr_jax.jobs.surveyor import Surveyor
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.corrections.corrected import Corrected
from tsr_jax.markings.corrections.model_store import CHECKER, PAINT
from tsr_jax.markings.corrections.stretches import write_stretches
from tsr_jax.markings.recipe import DEFAULT_COUNTRY, Retraining
from tsr_jax.training.metrics import read_metrics
from tsr_jax.training.workdir import Workdir

# Every fourth block is held out. That goes by distance alone, so no later round tests on what an
# earlier one learnt. A checker needs longer blocks, since it reads eight segments at once.
_BLOCK_M, _HELD_OUT_EVERY = {PAINT: 40, CHECKER: 400}, 4
_MIN_CHECKED_M = _BLOCK_M[PAINT] * _HELD_OUT_EVERY
# The rows on either side of a type or a dismissed alarm, which the checker learns with it.
_AROUND_ROWS = 400
REQUEST, RESULT = "request.json", "result.json"


def prepare(folder: Path, surveyor: Surveyor, corrected: Corrected, config: Retraining) -> None:
    """Writes the examples and the starting models for each model that has something to learn."""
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
    storage.write_text(folder / REQUEST, json.dumps(request))


def _splits(corrected: Corrected, name: str) -> dict[str, Bool[np.ndarray, " rows"]]:
    is_held = corrected.scan.distance_m // _BLOCK_M[name] % _HELD_OUT_EVERY == 2
    return {"train": ~is_held, "validation": is_held}


def _write_paint(folder: Path, corrected: Corrected, checker: Checker | None) -> str:
    """Returns why there is too little to learn from, or an empty string."""
    written = [
        write_stretches(folder / split, corrected, checker, corrected.is_checked, is_labelled=rows)
        for split, rows in _splits(corrected, PAINT).items()
    ]
    return "" if all(written) else f"Mark a stretch of at least {_MIN_CHECKED_M} m as checked."


def _write_sequences(folder: Path, corrected: Corrected, checker: Checker | None) -> str:
    if not checker:
        return "No learnt checker is in use."
    is_annotated = (corrected.typed > 0).any(1) | corrected.is_dismissed.any(1)
    splits = _splits(corrected, CHECKER)
    if not (is_annotated & splits["train"]).any():
        cause = "All that you set so far is held out for testing. " * bool(is_annotated.any())
        return f"{cause}To teach the checker, set more types or dismiss more alarms."
    is_known = ndimage.maximum_filter1d(is_annotated, 2 * _AROUND_ROWS) | corrected.is_checked
    for split, rows in splits.items():
        write_stretches(folder / split, corrected, checker, is_known & rows, binarise=False)
    return ""


def progress(folder: Path) -> float:
    """The share of the steps that are done."""
    request = json.loads((folder / REQUEST).read_bytes())
    logs = [read_metrics(workdir(folder, x).path) for x in request["parts"]]
    steps = sum(x[-1]["step"] for x in logs if x)
    return float(steps / (len(logs) * request["config"]["retrain_steps"]))


def result(folder: Path) -> dict[str, object] | None:
    """For each model, its scores before and after retraining, or why it was skipped."""
    path = folder / RESULT
    return json.loads(path.read_bytes()) if path.exists() else None


def new_model(folder: Path, name: str) -> Path:
    return workdir(folder, name).model_file


def workdir(folder: Path, name: str) -> Workdir:
    return Workdir(folder / f"{name}_run")
