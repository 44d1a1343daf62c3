"""Scores a model on labelled images, and writes a report.

Example:
  tsr evaluate --model=runs/de --data=gtsrb --out=runs/de/report
"""

import json
import logging
from pathlib import Path

from absl import flags

import tsr_jax
from tsr_jax.cli.required import require

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", "signs", "A workdir, a model file, signs or signs_drawn.", values)
    flags.DEFINE_string("checkpoint", "best", "best, latest, or a step.", values)
    flags.DEFINE_string(
        "data", None, "A folder, a table of paths and labels, or tfds:NAME.", values
    )
    flags.DEFINE_string("split", "test", "test, validation or train, if it has splits.", values)
    flags.DEFINE_string("out", None, "A folder for report.html.", values)
    flags.DEFINE_bool("json", False, "Print the scores as one JSON object.", values)


def run(values: flags.FlagValues) -> int:
    require(values, "data")
    tsr_jax.prepare_process()
    scores = tsr_jax.evaluate(
        values.model, values.data, split=values.split, checkpoint=values.checkpoint, out=values.out
    ).to_dict()
    if seen := scores["seen"]:
        unseen = scores["accuracy_unseen"]
        rest = "" if unseen is None else f" On the others, accuracy is {unseen:.2%}."
        _log.warning("%d images repeat the model's training or validation data.%s", seen, rest)
    if values.json:
        print(json.dumps(scores))
    else:
        low, high = scores["interval"]
        print(
            f"Accuracy {scores['accuracy']:.2%} (95% interval {low:.2%} to {high:.2%}) on "
            f"{scores['count']:,} images, at step {scores['step']}."
        )
        print(f"`predict` would call {scores['rejected']:.2%} of them unknown.")
        if scores["skipped"]:
            print(
                f"Skipped, since the model lacks their class: {scores['skipped']:,} images, "
                f"of which it would call {scores['skipped_rejected']:.2%} unknown."
            )
    if values.out:
        _log.info("Wrote %s", Path(values.out) / "report.html")
    return 0
