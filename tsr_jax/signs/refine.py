"""The error-guided loop of Cortés et al.: test on real images, adjust the generator, train on."""

import dataclasses
import logging
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tsr_jax.data.class_names import class_indices
from tsr_jax.data.listing import Dataset
from tsr_jax.data.media.image_cache import ImageCache, decode_all, empty_cache
from tsr_jax.errors import TsrError
from tsr_jax.inference import open_set
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.parallel import devices
from tsr_jax.report import page
from tsr_jax.signs import diagnosis
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.evaluation import report, scoring
from tsr_jax.signs.kind import SignNetworkKind
from tsr_jax.signs.synthesis.source import Artwork, Source, assemble
from tsr_jax.signs.training_data import SignData
from tsr_jax.training.kind import Plan
from tsr_jax.training.runner import run_training
from tsr_jax.training.workdir import Workdir

# Of the images that the starting model calls unknown, the share that may gain a name.
_RESCUE_SHARE = 0.05
_MIN_OTHER_IMAGES = 30
_log = logging.getLogger(__name__)


class RefinementRound(NamedTuple):
    before: scoring.ClassifierScores
    diagnosis: diagnosis.Diagnosis
    after: scoring.ClassifierScores

    @property
    def kept(self) -> bool:
        return self.after.accuracy > self.before.accuracy


def refine(
    model: SignClassifier,
    dataset: Dataset,
    workdir: Workdir,
    artwork: Artwork,
    rounds: int,
    settings: Mapping[str, object],
) -> list[RefinementRound]:
    """Leaves the best model so far and a report in the workdir, and each round in a subfolder.

    The real images only ever judge: no round trains on them.
    """
    recipe = model.network_recipe.override(settings)
    devices.check_batch_size(recipe.training.batch_size)
    _check_free(workdir)
    split = dataset.resolve("validation" if "validation" in dataset.splits else "train")
    real = decode_all(dataset.read(split), model.preprocessing.stored_size)
    scores = scoring.score(model, real, dataset.name, "validation")
    if seen := scores.seen("train").sum():
        _log.warning("The model trained on %d of these images, so they flatter it.", seen)
    start, source = model, _source(model, artwork)
    done: list[RefinementRound] = []
    # Asking for fewer rounds than the workdir has must not put a worse model in its place.
    rounds = max(rounds, len(list(workdir.path.glob("round_*"))))
    for number in range(1, rounds + 1):
        found = diagnosis.diagnose(scores, recipe.synthesis.processes)
        if not found.class_weights:
            _log.info("There is no mistake to learn from.")
            break
        _log.info("Round %d starts from %.2f%%.", number, 100 * scores.accuracy)
        places = class_indices(list(found.class_weights), model.classes).tolist()
        weights = dict(zip(places, found.class_weights.values(), strict=True))
        weighted = dataclasses.replace(source, class_weights=weights)
        data = SignData(
            dataset.name,
            model.classes,
            empty_cache(real.store.shape[1]),
            scores.data,
            synthetic=weighted,
        )
        proposed = recipe.override({**found.settings, "seed": recipe.training.seed + 1})
        plan, folder = Plan(proposed, parent=model.stored), workdir.path / f"round_{number}"
        candidate = run_training(SignNetworkKind(), plan, Workdir(folder), data)
        after = scoring.score(candidate, real, dataset.name, "validation")
        done.append(RefinementRound(scores, found, after))
        if done[-1].kept:
            model, scores, recipe = candidate, done[-1].after, proposed
        else:
            recipe = recipe.override({"seed": proposed.training.seed})
    if done or not workdir.model_file.exists():
        _as_strict_as(start, model, real).export(workdir.model_file)
    if done:
        page.write_page(
            workdir.report,
            "tsr_jax.signs",
            "refinement.html",
            rounds=[(each, report.worst_mistakes(each.before)) for each in done],
            final=scores,
        )
    return done


def _as_strict_as(start: SignClassifier, model: SignClassifier, real: ImageCache) -> StoredModel:
    """A threshold that was fitted to known signs alone may let most others through.

    So it is raised until about as many images of other classes are refused as at the start. Where
    the data has too few of those, all images stand in.
    """
    is_other = class_indices(real.labels, model.classes) < 0
    images = real.select(is_other) if is_other.sum() >= _MIN_OTHER_IMAGES else real
    refused = np.mean(open_set.margins(start.logits(images), start.threshold) < 0)
    if model is start or not (refused and np.isfinite(model.threshold)):
        return model.stored
    needed = np.quantile(model.logits(images).max(-1), (1 - _RESCUE_SHARE) * refused)
    calibration = open_set.calibration(max(model.threshold, needed))
    return dataclasses.replace(model.stored, calibration=calibration)


def _source(model: SignClassifier, artwork: Artwork) -> Source:
    drawn = artwork.load_drawings(model.preprocessing.image_size)
    places = class_indices(model.classes, drawn.labels)
    if missing := [name for name, place in zip(model.classes, places, strict=True) if place < 0]:
        raise TsrError(
            f"{artwork.drawings} has no drawing of {len(missing)} of the model's classes, such as "
            f"{missing[0]}, and refining would forget them; give --drawings that has them all."
        )
    return assemble(artwork, drawn, model.classes)


def _check_free(workdir: Workdir) -> None:
    """Each round's own workdir refuses another model, other data and other settings."""
    if not (workdir.path / "round_1").is_dir() and not workdir.is_free():
        raise TsrError(f"{workdir.path} is not empty and holds no rounds; choose a new --workdir.")
