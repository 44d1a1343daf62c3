"""Adapts a stored model to a new country's unlabelled crops."""

from tsr_jax.jobs.loading import load_classifier
from tsr_jax.signs.adaptation.rounds import Adapted
from tsr_jax.signs.adaptation.runner import run_adaptation
from tsr_jax.storage import Location
from tsr_jax.training.workdir import Workdir


def adapt(
    model: Location,
    unlabelled: Location,
    workdir: Location,
    *,
    labelled: Location | None = None,
    **settings: object,
) -> Adapted:
    """Runs self-learning in a workdir, or resumes it. The workdir is then a model.

    Args:
        model: The network or polynomial classifier to start from. It is not changed.
        unlabelled: A folder of crops, or a table of their paths and tracks.
        workdir: A new folder, or that of the same adaptation.
        labelled: Crops that a person has checked, in any layout that `train` reads.
        **settings: `drawings`, `names` and `backgrounds`, the fields of `Adaptation`, and
            changes to the recipe of a round.
    """
    start = load_classifier(model)
    return run_adaptation(start, unlabelled, labelled, Workdir.at(workdir), settings)
