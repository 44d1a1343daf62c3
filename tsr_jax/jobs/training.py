"""Trains from a recipe's name, the data's name and a few changed settings."""

import logging
import os
from typing import Any

from tsr_jax.errors import TsrError
from tsr_jax.jobs import loading
from tsr_jax.jobs.registry import PACKAGES, RECIPES
from tsr_jax.parallel import devices
from tsr_jax.storage import Location
from tsr_jax.training.config import Recipe
from tsr_jax.training.kind import AnyKind, Model, Options, Plan
from tsr_jax.training.runner import run_training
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
    **settings: object,
) -> Model:
    """Trains in a workdir, or resumes there, and returns the best model, as `load` would.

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
    kind, plan = plan_training(data, drawings, names, backgrounds, recipe, init, **settings)
    model: Model = run_training(kind, plan, Workdir.at(workdir))
    return model


def plan_training(
    data: Location | None,
    drawings: Location | None = None,
    names: Location | None = None,
    backgrounds: Location | None = None,
    recipe: str | None = None,
    init: Location | None = None,
    **settings: object,
) -> tuple[AnyKind, Plan[Any]]:
    """Resolves the arguments of `train`."""
    chosen = choose_recipe(recipe, data, {} if drawings is None else {"drawings": drawings})
    kind = loading.kind_named(chosen.KIND)
    options = loading.options_for(kind, drawings=drawings, names=names, backgrounds=backgrounds)
    parent = None if init is None else loading.read(init, chosen.KIND)
    inherited = kind.inherited_settings(kind.load(parent, {})) if parent else {}
    for name in settings.keys() - chosen.to_dict().keys():
        if others := [x for x, y in RECIPES.items() if name in y.to_dict()]:
            raise TsrError(f"This recipe has no setting {name}; it is for {', '.join(others)}.")
    changes = {x: os.fspath(y) if isinstance(y, os.PathLike) else y for x, y in settings.items()}
    for name in inherited.keys() & changes.keys() & set(kind.architecture):
        if (theirs := inherited[name]) != changes[name]:
            raise TsrError(f"{init} has {name}={theirs}, not {changes[name]}; leave out --{name}.")
    return kind, Plan(chosen.override({**inherited, **changes}), data, options, parent)


def choose_recipe(name: str | None, data: Location | None, options: Options) -> Recipe:
    """The named recipe or, without a name, the one for what there is to train on."""
    if name is None:
        first, *others = PACKAGES
        suited = (x for x in reversed(others) if data and loading.kind_named(x).recognises(data))
        kind = next(suited, first)
    elif name in RECIPES:
        kind = RECIPES[name].KIND
    else:
        raise TsrError(f"There is no recipe {name}; choose from {', '.join(RECIPES)}.")
    name = loading.kind_named(kind).choose_recipe(name, data, options)
    return RECIPES[name] if name else next(x for x in RECIPES.values() if kind == x.KIND)
