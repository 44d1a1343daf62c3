"""Scores a stored model on a data set."""

import os
from pathlib import Path
from typing import Any

from tsr_jax.data.boxes import has_boxes, open_scenes
from tsr_jax.data.readers import open_dataset
from tsr_jax.detection import evaluation as detection
from tsr_jax.errors import TsrError
from tsr_jax.jobs.loading import load
from tsr_jax.signs import scoring
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.training.stored import is_model
from tsr_jax.training.workdir import Workdir


def evaluate(
    model: str | os.PathLike[str],
    data: str | os.PathLike[str],
    *,
    split: str = "test",
    checkpoint: str | int = "best",
    classifier: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Any:
    """Scores a checkpoint on a split, and writes `report.html` in the folder `out` if given.

    The scores are a classifier's or a detector's, and `to_dict` gives the figures of either.
    `classifier` is as for `load`.
    """
    folder, loaded = report_folder(out), load(model, checkpoint, classifier=classifier)
    is_classifier = isinstance(loaded, SignClassifier)
    try:
        scores: Any = (
            scoring.evaluate(loaded, open_dataset(data), split)
            if is_classifier
            else detection.evaluate(loaded, open_scenes(data), split)
        )
    except TsrError as error:
        if is_classifier and has_boxes(data):
            raise TsrError(
                f"{data} holds scenes with boxes, and {model} names crops; "
                f"try --model=detector --classifier={model}."
            ) from error
        raise
    if folder:
        # Matplotlib is slow to import.
        from tsr_jax.detection import report as on_scenes
        from tsr_jax.signs import report as on_crops

        (on_crops if is_classifier else on_scenes).write_report(folder / "report.html", scores)
    return scores


def report_folder(out: str | os.PathLike[str] | None) -> Path | None:
    """Refuses a place where a report would replace that of a run."""
    if out is None:
        return None
    folder = Path(out).expanduser()
    if folder.exists() and not folder.is_dir():
        raise TsrError(f"{out} is a file; --out takes a folder for the report.")
    if is_model(folder) or Workdir(folder).search.exists() or Workdir(folder).adaptation.exists():
        raise TsrError(f"{out} is a workdir, with a report of its own; try --out={folder}/report.")
    return folder
