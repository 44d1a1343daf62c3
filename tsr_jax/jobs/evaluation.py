"""Scores a stored model on a data set."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tsr_jax.errors import TsrError
from tsr_jax.jobs import loading
from tsr_jax.outputs import guard
from tsr_jax.storage import Location
from tsr_jax.training.kind import Scores
from tsr_jax.training.restore import is_model
from tsr_jax.training.workdir import Workdir


def evaluate(
    model: Location,
    data: Location,
    *,
    split: str = "test",
    checkpoint: str | int = "best",
    classifier: Location | None = None,
    country: Location | None = None,
    checker: Location | None = None,
    out: Location | None = None,
) -> Scores:
    """Scores a checkpoint on a split, and writes `report.html` in the folder `out` if given.

    The scores depend on the kind of model, and `to_dict` gives their figures. `classifier` is as
    for `load`, and `country` and `checker` are as for `survey`.
    """
    given = {"classifier": classifier, "country": country, "checker": checker}
    terms = {"model": model, "data": data, "split": split, "checkpoint": str(checkpoint), **given}
    with report_folder(out, "evaluate", terms, ["report.html"]) as folder:
        stored = loading.read(model, checkpoint=checkpoint)
        kind = loading.kind_named(stored.card.kind)
        options = loading.options_for(kind, **given)
        scores = kind.evaluate(kind.load(stored, options), data, split, options)
        if folder:
            scores.write_report(folder / "report.html")
        return scores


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
