"""Trains from a recipe's name, the data's name and a few changed settings."""

import os
from pathlib import Path
from typing import Any

from tsr_jax.data.readers import open_dataset
from tsr_jax.jobs import recipes
from tsr_jax.jobs.loading import load
from tsr_jax.signs import train as signs
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.training.workdir import Workdir


def train(
    workdir: str | os.PathLike[str],
    data: str | os.PathLike[str],
    *,
    recipe: str = recipes.DEFAULT,
    init: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> SignClassifier:
    """Trains in a workdir, or resumes there, and returns the best model.

    Args:
        workdir: A new folder, or that of the same run.
        data: A folder, a table, or `tfds:NAME`.
        recipe: The name of the settings to start from.
        init: A model to fine-tune. Its architecture replaces the recipe's.
        **settings: Changes to the recipe, such as `steps=500`.
    """
    chosen = recipes.named_recipe(recipe)
    parent = None if init is None else load(init)
    if parent:
        chosen = chosen.override(parent.recipe.architecture.to_dict())
    return signs.train(
        chosen.override(settings),
        open_dataset(data),
        Workdir(Path(workdir).expanduser()),
        parent.stored if parent else None,
    )
