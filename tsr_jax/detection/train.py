"""Trains a detector in a workdir: a scout first, whose false alarms the main run then learns."""

import dataclasses
import logging
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from tsr_jax.data.boxes.scenes import Scenes, SceneSet
from tsr_jax.data.class_names import class_indices
from tsr_jax.detection.evaluation import report, scoring
from tsr_jax.detection.inference import tiled
from tsr_jax.detection.inference.detector import Detector
from tsr_jax.detection.recipe import NAMED_BY, OWN_HEAD, DetectorRecipe
from tsr_jax.detection.training import mining, training_data
from tsr_jax.detection.training.crop_sampler import Mined
from tsr_jax.detection.training.task import DetectionTask
from tsr_jax.detection.training.training_data import DetectionData
from tsr_jax.inference.card import Card
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.parallel import cluster, devices
from tsr_jax.signs import transfer
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.synthesis.source import Artwork
from tsr_jax.training import optimizers, runs
from tsr_jax.training.workdir import Workdir

_log = logging.getLogger(__name__)


class Plan(NamedTuple):
    """What a run is asked to do. `shipped` loads a shipped classifier by its name."""

    recipe: DetectorRecipe
    dataset: SceneSet | None
    artwork: Artwork | None
    parent: StoredModel | None
    shipped: Callable[[str], SignClassifier]
    begun_on: str = ""


def load_data(plan: Plan) -> DetectionData:
    if plan.parent:
        transfer.check_fits(plan.recipe, plan.parent)
    seen = plan.parent.seen if plan.parent else None
    return training_data.load(plan.dataset, plan.artwork, plan.recipe, plan.begun_on, seen)


def train(plan: Plan, workdir: Workdir) -> Detector:
    devices.check_batch_size(plan.recipe.training.batch_size)
    workdir.check_free_for(plan.recipe)
    return run(plan, load_data(plan._replace(begun_on=workdir.begun_on())), workdir)


def make_task(
    recipe: DetectorRecipe, data: DetectionData, parent: StoredModel | None
) -> DetectionTask:
    task = DetectionTask(recipe, data, parent)
    optimizers.check_freeze(recipe.training, task.fresh)
    return task


def run(plan: Plan, data: DetectionData, workdir: Workdir) -> Detector:
    """Trains or resumes, then leaves the best weights as one file, and a validation report."""
    recipe, named_by = plan.recipe, _namer(plan, data)
    classifier = plan.shipped(named_by) if named_by else None
    make_task(recipe, data, plan.parent)  # Refuses a bad --freeze before anything is written.
    seen = {
        name: np.unique(np.array([x.digest for x in part], np.uint64))
        for name, part in (("train", data.train), ("validation", data.validation))
    }
    card = Card(
        kind=recipe.KIND,
        recipe=recipe.to_dict(),
        classes=list(data.classes),
        preprocessing={"largest_px": recipe.architecture.largest_px, NAMED_BY: named_by},
        trained_on=data.summary(),
        data_fingerprint=data.fingerprint(),
    )
    if plan.parent:
        card, seen = plan.parent.as_parent_of(card, seen)

    held = Scenes([x.scene for x in data.validation], data.labelled)
    can_score = not all(x.is_ignored.all() for x in held.examples)

    def fit() -> StoredModel:
        task = DetectionTask(recipe, data, *_scout(plan, data, workdir, card, seen, classifier))
        return runs.best_of(task, recipe.training, workdir, task.run_probe)

    def score(stored: StoredModel, namer: SignClassifier | None) -> scoring.DetectorScores:
        return scoring.score(Detector(stored, namer), held, data.name, "validation")

    def with_the_better_namer(stored: StoredModel) -> StoredModel:
        """Signs may have a shipped class's name and quite another look."""
        if not (classifier and can_score and recipe.classifier == "auto"):
            return stored
        theirs, own = (score(stored, x).to_dict()["found_and_named"] for x in (classifier, None))
        _log.info(
            "Rightly named on validation: %.1f%% by %s, %.1f%% by its own head. The better names.",
            *(100 * theirs, named_by, 100 * own),
        )
        marks = {**stored.calibration, OWN_HEAD: 1.0}
        return dataclasses.replace(stored, calibration=marks) if own > theirs else stored

    with runs.finished(workdir, card, recipe, seen, fit, with_the_better_namer) as stored:
        tiled.check_code(stored)
        namer = None if OWN_HEAD in stored.calibration else classifier
        if can_score and cluster.broadcast_from_leader(lambda: not workdir.report.exists()):
            cluster.broadcast_from_leader(
                lambda: report.write_report(workdir.report, score(stored, namer))
            )
    return Detector(stored, namer)


def _scout(
    plan: Plan,
    data: DetectionData,
    workdir: Workdir,
    card: Card,
    seen: Mapping[str, np.ndarray],
    classifier: SignClassifier | None,
) -> tuple[StoredModel | None, Mined | None]:
    """The weights that the main run starts from, and their false alarms."""
    recipe, config = plan.recipe, plan.recipe.training
    steps = int(recipe.scout_share * config.steps)
    if not (steps and (data.train or data.background_photos)):
        return plan.parent, None
    short = recipe.override({"steps": steps, "validations": 1, "seed": (config.seed + 1) % 2**31})
    folder = Workdir(workdir.path / "scout")
    with folder.claim(dataclasses.replace(card, recipe=short.to_dict()), short, seen):
        task = DetectionTask(short, dataclasses.replace(data, validation=()), plan.parent)
        stored = runs.best_of(task, short.training, folder, task.run_probe)
    pixels = config.steps * config.batch_size * recipe.architecture.crop_size**2
    return stored, mining.mine_hard_negatives(Detector(stored, classifier), data, pixels)


def _namer(plan: Plan, data: DetectionData) -> str | None:
    """A classifier sees a sign at a fixed size, and so reads it better than a cell can."""
    name = plan.recipe.classifier
    if name != "auto":
        return None if name == "own" else name
    name = "signs" if data.train else "signs_drawn"
    return name if (class_indices(data.classes, plan.shipped(name).classes) >= 0).all() else None
