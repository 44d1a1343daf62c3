"""Names the sign in each crop, as CSV: path,label,confidence.

Example:
  tsr predict crop.jpg
  tsr predict --model=runs/de photos/ > signs.csv

What is none of the model's signs is called unknown.
An unreadable image is named, the rest are done, and the exit code is 1.
"""

import logging

from absl import flags

import tsr_jax
from tsr_jax import runtime
from tsr_jax.cli.output import csv_printer
from tsr_jax.errors import TsrError

TAKES_PATHS = True
_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", "signs", "A workdir, a model file, signs or signs_drawn.", values)
    flags.DEFINE_string("checkpoint", "best", "best, latest, or a step.", values)
    flags.DEFINE_bool("reject", True, "With --noreject, the answer is never unknown.", values)


def run(values: flags.FlagValues, *paths: str) -> int:
    runtime.raise_gc_threshold()
    from tsr_jax.data import files
    from tsr_jax.data.media import image_cache

    if not paths:
        raise flags.Error("Give images or folders to classify")
    for path in paths:
        files.images_at(path)  # An empty folder is refused before anything is printed.
    tsr_jax.prepare_process()
    from tsr_jax.jobs.loading import load_classifier

    model = load_classifier(values.model, values.checkpoint)
    print_row = csv_printer("path", "label", "confidence")
    total = unreadable = 0
    for result in model.stream(paths, reject=values.reject):
        total += 1
        if isinstance(result, image_cache.Unreadable):
            unreadable += 1
            _log.warning("%s: %s", *result)
        else:
            print_row(result.path, result.label, result.confidence)
    if unreadable:
        raise TsrError(f"{unreadable} of {total} images could not be read; they are named above.")
    return 0
