"""Scores a stored model on a data set."""

import os
from pathlib import Path

from tsr_jax.data.readers import open_dataset
from tsr_jax.errors import TsrError
from tsr_jax.jobs.loading import load
from tsr_jax.signs import scoring
from tsr_jax.training.stored import is_model
from tsr_jax.training.workdir import Workdir


def evaluate(
    model: str | os.PathLike[str],
    data: str | os.PathLike[str],
    *,
    split: str = "test",
    checkpoint: str | int = "best",
    out: str | os.PathLike[str] | None = None,
) -> scoring.Scores:
    """Scores a checkpoint on a split, and writes `report.html` in the folder `out` if given."""
    folder = report_folder(out)
    scores = scoring.evaluate(load(model, checkpoint), open_dataset(data), split)
    if folder:
        from tsr_jax.signs.report import write_report  # Matplotlib is slow to import.

        write_report(folder / "report.html", scores)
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
