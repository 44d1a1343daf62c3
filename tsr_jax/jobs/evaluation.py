"""Scores a stored model on a data set."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tsr_jax.data.boxes import has_boxes, open_scenes
from tsr_jax.data.readers import open_dataset
from tsr_jax.detection.evaluation import scoring as detection
from tsr_jax.errors import TsrError
from tsr_jax.jobs.loading import choose_checker, load
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.country import load_country
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.evaluation import scoring as markings
from tsr_jax.markings.recipe import DEFAULT_COUNTRY, SIMULATED
from tsr_jax.markings.segmentation.segmenter import Segmenter
from tsr_jax.outputs import guard
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.evaluation import scoring
from tsr_jax.storage import Location
from tsr_jax.training.restore import is_model
from tsr_jax.training.workdir import Workdir

# As long as the test set of Heinkelé et al.
_SIMULATED_KM, _ROUTE_KM = 124, 2


def evaluate(
    model: str | os.PathLike[str],
    data: str | os.PathLike[str],
    *,
    split: str = "test",
    checkpoint: str | int = "best",
    classifier: str | os.PathLike[str] | None = None,
    country: str | os.PathLike[str] | None = None,
    checker: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Any:
    """Scores a checkpoint on a split, and writes `report.html` in the folder `out` if given.

    The scores depend on the kind of model, and `to_dict` gives their figures. `classifier` is as
    for `load`, and `country` and `checker` are as for `survey`.
    """
    terms: dict[str, object] = {
        "model": model,
        "data": data,
        "split": split,
        "checkpoint": str(checkpoint),
    }
    terms |= {"classifier": classifier, "country": country, "checker": checker}
    with report_folder(out, "evaluate", terms, ["report.html"]) as folder:
        loaded = load(model, checkpoint, classifier=classifier)
        return _evaluate(loaded, model, data, split, country, checker, folder)


def _evaluate(
    loaded: Any,
    model: Location,
    data: Location,
    split: str,
    country: Location | None,
    checker: Location | None,
    folder: Path | None,
) -> Any:
    if isinstance(loaded, Segmenter | Checker):
        on_scans = _on_scans(loaded, data, split, country, checker)
        if folder:
            markings.write_report(folder / "report.html", on_scans)
        return on_scans
    if country or checker:
        raise TsrError("--country and --checker are for markings; give --model=markings too.")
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
        from tsr_jax.detection.evaluation import report as on_scenes
        from tsr_jax.signs.evaluation import report as on_crops

        (on_crops if is_classifier else on_scenes).write_report(folder / "report.html", scores)
    return scores


def _on_scans(
    model: Segmenter | Checker, data: Any, split: str, country: Any, checker: Any
) -> markings.MarkingScores:
    """A checker alone is scored on the labelled paint, in the country that it learnt."""
    is_checker = isinstance(model, Checker)
    land = load_country(country or (model.recipe.roads.country if is_checker else DEFAULT_COUNTRY))
    if isinstance(model, Checker):
        if checker:
            raise TsrError("--checker goes with a U-Net; give --model=markings.")
        model.check_serves(land)
        scores = markings.MarkingScores(Path(data).name, land, None, model)
    else:
        scores = markings.MarkingScores(Path(data).name, land, model, choose_checker(checker, land))
    if data == SIMULATED:
        return scores.add(routes.simulated([land], split, _SIMULATED_KM, _ROUTE_KM))
    return scores.add(routes.read_routes(data, split))


@contextlib.contextmanager
def report_folder(
    out: Location | None, command: str, terms: Mapping[str, object], files: Sequence[str]
) -> Iterator[Path | None]:
    """Yields where to write a report. The same command may replace it, as after more training."""
    if out is None:
        yield None
        return
    run = Workdir(folder := Path(out).expanduser())
    if folder.is_dir() and (is_model(folder) or run.search.exists() or run.adaptation.exists()):
        raise TsrError(f"{out} is a workdir, with a report of its own; try --out={folder}/report.")
    with guard.claim(folder, command, terms, only=files) as output:
        yield output.staging
