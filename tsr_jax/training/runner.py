"""The one runner: it loads the data, makes the card, claims the workdir, fits, and reports."""

import dataclasses
from collections.abc import Callable

import numpy as np

from tsr_jax.inference.card import Card
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.parallel import cluster, devices
from tsr_jax.training.config import NetworkRecipe
from tsr_jax.training.kind import D, M, ModelKind, Plan, R
from tsr_jax.training.restore import read_model
from tsr_jax.training.workdir import Workdir


def run_training(
    kind: ModelKind[R, D, M],
    plan: Plan[R],
    workdir: Workdir,
    data: D | None = None,
    fit: Callable[[], StoredModel] | None = None,
) -> M:
    """Trains or resumes, then leaves the best weights as one file, with a validation report.

    Every process fits, and the leader alone writes. `data` and `fit` replace the kind's own.
    """
    if isinstance(plan.recipe, NetworkRecipe):
        devices.check_batch_size(plan.recipe.training.batch_size)
    workdir.check_free_for(plan.recipe)
    if workdir.card.exists():
        fingerprint = workdir.read_card().data_fingerprint
        plan = dataclasses.replace(plan, resumed=workdir, resumed_fingerprint=fingerprint)
    data = data or kind.load_data(plan)
    kind.check(plan, data)
    with workdir.claim(*make_card(kind, plan, data), plan.recipe):
        if not workdir.model_file.exists():
            best = fit() if fit else kind.fit(plan, data, workdir)
            cluster.broadcast_from_leader(lambda: best.export(workdir.model_file))
        model = kind.load(read_model(workdir.path), {})

        def report() -> None:
            is_due = data.can_validate and not workdir.report.exists()
            if is_due and (scores := kind.score_validation(model, data)):
                scores.write_report(workdir.report)

        cluster.broadcast_from_leader(report)
    return model


def make_card(
    kind: ModelKind[R, D, M], plan: Plan[R], data: D
) -> tuple[Card, dict[str, np.ndarray]]:
    """A run's card, and the digests of all that its model will have seen."""
    trained_on = data.summary()
    if parent := plan.parent:
        trained_on["started_from"] = {"step": parent.step, **parent.card.trained_on}
    card = Card(
        kind=plan.recipe.KIND,
        recipe=plan.recipe.to_dict(),
        classes=list(data.classes),
        preprocessing=dict(kind.preprocessing(plan, data)),
        trained_on=trained_on,
        data_fingerprint=data.fingerprint(),
        parent=parent.card.identity if parent else None,
    )
    return card, data.seen_with(parent)
