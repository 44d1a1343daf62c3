"""Trains from a recipe's name, the data's name and a few changed settings."""

import os
from pathlib import Path
from typing import Any

from tsr_jax.data.readers import open_dataset
from tsr_jax.errors import TsrError
from tsr_jax.jobs import recipes
from tsr_jax.jobs.loading import load
from tsr_jax.signs import train as signs
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.synthesis.source import Artwork
from tsr_jax.training.workdir import Workdir


def train(
    workdir: str | os.PathLike[str],
    data: str | os.PathLike[str] | None = None,
    *,
    drawings: str | os.PathLike[str] | None = None,
    names: str | os.PathLike[str] | None = None,
    backgrounds: str | os.PathLike[str] | None = None,
    recipe: str | None = None,
    init: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> SignClassifier:
    """Trains in a workdir, or resumes there, and returns the best model.

    Args:
        workdir: A new folder, or that of the same run.
        data: Real images: a folder, a table, or `tfds:NAME`.
        drawings: A folder, or `catalogue[:STYLE]`. With no data either, it is the catalogue.
        names: A table from the drawings' codes to meanings.
        backgrounds: A folder of photos to go behind the drawings.
        recipe: The name of the settings to start from.
        init: A model to fine-tune. Its architecture replaces the recipe's.
        **settings: Changes to the recipe, such as `steps=500`.
    """
    chosen = recipes.choose(recipe, data, drawings)
    given = {"drawings": drawings, "names": names, "backgrounds": backgrounds}
    paths = {name: os.fspath(path) for name, path in given.items() if path is not None}
    if data is not None and drawings is None and paths:
        raise TsrError(f"--{next(iter(paths))} is for drawings; give --drawings too.")
    parent = None if init is None else load(init)
    if parent:
        chosen = chosen.override(parent.recipe.architecture.to_dict())
    return signs.train(
        chosen.override(settings),
        None if data is None else open_dataset(data),
        Artwork(**paths) if paths or data is None else None,
        Workdir(Path(workdir).expanduser()),
        parent.stored if parent else None,
    )
