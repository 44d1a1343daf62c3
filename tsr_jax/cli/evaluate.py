"""Scores a model on labelled images or scans, and writes a report.

Example:
  tsr evaluate --model=runs/de --data=gtsrb --out=runs/de/report
  tsr evaluate --model=detector --data=gtsdb
  tsr evaluate --model=markings --data=simulated
"""

import json
import logging
from pathlib import Path

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "model", "signs", "A workdir, a file or a shipped model; markings for scans.", values
    )
    flags.DEFINE_string("checkpoint", "best", "best, latest, or a step.", values)
    flags.DEFINE_string(
        "data", None, "Labelled crops, scenes or scans: a folder, a file, or tfds:NAME.", values
    )
    settings.define_classifier(values)
    settings.define_country(values)
    settings.define_checker(values)
    flags.DEFINE_string("split", "test", "test, validation or train, if it has splits.", values)
    flags.DEFINE_string("out", None, "A folder for report.html.", values)
    flags.DEFINE_bool("json", False, "Print the scores as one JSON object.", values)


def run(values: flags.FlagValues) -> int:
    require(values, "data")
    tsr_jax.prepare_process()
    from tsr_jax.jobs import loading, registry

    given = settings.given(values, "split", "checkpoint", "classifier", "country", "checker", "out")
    kinds = map(loading.kind_named, () if values["model"].present else reversed(registry.PACKAGES))
    suited = (x.default_model for x in kinds if x.default_model and x.recognises(values.data))
    scores = tsr_jax.evaluate(next(suited, values.model), values.data, **given)
    figures = scores.to_dict()
    if seen := figures.get("seen"):
        unseen = figures.get("accuracy_unseen")
        rest = "" if unseen is None else f" On the others, accuracy is {unseen:.2%}."
        things = loading.kind_named(scores.model.card.kind).examples
        _log.warning("%d %s repeat the model's training or validation data.%s", seen, things, rest)
    print(json.dumps(figures) if values.json else "\n".join(scores.summary()))
    if values.out:
        _log.info("Wrote %s", Path(values.out) / "report.html")
    return 0
