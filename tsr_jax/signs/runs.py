"""What a run of any sign classifier leaves in its workdir, however the model is fitted."""

import dataclasses
from collections.abc import Callable

import numpy as np

from tsr_jax.inference.card import Card
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.parallel import cluster
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.evaluation import report, scoring
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.recipe import Recipe
from tsr_jax.signs.training_data import SignData
from tsr_jax.training.runs import finished
from tsr_jax.training.workdir import Workdir


def conduct(
    recipe: Recipe,
    data: SignData,
    preprocessing: Preprocessing,
    workdir: Workdir,
    parent: StoredModel | None,
    fit: Callable[[], StoredModel],
) -> SignClassifier:
    """Claims the workdir, calls `fit` unless the model is there, and writes a validation report."""
    seen = {"train": np.unique(data.train.digests), "validation": data.validation.digests}
    card = Card(
        kind=recipe.KIND,
        recipe=recipe.to_dict(),
        classes=list(data.classes),
        preprocessing=dataclasses.asdict(preprocessing),
        trained_on=data.summary(),
        data_fingerprint=data.fingerprint(),
    )
    if parent:
        card, seen = parent.as_parent_of(card, seen)

    def write_report() -> None:
        if data.validation and not workdir.report.exists():
            split = "synthetic validation" if data.synthetic_validation else "validation"
            scores = scoring.score(classifier, data.validation, data.name, split)
            report.write_report(workdir.report, scores)

    with finished(workdir, card, recipe, seen, fit) as stored:
        classifier = SignClassifier(stored)
        cluster.broadcast_from_leader(write_report)
    return classifier
