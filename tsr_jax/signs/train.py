"""Trains a sign network in a workdir."""

import functools
from typing import Generic, NamedTuple, TypeVar

from tsr_jax.data.listing import Dataset
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.parallel import devices
from tsr_jax.signs import runs, training_data, transfer
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.signs.synthesis.source import Artwork
from tsr_jax.signs.synthesis.task import SyntheticTask
from tsr_jax.signs.task import SignTask
from tsr_jax.training import optimizers
from tsr_jax.training.runs import best_of
from tsr_jax.training.workdir import Workdir

R = TypeVar("R")


class Plan(NamedTuple, Generic[R]):
    """What a run is asked to do, before any data is loaded."""

    recipe: R
    dataset: Dataset | None
    artwork: Artwork | None
    parent: StoredModel | None
    begun_on: str = ""


def load_data(plan: Plan[SignRecipe]) -> training_data.SignData:
    if plan.parent:
        transfer.check_fits(plan.recipe, plan.parent)
    preprocessing = _preprocessing(plan.recipe, plan.parent)
    seen = plan.parent.seen if plan.parent else None
    return training_data.load(
        plan.dataset, plan.artwork, plan.recipe, preprocessing, plan.begun_on, seen
    )


def train(plan: Plan[SignRecipe], workdir: Workdir) -> SignClassifier:
    """Makes the quick checks, then loads the data and runs."""
    devices.check_batch_size(plan.recipe.training.batch_size)
    workdir.check_free_for(plan.recipe)
    return run(
        plan.recipe, load_data(plan._replace(begun_on=workdir.begun_on())), workdir, plan.parent
    )


def make_task(
    recipe: SignRecipe, data: training_data.SignData, parent: StoredModel | None
) -> SignTask:
    kind = SyntheticTask if data.synthetic else SignTask
    task = kind(recipe, _preprocessing(recipe, parent), data, parent)
    optimizers.check_freeze(recipe.training, task.fresh)
    return task


def _preprocessing(recipe: SignRecipe, parent: StoredModel | None) -> Preprocessing:
    if parent:
        return Preprocessing(**parent.card.preprocessing)
    return Preprocessing.of(recipe.architecture)


def run(
    recipe: SignRecipe,
    data: training_data.SignData,
    workdir: Workdir,
    parent: StoredModel | None,
) -> SignClassifier:
    return run_task(make_task(recipe, data, parent), workdir)


def run_task(task: SignTask, workdir: Workdir) -> SignClassifier:
    """Trains or resumes, then leaves the best weights as one file, and a validation report."""
    fit = functools.partial(best_of, task, task.recipe.training, workdir, task.run_probe)
    return runs.conduct(task.recipe, task.data, task.preprocessing, workdir, task.parent, fit)
