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
from typing import Any

from absl import flags

import tsr_jax
from tsr_jax.cli import settings
from tsr_jax.cli.required import require
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.jobs import recipes
from tsr_jax.markings.recipe import CheckerRecipe, SegmenterRecipe
from tsr_jax.training.config import Training

MAIN_FLAGS = ("workdir", "data", *settings.ARTWORK, "recipe", "init", "steps", "seed", "network")


def define_run(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "The run's folder: new, or one to resume.", values)
    flags.DEFINE_string(
        "data", None, "Labelled crops, scenes or scans: a folder, a file, or tfds:NAME.", values
    )
    settings.define_artwork(values)
    flags.DEFINE_string(
        "recipe", None, f"{', '.join(recipes.RECIPES)}; by default, what suits.", values
    )
    flags.DEFINE_string("init", None, "A model to fine-tune, also onto other classes.", values)
    settings.define_settings(values, *recipes.RECIPES.values())


def define_flags(values: flags.FlagValues) -> None:
    define_run(values)
    flags.DEFINE_string("coordinator", None, "For several processes: HOST:PORT, or auto.", values)
    flags.DEFINE_integer("process_count", None, "How many processes train.", flag_values=values)
    flags.DEFINE_integer("process_id", None, "This one's number, from 0.", flag_values=values)


def prepare(values: flags.FlagValues) -> dict[str, Any]:
    """Sets the process up for the run that the flags describe, and gives them as keywords."""
    recipe = recipes.choose(values.recipe, values.data, values.drawings)
    changes = settings.given_settings(values, *recipes.RECIPES.values())
    batch_size = recipe.override(changes).to_dict().get("batch_size", Training.batch_size)
    # With one CPU device each, a batch need only divide among the processes.
    tsr_jax.prepare_process(1 if getattr(values, "coordinator", None) else batch_size)
    return changes | settings.given(values, "data", "recipe", "init", *settings.ARTWORK)


def how_to_use(kind: str, workdir: str) -> str:
    usage = {
        DetectorRecipe.KIND: "tsr detect --model={} PHOTO...",
        SegmenterRecipe.KIND: "tsr survey --model={} SCAN... --out=report",
        CheckerRecipe.KIND: "tsr survey --checker={} SCAN... --out=report",
    }
    return usage.get(kind, "tsr predict --model={} PHOTO...").format(shlex.quote(workdir))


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

    workdir = shlex.quote(values.workdir)
    is_network = "steps" in stored.card.recipe
    best = f" The best checkpoint of {values.workdir} is step {stored.step}."
    print(f"Finished.{best if is_network else ''}")
    if (stored.path / "report.html").exists():
        print(f"Its report is {stored.path / 'report.html'}.")
    is_detector, trained_on = stored.card.kind == DetectorRecipe.KIND, stored.card.trained_on
    print(f"Next:\n  {how_to_use(stored.card.kind, values.workdir)}")
    if stored.card.kind in (SegmenterRecipe.KIND, CheckerRecipe.KIND):
        data = shlex.quote(trained_on["data"]) if trained_on["has_test_split"] else "LABELLED_SCANS"
        print(f"  tsr evaluate --model={workdir} --data={data} --out={workdir}/report")
    elif values.data:
        is_held_out = not trained_on["has_test_split"] and trained_on.get("validation_images")
        split = " --split=validation" if is_held_out else ""
        data = shlex.quote(values.data)
        print(f"  tsr evaluate --model={workdir} --data={data}{split} --out={workdir}/report")
    else:
        print(f"  tsr evaluate --model={workdir} --data=LABELLED_PHOTOS --out={workdir}/report")
        if is_detector:
            print(f"  tsr harvest --model={workdir} VIDEO... --out=crops")
        elif values.drawings:
            print(f"  tsr adapt --model={workdir} --unlabelled=CROPS --workdir=runs/adapted")
        else:
            print("  tsr train --drawings=YOUR_DRAWINGS --workdir=runs/mine")
    return 0
