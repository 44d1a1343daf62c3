"""Trains a sign classifier in a workdir."""

import dataclasses
import logging

import numpy as np

from tsr_jax.data.listing import Dataset
from tsr_jax.signs import report, scoring, training_data, transfer
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import SignRecipe
from tsr_jax.signs.task import SignTask
from tsr_jax.training import devices, loop
from tsr_jax.training.card import Card
from tsr_jax.training.stored import StoredModel, read_model
from tsr_jax.training.workdir import Workdir

_log = logging.getLogger(__name__)


def train(
    recipe: SignRecipe, dataset: Dataset, workdir: Workdir, parent: StoredModel | None
) -> SignClassifier:
    """Trains or resumes, then leaves the best weights as one file, and a validation report."""
    devices.check_batch_size(recipe.training.batch_size)
    workdir.check_free_for(recipe)
    preprocessing = Preprocessing.for_size(recipe.architecture.image_size)
    if parent:
        transfer.check_fits(recipe, parent)
        preprocessing = Preprocessing(**parent.card.preprocessing)
    data = training_data.load(dataset, recipe, preprocessing.stored_size)
    trained_on = data.summary()
    seen = {"train": np.unique(data.train.digests), "validation": data.validation.digests}
    if parent:
        trained_on["started_from"] = {"step": parent.step, **parent.card.trained_on}
        if known := np.isin(data.validation.digests, parent.seen["train"]).sum():
            _log.warning("%s trained on %d of the validation images.", parent.path, known)
        seen["train"] = np.union1d(seen["train"], parent.seen["train"])
    card = Card(
        kind=recipe.KIND,
        recipe=recipe.to_dict(),
        classes=list(data.classes),
        preprocessing=dataclasses.asdict(preprocessing),
        trained_on=trained_on,
        data_fingerprint=data.fingerprint(),
        parent=parent.card.identity if parent else None,
    )
    with workdir.claim(card, recipe, seen):
        if not workdir.model_file.exists():
            loop.fit(SignTask(recipe, preprocessing, data, parent), recipe.training, workdir)
            read_model(workdir.path).export(workdir.model_file)
        classifier = SignClassifier(read_model(workdir.path))
        if data.validation and not workdir.report.exists():
            scores = scoring.score(classifier, data.validation, dataset.name, "validation")
            report.write_report(workdir.report, scores)
    return classifier
