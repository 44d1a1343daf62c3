"""Trains a sign classifier, a detector or a model of road markings, or resumes.

Example:
  tsr train --workdir=runs/demo
  tsr train --drawings=my_drawings --workdir=runs/mine
  tsr train --data=gtsrb --workdir=runs/de
  tsr train --data=gtsdb --recipe=detector --workdir=runs/finder
  tsr train --recipe=markings --workdir=runs/paint

Ctrl-C saves and stops; the same command resumes.
Every setting of a recipe is a flag: `tsr train --helpfull` lists them.
"""

import contextlib
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.jobs.registry import RECIPES
from tsr_jax.training.config import Training

if TYPE_CHECKING:
    from tsr_jax.inference.model_file import StoredModel

MAIN_FLAGS = ("workdir", "data", *settings.ARTWORK, "recipe", "init", "steps", "seed", "network")


def define_run(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "The run's folder: new, or one to resume.", values)
    flags.DEFINE_string(
        "data", None, "Labelled crops, scenes or scans: a folder, a file, or tfds:NAME.", values
    )
    settings.define_artwork(values)
    flags.DEFINE_string("recipe", None, f"{', '.join(RECIPES)}; by default, what suits.", values)
    flags.DEFINE_string("init", None, "A model to fine-tune, also onto other classes.", values)
    settings.define_settings(values, *RECIPES.values())


def define_flags(values: flags.FlagValues) -> None:
    define_run(values)
    flags.DEFINE_string("coordinator", None, "For several processes: HOST:PORT, or auto.", values)
    flags.DEFINE_integer("process_count", None, "How many processes train.", flag_values=values)
    flags.DEFINE_integer("process_id", None, "This one's number, from 0.", flag_values=values)


def prepare(values: flags.FlagValues) -> dict[str, Any]:
    """Sets the process up for the run that the flags describe, and gives them as keywords."""
    changes = settings.given_settings(values, *RECIPES.values())
    named = RECIPES.get(values.recipe, Training()).to_dict()
    batch_size = (named | changes).get("batch_size", Training.batch_size)
    # With one CPU device each, a batch need only divide among the processes.
    tsr_jax.prepare_process(1 if getattr(values, "coordinator", None) else batch_size)
    return changes | settings.given(values, "data", "recipe", "init", *settings.ARTWORK)


def next_commands(values: flags.FlagValues, stored: "StoredModel") -> Sequence[str]:
    from tsr_jax.jobs.loading import kind_named

    given = settings.given(values, "data", "drawings")
    return kind_named(stored.card.kind).next_commands(stored, shlex.quote(values.workdir), given)


def run(values: flags.FlagValues) -> int:
    require(values, "workdir")
    given = prepare(values)
    from tsr_jax.parallel import cluster

    peers = values.coordinator, values.process_count, values.process_id
    if not values.coordinator and peers[1:] != (None, None):
        raise flags.Error("Several processes need a --coordinator")
    with cluster.joined(*peers) if values.coordinator else contextlib.nullcontext():
        stored = tsr_jax.train(values.workdir, **given).stored
    if not cluster.is_leader():
        return 0

    best = f" The best checkpoint of {values.workdir} is step {stored.step}."
    print(f"Finished.{best if 'steps' in stored.card.recipe else ''}")
    if (stored.path / "report.html").exists():
        print(f"Its report is {stored.path / 'report.html'}.")
    print("Next:", *next_commands(values, stored), sep="\n  ")
    return 0
