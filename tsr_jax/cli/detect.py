"""Finds and names the signs in photos, folders and video, as CSV.

Example:
  tsr detect drive.mp4 > boxes.csv
  tsr detect photos/ --out=found --classifier=runs/cn

The columns are path,frame,label,confidence,x1,y1,x2,y2. In a video, a sign keeps one name.
What cannot be read is named, the rest is done, and the exit code is 1.
With --out, the same command resumes.
"""

import logging

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.output import csv_printer
from tsr_jax.errors import TsrError

TAKES_PATHS = True
_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    settings.define_detector(values)
    flags.DEFINE_string("checkpoint", "best", "best, latest, or a step.", values)
    flags.DEFINE_string("out", None, "A new folder for annotated copies and COCO JSON.", values)


def run(values: flags.FlagValues, *paths: str) -> int:
    if not paths:
        raise flags.Error("Give photos, folders or videos")
    tsr_jax.prepare_process()
    from tsr_jax.data.media.image_cache import Unreadable
    from tsr_jax.jobs.loading import load_detector

    detector = load_detector(values.model, values.checkpoint, classifier=values.classifier)
    results = detector.stream(paths, threshold=values.threshold, out=values.out)
    print_row = csv_printer("path", "frame", "label", "confidence", "x1", "y1", "x2", "y2")
    unreadable = 0
    for each in results:
        if isinstance(each, Unreadable):
            unreadable += 1
            _log.warning("%s: %s", *each)
        else:
            corners = map(round, each.box_xyxy)
            print_row(each.path, each.frame, each.label, each.confidence, *corners)
    if values.out:
        _log.info("Wrote %s", values.out)
    if unreadable:
        raise TsrError(f"{unreadable} file(s) could not be read in full; they are named above.")
    return 0
