"""Trains from a recipe's name, the data's name and a few changed settings."""

import dataclasses
import logging
import os
from pathlib import Path
from typing import Any

from tsr_jax.data.boxes import open_scenes
from tsr_jax.data.readers import locate, open_dataset
from tsr_jax.detection import train as detection
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.errors import TsrError
from tsr_jax.jobs import recipes
from tsr_jax.jobs.loading import load_classifier, load_detector, of_kind, read, shipped_classifier
from tsr_jax.markings import train as markings
from tsr_jax.markings.probing import probe_of
from tsr_jax.markings.recipe import MarkingRecipe
from tsr_jax.parallel import devices
from tsr_jax.signs import train as signs
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.polynomial import train as polynomial
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.signs.synthesis.source import Artwork
from tsr_jax.storage import Location
from tsr_jax.training.workdir import Workdir

_log = logging.getLogger(__name__)


def train(
    workdir: Location,
    data: Location | None = None,
    *,
    drawings: Location | None = None,
    names: Location | None = None,
    backgrounds: Location | None = None,
    recipe: str | None = None,
    init: Location | None = None,
    **settings: Any,
) -> Any:
    """Trains in a workdir, or resumes there, and returns the best model.

    Args:
        workdir: A new folder, or that of the same run.
        data: Labelled crops, scenes or scans: a folder, a label file, or `tfds:NAME`.
        drawings: A folder, or `catalogue[:STYLE]`. With no data either, it is the catalogue.
        names: A table from the drawings' codes to meanings.
        backgrounds: A folder of photos to go behind the drawings.
        recipe: The name of the settings to start from.
        init: A model to fine-tune. Its architecture replaces the recipe's.
        **settings: Changes to the recipe, such as `steps=500`.
    """
    if devices.unused_gpu():
        _log.warning(
            "JAX cannot use this machine's GPU; install tsr_jax[cuda], and check the driver."
        )
    artwork = {"drawings": drawings, "names": names, "backgrounds": backgrounds}
    plan = plan_training(data, recipe=recipe, init=init, **artwork, **settings)
    folder = Workdir(Path(workdir).expanduser())
    if isinstance(plan, detection.Plan):
        return detection.train(plan, folder)
    if isinstance(plan, markings.Plan):
        return markings.train(plan, folder)
    return (signs if isinstance(plan.recipe, SignRecipe) else polynomial).train(plan, folder)


def plan_training(
    data: Location | None,
    *,
    recipe: str | None = None,
    init: Location | None = None,
    **settings: Any,
) -> signs.Plan[Any] | detection.Plan | markings.Plan:
    """Resolves the arguments of `train`."""
    paths = take_artwork(settings)
    chosen = recipes.choose(recipe, data, paths.get("drawings"))
    if isinstance(chosen, MarkingRecipe):
        if paths:
            raise TsrError(f"--{next(iter(paths))} is for signs; leave it out for markings.")
        return _plan_markings(chosen, data, init, settings)
    if data is not None and paths and "drawings" not in paths:
        raise TsrError(f"--{next(iter(paths))} is for drawings; give --drawings too.")
    artwork = Artwork(**paths) if paths or data is None else None
    if isinstance(chosen, DetectorRecipe):
        start = None if init is None else load_detector(init, classifier="own")
        if start:
            chosen = chosen.override(start.recipe.architecture.to_dict())
        scenes = None if data is None else open_scenes(data)
        stored = start.stored if start else None
        return detection.Plan(
            chosen.override(settings), scenes, artwork, stored, shipped_classifier
        )
    parent = None if init is None else load_classifier(init)
    if parent:
        if not isinstance(chosen, SignRecipe):
            raise TsrError("A polynomial takes no --init; `tsr adapt --labelled` adds to one.")
        chosen = chosen.override(parent.network_recipe.architecture.to_dict())
    return signs.Plan(
        chosen.override(settings),
        None if data is None else open_dataset(data),
        artwork,
        parent.stored if parent else None,
    )


def _plan_markings(
    recipe: MarkingRecipe, data: Location | None, init: Location | None, settings: dict[str, Any]
) -> markings.Plan:
    parent = None if init is None else of_kind(read(init), recipe.KIND)
    if parent:
        parent.check_code(probe_of(parent.card))
        kept = {name: parent.card.recipe[name] for name in (*recipe.ARCHITECTURE, "country")}
        recipe = recipe.override(kept)
    if "country" in settings:
        settings = settings | {"country": os.fspath(settings["country"])}
    return markings.Plan(
        recipe.override(settings), None if data is None else os.fspath(data), parent
    )


def take_artwork(settings: dict[str, Any]) -> dict[str, str]:
    """Takes `drawings`, `names` and `backgrounds` out of keyword arguments, if they are given."""
    given = {field.name: settings.pop(field.name, None) for field in dataclasses.fields(Artwork)}
    return {name: os.fspath(path) for name, path in given.items() if path is not None}


def own_artwork(start: SignClassifier) -> dict[str, Any]:
    """What the model was trained on, if that is still to be found. Otherwise the catalogue."""
    own = dict(start.stored.card.trained_on.get("artwork", {}))
    for name, path in list(own.items()):
        try:
            if path and not Artwork(path).is_catalogue:
                locate(path)
        except TsrError:
            _log.warning("The model's %s, %s, cannot be found; using our own.", name, path)
            own = own | {name: None} if name == "backgrounds" else {}
    return own
