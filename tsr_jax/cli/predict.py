"""Names the sign in each crop, as CSV: path,label,confidence.

Example:
  tsr predict --model=runs/de crop.jpg photos/ > signs.csv

An unreadable image is named, the rest are done, and the exit code is 1.
"""

import csv
import io
import logging
import sys

from absl import flags

import tsr_jax
from tsr_jax.cli.required import require
from tsr_jax.errors import TsrError

TAKES_PATHS = True
_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, "A workdir, or a model file.", values)
    flags.DEFINE_string("checkpoint", "best", "best, latest, or a step.", values)


def run(values: flags.FlagValues, *paths: str) -> int:
    from tsr_jax.data import decoded, files, tables

    require(values, "model")
    if not paths:
        raise flags.Error("Give images or folders to classify")
    for path in paths:
        files.images_at(path)  # An empty folder is refused before anything is printed.
    tsr_jax.prepare_process()
    model = tsr_jax.load(values.model, values.checkpoint)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["path", "label", "confidence"])
    total = unreadable = 0
    for result in model.stream(paths):
        total += 1
        if isinstance(result, decoded.Unreadable):
            unreadable += 1
            _log.warning("%s: %s", *result)
        else:
            text = map(tables.as_text_cell, (result.path, result.label))
            writer.writerow([*text, f"{result.confidence:.4f}"])
    sys.stdout.flush()
    if unreadable:
        raise TsrError(f"{unreadable} of {total} images could not be read; they are named above.")
    return 0
