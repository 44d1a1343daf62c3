"""Trains a sign classifier in a workdir."""

import dataclasses
import logging
from typing import NamedTuple

import jax
import numpy as np

from tsr_jax.data.listing import Dataset
from tsr_jax.signs import report, scoring, training_data, transfer
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.signs.synthesis.source import Artwork
from tsr_jax.signs.synthesis.task import SyntheticTask
from tsr_jax.signs.task import SignTask
from tsr_jax.training import devices, loop, optimizers
from tsr_jax.training.card import Card
from tsr_jax.training.stored import StoredModel, read_model
from tsr_jax.training.workdir import Workdir

_log = logging.getLogger(__name__)


class Plan(NamedTuple):
    """What a run is asked to do, before any data is loaded."""

    recipe: SignRecipe
    dataset: Dataset | None
    artwork: Artwork | None
    parent: StoredModel | None

    def load(self) -> training_data.TrainingData:
        if self.parent:
            transfer.check_fits(self.recipe, self.parent)
        preprocessing = _preprocessing(self.recipe, self.parent)
        return training_data.load(self.dataset, self.artwork, self.recipe, preprocessing)


def train(plan: Plan, workdir: Workdir) -> SignClassifier:
    """Makes the quick checks, then loads the data and runs."""
    devices.check_batch_size(plan.recipe.training.batch_size)
    workdir.check_free_for(plan.recipe)
    return run(plan.recipe, plan.load(), workdir, plan.parent)


def make_task(
    recipe: SignRecipe, data: training_data.TrainingData, parent: StoredModel | None
) -> SignTask:
    kind = SyntheticTask if data.synthetic else SignTask
    task = kind(recipe, _preprocessing(recipe, parent), data, parent)
    if recipe.training.freeze:  # A layer that is not there is refused before anything is written.
        shapes = jax.eval_shape(task.fresh, jax.random.key(0))
        optimizers.frozen(recipe.training.freeze, shapes["params"])
    return task


def warn_of_overlap(data: training_data.TrainingData, parent: StoredModel | None) -> None:
    if parent and (known := np.isin(data.validation.digests, parent.seen["train"]).sum()):
        _log.warning("%s trained on %d of the validation images.", parent.path, known)


def _preprocessing(recipe: SignRecipe, parent: StoredModel | None) -> Preprocessing:
    if parent:
        return Preprocessing(**parent.card.preprocessing)
    return Preprocessing.of(recipe.architecture)


def run(
    recipe: SignRecipe,
    data: training_data.TrainingData,
    workdir: Workdir,
    parent: StoredModel | None,
) -> SignClassifier:
    """Trains or resumes, then leaves the best weights as one file, and a validation report."""
    task = make_task(recipe, data, parent)
    warn_of_overlap(data, parent)
    trained_on = data.summary()
    seen = {"train": np.unique(data.train.digests), "validation": data.validation.digests}
    if parent:
        trained_on["started_from"] = {"step": parent.step, **parent.card.trained_on}
        seen["train"] = np.union1d(seen["train"], parent.seen["train"])
    card = Card(
        kind=recipe.KIND,
        recipe=recipe.to_dict(),
        classes=list(data.classes),
        preprocessing=dataclasses.asdict(task.preprocessing),
        trained_on=trained_on,
        data_fingerprint=data.fingerprint(),
        parent=parent.card.identity if parent else None,
    )
    with workdir.claim(card, recipe, seen):
        if not workdir.model_file.exists():
            loop.fit(task, recipe.training, workdir)
            read_model(workdir.path).export(workdir.model_file)
        classifier = SignClassifier(read_model(workdir.path))
        if data.validation and not workdir.report.exists():
            split = "synthetic validation" if data.synthetic_validation else "validation"
            scores = scoring.score(classifier, data.validation, data.name, split)
            report.write_report(workdir.report, scores)
    return classifier
