"""Opens a stored model as the kind that it is."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsr_jax.detection.recipe import NAMED_BY, OWN_HEAD, DetectorRecipe
from tsr_jax.errors import TsrError
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.recipe import KINDS
from tsr_jax.training.stored import StoredModel, is_model, read_model

if TYPE_CHECKING:
    from tsr_jax.detection.detector import Detector

SHIPPED = ("signs", "signs_drawn", "detector")
Model = str | os.PathLike[str]


def load(model: Model, checkpoint: str | int = "best", *, classifier: Model | None = None) -> Any:
    """Gives a `SignClassifier` or a `Detector`, from a workdir, a file, or a shipped model's name.

    Args:
        model: Where it is.
        checkpoint: A workdir's `best`, `latest` or numbered one.
        classifier: For a detector, the model that names its boxes, or `own` for its own head.
    """
    stored = read(model, checkpoint)
    if stored.card.kind == DetectorRecipe.KIND or classifier is not None:
        return _detector(stored, classifier)
    return SignClassifier(stored)


def load_classifier(model: Model, checkpoint: str | int = "best") -> SignClassifier:
    stored = read(model, checkpoint)
    if stored.card.kind not in KINDS:
        raise TsrError(
            f"{model} is a detector, and this needs a classifier of crops, such as signs; "
            "`tsr detect` runs a detector."
        )
    return SignClassifier(stored)


def load_detector(
    model: Model, checkpoint: str | int = "best", *, classifier: Model | None = None
) -> "Detector":
    return _detector(read(model, checkpoint), classifier)


def shipped_classifier(name: str) -> SignClassifier:
    """Not a run of the same name that happens to lie in the current folder."""
    return SignClassifier(_shipped(name, "best"))


def read(model: Model, checkpoint: str | int = "best") -> StoredModel:
    is_shipped = model in SHIPPED and not is_model(Path(model))
    stored = _shipped(str(model), checkpoint) if is_shipped else read_model(model, checkpoint)
    if stored.card.kind not in (*KINDS, DetectorRecipe.KIND):
        raise TsrError(f"{model} is a {stored.card.kind}, which needs a newer tsr_jax; upgrade.")
    return stored


def _shipped(name: str, checkpoint: str | int) -> StoredModel:
    file = Path(__file__).with_name("shipped") / f"{name}.safetensors"
    return dataclasses.replace(read_model(file, checkpoint), path=Path(name))


def _detector(stored: StoredModel, classifier: Model | None) -> "Detector":
    from tsr_jax.detection.detector import Detector  # Users of crops need no FFmpeg.

    if stored.card.kind != DetectorRecipe.KIND:
        raise TsrError(
            f"{stored.path} is a classifier, not a detector; to have it name a detector's boxes, "
            f"give --model=detector --classifier={stored.path}."
        )
    if classifier is not None:
        return Detector(stored, None if classifier == "own" else load_classifier(classifier))
    usual = OWN_HEAD not in stored.calibration and stored.card.preprocessing[NAMED_BY]
    return Detector(stored, shipped_classifier(usual) if usual else None)
