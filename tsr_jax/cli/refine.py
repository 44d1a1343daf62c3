"""Adjusts the generator to a model's mistakes on real photos, and trains on.

Example:
  tsr refine --model=runs/mine --data=checked_photos --workdir=runs/refined

A round is kept only if it does better on those photos. The workdir is then a model.
Every setting of the recipe is a flag: `tsr refine --helpfull` lists them.
"""

import math

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.signs.recipe import RECIPES, REFINEMENT

MAIN_FLAGS = ("model", "data", "workdir", "rounds", "steps", "freeze", *settings.ARTWORK)
_DEFAULTS = RECIPES["drawings"].override(REFINEMENT)
# The model brings its own batch size, which is not known before JAX starts.
_USUAL_BATCH_SIZE = 128


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, "The model to start from.", values)
    flags.DEFINE_string("data", None, "A few real, labelled photos. Never a test split.", values)
    flags.DEFINE_string("workdir", None, "A new folder, or one to resume or add rounds to.", values)
    flags.DEFINE_integer("rounds", 1, "How many rounds to try.", 1, 100, values)
    settings.define_artwork(values)
    settings.define_settings(values, _DEFAULTS)


def run(values: flags.FlagValues) -> int:
    require(values, "model", "data", "workdir")
    tsr_jax.prepare_process(math.gcd(values.batch_size, _USUAL_BATCH_SIZE))
    changes = settings.given(values, "rounds", *settings.ARTWORK, *_DEFAULTS.to_dict())
    rounds = tsr_jax.refine(values.model, values.data, values.workdir, **changes)
    for number, each in enumerate(rounds, 1):
        blamed = [condition.name for condition in each.diagnosis.conditions if condition.blamed]
        print(
            f"Round {number}: {each.before.accuracy:.2%} to {each.after.accuracy:.2%}, "
            f"{'kept' if each.kept else 'discarded'}. Failing conditions: "
            f"{', '.join(blamed) or 'none stands out'}."
        )
    if rounds:
        print(f"Use it with --model={values.workdir}. The report is {values.workdir}/report.html.")
    else:
        print(f"{values.model} names all of these photos rightly, so it was copied as it is.")
    return 0
