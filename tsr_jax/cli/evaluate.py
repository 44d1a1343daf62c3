"""Scores a model on labelled images or scans, and writes a report.

Example:
  tsr evaluate --model=runs/de --data=gtsrb --out=runs/de/report
  tsr evaluate --model=detector --data=gtsdb
  tsr evaluate --model=markings --data=simulated
"""

import json
import logging
from pathlib import Path
from typing import Any

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.jobs import recipes

_MARKING_FIGURES = {
    "pixel_f1": "pixel F1 {:.2%}",
    "type_accuracy": "type accuracy {:.2%}",
    "consistency_f1": "consistency F1 {:.2%}",
    "rl_error": "median error of a segment's R_L {:.1%}",
    "length_error_m": "median error of a segment's length {:.2f} m",
}
_OFTEN_UNKNOWN, _MAX_CLASSES_SHOWN = 0.25, 8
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
    given = settings.given(values, "split", "checkpoint", "classifier", "country", "checker", "out")
    is_for_scans = not values["model"].present and recipes.holds_scans(values.data)
    scores = tsr_jax.evaluate(
        "markings" if is_for_scans else values.model, values.data, **given
    ).to_dict()
    if seen := scores["seen"]:
        unseen = scores.get("accuracy_unseen")
        rest = "" if unseen is None else f" On the others, accuracy is {unseen:.2%}."
        things = "scans" if "km" in scores else "images"
        _log.warning("%d %s repeat the model's training or validation data.%s", seen, things, rest)
    if values.json:
        print(json.dumps(scores))
    elif "km" in scores:
        _print_markings(scores)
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
    print(
        f"`predict` would call {scores['rejected']:.2%} of them unknown, and name "
        f"{scores['named_rightly']:.2%} rightly."
    )
    refused = [x for x in scores["classes"] if x["images"] and x["unknown"] >= _OFTEN_UNKNOWN]
    if refused:
        refused.sort(key=lambda x: -x["unknown"])
        shown = [f"{x['name']} {x['unknown']:.0%}" for x in refused[:_MAX_CLASSES_SHOWN]]
        more = f", and {len(refused) - len(shown)} more" if len(refused) > len(shown) else ""
        print(f"Classes that it often calls unknown: {', '.join(shown)}{more}.")
    if scores["repeats"]:
        print(f"Left out as copies: {scores['repeats']:,} images.")
    if scores["skipped"]:
        print(
            f"Skipped, since the model lacks their class: {scores['skipped']:,} images, "
            f"of which it would call {scores['skipped_rejected']:.2%} unknown."
        )


def _print_markings(scores: dict[str, Any]) -> None:
    print(f"On {scores['km']:g} km, at step {scores['step']}:")
    for name, text in _MARKING_FIGURES.items():
        if scores[name] is not None:
            print("  " + text.format(scores[name]))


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
