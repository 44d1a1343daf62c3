"""Scores a model on labelled images, and writes a report.

Example:
  tsr evaluate --model=runs/de --data=gtsrb --out=runs/de/report
  tsr evaluate --model=detector --data=gtsdb
"""

import json
import logging
from pathlib import Path
from typing import Any

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", "signs", "A workdir, a model file, or a shipped model.", values)
    flags.DEFINE_string("checkpoint", "best", "best, latest, or a step.", values)
    flags.DEFINE_string(
        "data", None, "Labelled crops or scenes: a folder, a file, or tfds:NAME.", values
    )
    settings.define_classifier(values)
    flags.DEFINE_string("split", "test", "test, validation or train, if it has splits.", values)
    flags.DEFINE_string("out", None, "A folder for report.html.", values)
    flags.DEFINE_bool("json", False, "Print the scores as one JSON object.", values)


def run(values: flags.FlagValues) -> int:
    require(values, "data")
    tsr_jax.prepare_process()
    given = settings.given(values, "split", "checkpoint", "classifier", "out")
    scores = tsr_jax.evaluate(values.model, values.data, **given).to_dict()
    if seen := scores["seen"]:
        unseen = scores.get("accuracy_unseen")
        rest = "" if unseen is None else f" On the others, accuracy is {unseen:.2%}."
        _log.warning("%d images repeat the model's training or validation data.%s", seen, rest)
    if values.json:
        print(json.dumps(scores))
    else:
        (_print_accuracy if "accuracy" in scores else _print_precision)(scores)
    if values.out:
        _log.info("Wrote %s", Path(values.out) / "report.html")
    return 0


def _print_accuracy(scores: dict[str, Any]) -> None:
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


def _print_precision(scores: dict[str, Any]) -> None:
    print(
        f"AP50 for any sign {scores['ap50_any_sign']:.2%} on {scores['count']:,} signs in "
        f"{scores['scenes']:,} scenes, at step {scores['step']}."
    )
    if scores["map50"] is not None:
        print(f"mAP50 {scores['map50']:.2%}, and mAP50-95 {scores['map50_95']:.2%}.")
    print(
        f"`detect` would find {scores['found']:.2%} of them, and rightly name "
        f"{scores['found_and_named']:.2%}, with {scores['false_alarms_per_scene']:.2f} false "
        "alarms in a scene."
    )
    if scores["skipped"]:
        print(f"Left out of mAP, since the model lacks their class: {scores['skipped']:,} boxes.")
