"""Writes a simulated scan of a road marking, with its labels.

Example:
  tsr simulate --out=scan.csv
  tsr simulate --km=20 --country=uk --light=night --seed=3 --out=uk/night.csv
"""

import shlex

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.markings.recipe import Simulation


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new CSV file, or a folder for scan.csv.", values)
    settings.define_country(values)
    settings.define_settings(values, Simulation())


def run(values: flags.FlagValues) -> int:
    require(values, "out")
    given = settings.given(values, "country") | settings.given_settings(values, Simulation())
    path = tsr_jax.simulate(values.out, **given)
    country = f" --country={shlex.quote(values.country)}" if values.country else ""
    print(f"Wrote {path}, and its labels beside it.")
    print(f"Next:\n  tsr survey {shlex.quote(str(path))}{country} --out=report")
    return 0
