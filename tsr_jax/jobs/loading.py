"""Opens a stored model as the kind that it is."""

import dataclasses
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsr_jax.detection.recipe import NAMED_BY, OWN_HEAD, DetectorRecipe
from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.recipe import RULES, CheckerRecipe, SegmenterRecipe
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.recipe import KINDS
from tsr_jax.storage import Location
from tsr_jax.training.restore import is_model, read_model

if TYPE_CHECKING:
    from tsr_jax.detection.inference.detector import Detector
    from tsr_jax.markings.consistency.checker import Checker
    from tsr_jax.markings.country import Country
    from tsr_jax.markings.segmentation.segmenter import Segmenter

_CHECKERS = ("checker_fr", "checker_de", "checker_uk", "checker_us")
SHIPPED = ("signs", "signs_drawn", "detector", "markings", *_CHECKERS)
# For the files that hold no probe output, by the digest of their weights.
SHIPPED_PROBES = Path(__file__).with_name("shipped") / "probes.json"
Model = Location  # Or the name of a shipped one.
# What each kind is called, and how it is used.
_USES = dict.fromkeys(KINDS, ("a classifier of crops", "`tsr predict`, or as --classifier")) | {
    DetectorRecipe.KIND: ("a detector", "`tsr detect`"),
    SegmenterRecipe.KIND: ("a U-Net for markings", "`tsr survey --model`"),
    CheckerRecipe.KIND: ("a checker of markings", "`tsr survey --checker`"),
}
_log = logging.getLogger(__name__)


def load(model: Model, checkpoint: str | int = "best", *, classifier: Model | None = None) -> Any:
    """Gives a `SignClassifier`, `Detector`, `Segmenter` or `Checker`.

    Args:
        model: A workdir, a file, or a shipped model's name.
        checkpoint: A workdir's `best`, `latest` or numbered one.
        classifier: For a detector, the model that names its boxes, or `own` for its own head.
    """
    stored = read(model, checkpoint)
    if stored.card.kind == DetectorRecipe.KIND or classifier is not None:
        return _detector(stored, classifier)
    return SignClassifier(stored) if stored.card.kind in KINDS else _for_markings(stored)


def load_classifier(model: Model, checkpoint: str | int = "best") -> SignClassifier:
    return SignClassifier(of_kind(read(model, checkpoint), *KINDS))


def load_detector(
    model: Model, checkpoint: str | int = "best", *, classifier: Model | None = None
) -> "Detector":
    return _detector(read(model, checkpoint), classifier)


def load_segmenter(model: Model) -> "Segmenter":
    segmenter: Segmenter = _for_markings(of_kind(read(model), SegmenterRecipe.KIND))
    return segmenter


def choose_checker(checker: Model | None, country: "Country") -> "Checker | None":
    """`None` stands for the plain rules. They are the default where no shipped checker serves."""
    if checker == RULES or country.rules is None:
        return None
    if checker is not None:
        given: Checker = _for_markings(of_kind(read(checker), CheckerRecipe.KIND))
        given.check_serves(country)
        return given
    for name in _CHECKERS:
        shipped: Checker = _for_markings(_shipped(name, "best"))
        if shipped.serves(country):
            return shipped
    _log.info("No shipped checker knows these lines and rules, so the plain rule check is used.")
    return None


def of_kind(stored: StoredModel, *kinds: str) -> StoredModel:
    if stored.card.kind not in kinds:
        what, use = _USES[stored.card.kind]
        raise TsrError(
            f"{stored.path} is {what}, and this needs {_USES[kinds[0]][0]}; use it with {use}."
        )
    return stored


def shipped_classifier(name: str) -> SignClassifier:
    """Not a run of the same name that happens to lie in the current folder."""
    return SignClassifier(_shipped(name, "best"))


def read(model: Model, checkpoint: str | int = "best") -> StoredModel:
    is_shipped = model in SHIPPED and not is_model(Path(model))
    stored = _shipped(str(model), checkpoint) if is_shipped else read_model(model, checkpoint)
    if stored.card.kind not in _USES:
        raise TsrError(f"{model} is a {stored.card.kind}, which needs a newer tsr_jax; upgrade.")
    return stored


def _shipped(name: str, checkpoint: str | int) -> StoredModel:
    stored = read_model(SHIPPED_PROBES.with_name(f"{name}.safetensors"), checkpoint)
    probed = stored.probe_output or json.loads(SHIPPED_PROBES.read_bytes()).get(stored.digest(), [])
    return dataclasses.replace(stored, path=Path(name), probe_output=probed)


def _for_markings(stored: StoredModel) -> Any:
    from tsr_jax.markings.consistency.checker import Checker
    from tsr_jax.markings.segmentation.segmenter import Segmenter

    return (Segmenter if stored.card.kind == SegmenterRecipe.KIND else Checker)(stored)


def _detector(stored: StoredModel, classifier: Model | None) -> "Detector":
    from tsr_jax.detection.inference.detector import Detector  # Users of crops need no FFmpeg.
    from tsr_jax.detection.inference.tiled import check_code

    if stored.card.kind in KINDS:
        raise TsrError(
            f"{stored.path} is a classifier, not a detector; to have it name a detector's boxes, "
            f"give --model=detector --classifier={stored.path}."
        )
    check_code(of_kind(stored, DetectorRecipe.KIND))
    if classifier is not None:
        return Detector(stored, None if classifier == "own" else load_classifier(classifier))
    usual = OWN_HEAD not in stored.calibration and stored.card.preprocessing[NAMED_BY]
    return Detector(stored, shipped_classifier(usual) if usual else None)
