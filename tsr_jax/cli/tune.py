"""Finds the angular margins, or other settings, by Bayesian search, and trains with them.

Example:
  tsr tune --data=gtsrb --workdir=runs/tuned
  tsr tune --data=gtsrb --workdir=runs/rate --space=learning_rate=1e-4:1e-2:log --trials=20

The same command resumes, and with a higher --trials adds more. The workdir is then a model.
It takes all of the flags of `tsr train`: `tsr tune --helpfull` lists them.
"""

from absl import flags

import tsr_jax
from tsr_jax.cli import settings, train
from tsr_jax.cli.required import require
from tsr_jax.training.tuning_config import MARGIN_SPACE, Tuning

MAIN_FLAGS = ("workdir", "data", "drawings", "space", *Tuning().to_dict(), "final", "steps")


def define_flags(values: flags.FlagValues) -> None:
    train.define_run(values)
    flags.DEFINE_string("space", MARGIN_SPACE, "NAME=LOW:HIGH[:log], with commas.", values)
    flags.DEFINE_boolean("final", True, "Ends by training in full; --nofinal does not.", values)
    settings.define_settings(values, Tuning())


def run(values: flags.FlagValues) -> int:
    require(values, "workdir")
    given = train.prepare(values) | settings.given(values, "space", "final", *Tuning().to_dict())
    tuned = tsr_jax.tune(values.workdir, **given)

    chosen = " ".join(f"--{name}={value}" for name, value in tuned.chosen.point.items())
    print(f"Chose {chosen}, from trial {tuned.chosen.number} of {len(tuned.trials)}.")
    print(f"The report is {values.workdir}/report.html.")
    if tuned.model:
        print("Next:", *train.next_commands(values, tuned.model.stored)[:1], sep="\n  ")
    return 0
