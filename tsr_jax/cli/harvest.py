"""Cuts the signs out of videos and photos, as crops grouped by track.

Example:
  tsr harvest drive.mp4 --classifier=runs/mine --out=crops
  tsr adapt --model=runs/mine --unlabelled=crops --workdir=runs/adapted

The names in crops.csv are proposals, and nothing trains on them.
"""

import logging
import shlex

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.errors import TsrError

TAKES_PATHS = True
_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new folder. The same command resumes in it.", values)
    settings.define_detector(values)
    flags.DEFINE_integer("per_track", 30, "The most crops of one sign.", 1, 10_000, values)


def run(values: flags.FlagValues, *paths: str) -> int:
    require(values, "out")
    if not paths:
        raise flags.Error("Give videos, photos, or folders of them")
    tsr_jax.prepare_process()
    given = settings.given(values, "model", "classifier", "threshold", "per_track")
    proposed, crops, unreadable = tsr_jax.harvest(paths, values.out, **given)
    for each in unreadable:
        _log.warning("%s: %s", *each)
    if crops:
        print(
            f"Wrote {crops:,} crops of {len(proposed):,} signs to {values.out}. "
            f"{proposed.count('unknown'):,} of the signs are unknown to the model."
        )
        out = shlex.quote(values.out)
        model = "YOUR_MODEL" if values.classifier in (None, "own") else values.classifier
        print(
            f"Next, either or both:\n  tsr review {out}\n"
            f"  tsr adapt --model={shlex.quote(model)} --unlabelled={out} --workdir=runs/adapted"
        )
    if unreadable:
        raise TsrError(f"{len(unreadable)} file(s) could not be read in full; see above.")
    if not crops:
        raise TsrError("No sign was found, so there are no crops; try a lower --threshold.")
    return 0
