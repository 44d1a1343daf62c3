"""Trains a sign classifier, or resumes its training.

Example:
  tsr train --data=gtsrb --workdir=runs/de
  tsr train --data=my_signs --init=runs/de --workdir=runs/mine --steps=500

Ctrl-C saves and stops; the same command resumes.
Every setting of a recipe is a flag: `tsr train --helpfull` lists them.
"""

import shlex
from typing import Any

from absl import flags

import tsr_jax
from tsr_jax.cli.required import require
from tsr_jax.jobs import recipes

MAIN_FLAGS = ("workdir", "data", "recipe", "init", "steps", "seed", "network", "head")
_DEFINERS: dict[type, Any] = {
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "The run's folder: new, or one to resume.", values)
    flags.DEFINE_string(
        "data", None, "A folder, a table of paths and labels, or tfds:NAME.", values
    )
    names = ", ".join(recipes.RECIPES)
    flags.DEFINE_string("recipe", recipes.DEFAULT, f"The settings to start from: {names}.", values)
    flags.DEFINE_string("init", None, "A model to fine-tune, also onto other classes.", values)
    for field, default in recipes.named_recipe(recipes.DEFAULT).leaves():
        description = field.metadata["description"]
        if choices := field.metadata["choices"]:
            description += f" One of {', '.join(choices)}."
        _DEFINERS[type(default)](field.name, default, description, flag_values=values)


def run(values: flags.FlagValues) -> int:
    require(values, "workdir", "data")
    recipe = recipes.named_recipe(values.recipe)
    settings = {name: values[name].value for name in recipe.to_dict() if values[name].present}
    tsr_jax.prepare_process(recipe.override(settings).training.batch_size)
    model = tsr_jax.train(
        values.workdir, values.data, recipe=values.recipe, init=values.init, **settings
    )
    workdir, data = shlex.quote(values.workdir), shlex.quote(values.data)
    print(f"Finished. The best checkpoint of {values.workdir} is step {model.stored.step}. Next:")
    split = "" if model.stored.card.trained_on["has_test_split"] else " --split=validation"
    print(f"  tsr evaluate --model={workdir} --data={data}{split} --out={workdir}/report")
    print(f"  tsr predict --model={workdir} PHOTO...")
    return 0
