"""Adapts a model to a new country by self-training on unlabelled crops.

Example:
  tsr adapt --unlabelled=crops --drawings=catalogue:china --workdir=runs/cn

The same command resumes. The workdir is then a model, and the starting one is not changed.
Every setting is a flag: `tsr adapt --helpfull` lists them.
"""

import shlex

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.signs.adaptation.config import Adaptation
from tsr_jax.signs.adaptation.recipe import KEPT_BY_ADAPTING, NETWORK_DEFAULTS
from tsr_jax.signs.polynomial.recipe import PolynomialRecipe
from tsr_jax.signs.recipe import SignRecipe

MAIN_FLAGS = ("model", "unlabelled", "workdir", *settings.ARTWORK, "labelled", "rounds", "steps")
_DEFAULTS = (
    Adaptation(),
    SignRecipe().override(NETWORK_DEFAULTS),
    PolynomialRecipe(),
)


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", "signs", "The model to start from.", values)
    flags.DEFINE_string("unlabelled", None, "A folder of crops, or a table of their paths.", values)
    flags.DEFINE_string("workdir", None, "A new folder, or one to resume.", values)
    flags.DEFINE_string("labelled", None, "Crops that a person has checked.", values)
    settings.define_artwork(values)
    settings.define_settings(values, *_DEFAULTS)
    for name in KEPT_BY_ADAPTING:
        values[name].help = ""  # Unlisted, but parsed, so that the refusal can give its reason.
    values["steps"].help = "The most updates in a round."


def run(values: flags.FlagValues) -> int:
    require(values, "unlabelled", "workdir")
    tsr_jax.prepare_process(values.batch_size)
    given = settings.given(values, "labelled", *settings.ARTWORK)
    given |= settings.given_settings(values, *_DEFAULTS)
    adapted = tsr_jax.adapt(values.model, values.unlabelled, values.workdir, **given)
    for each in adapted.rounds:
        print(each.summary)
    if not adapted.changed:
        print(f"No round was kept, so the model in {values.workdir} is a copy of {values.model}.")
    print(f"The report is {values.workdir}/report.html.")
    print(f"Next:\n  tsr predict --model={shlex.quote(values.workdir)} PHOTO...")
    return 0
