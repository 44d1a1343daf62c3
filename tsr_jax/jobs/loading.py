"""Opens a workdir, a model file or a shipped model as the kind that it is."""

import dataclasses
import importlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Literal, overload

from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.jobs import registry
from tsr_jax.storage import Location
from tsr_jax.training.kind import AnyKind, Model, ModelStore, Options
from tsr_jax.training.restore import is_model, read_model

if TYPE_CHECKING:  # Users of one kind do not wait for the others' imports.
    from tsr_jax.detection.detector import Detector
    from tsr_jax.markings.segmentation.segmenter import Segmenter
    from tsr_jax.signs.classifier import SignClassifier

_SHIPPED_FOLDER = Path(__file__).with_name("shipped")
SHIPPED = tuple(sorted(x.stem for x in _SHIPPED_FOLDER.glob("*.safetensors")))
# For the files that hold no probe output, by the digest of their weights.
SHIPPED_PROBES = _SHIPPED_FOLDER / "probes.json"
Checkpoint = str | int


@overload
def load(model: Literal["signs", "signs_drawn"]) -> "SignClassifier": ...
@overload
def load(model: Literal["detector"], *, classifier: Location | None = None) -> "Detector": ...
@overload
def load(model: Literal["markings"]) -> "Segmenter": ...
@overload
def load(
    model: Location, checkpoint: Checkpoint = "best", *, classifier: Location | None = None
) -> Model: ...
def load(
    model: Location, checkpoint: Checkpoint = "best", *, classifier: Location | None = None
) -> Model:
    """Gives a `SignClassifier`, `Detector`, `Segmenter` or `Checker`.

    Args:
        model: A workdir, a file, or a shipped model's name.
        checkpoint: A workdir's `best`, `latest` or numbered one.
        classifier: For a detector, the model that names its boxes, or `own` for its own head.
    """
    stored = read(model, checkpoint=checkpoint)
    kind = kind_named(stored.card.kind)
    loaded: Model = kind.load(stored, options_for(kind, classifier=classifier))
    return loaded


def load_classifier(model: Location, checkpoint: Checkpoint = "best") -> "SignClassifier":
    from tsr_jax.signs.classifier import SignClassifier
    from tsr_jax.signs.recipe import SignRecipe

    return SignClassifier(read(model, SignRecipe.KIND, checkpoint))


def load_detector(
    model: Location, checkpoint: Checkpoint = "best", *, classifier: Location | None = None
) -> "Detector":
    from tsr_jax.detection.kind import DetectorKind
    from tsr_jax.detection.recipe import DetectorRecipe

    options = {} if classifier is None else {"classifier": classifier}
    return DetectorKind(STORE).load(read(model, DetectorRecipe.KIND, checkpoint), options)


def load_segmenter(model: Location) -> "Segmenter":
    from tsr_jax.markings.segmentation.recipe import SegmenterRecipe
    from tsr_jax.markings.segmentation.segmenter import Segmenter

    return Segmenter(read(model, SegmenterRecipe.KIND))


def kind_named(name: str) -> AnyKind:
    kind: AnyKind = importlib.import_module(f"{registry.PACKAGES[name]}.kind").make_kind(STORE)
    return kind


def options_for(kind: AnyKind, **given: Location | None) -> Options:
    """The options that are given. One that the kind does not take is refused."""
    options = {name: value for name, value in given.items() if value is not None}
    for name in options.keys() - kind.options:
        roles = {x.role: None for x in map(kind_named, registry.PACKAGES) if name in x.options}
        raise TsrError(f"--{name} is for {' or '.join(roles)}; leave it out for {kind.role}.")
    return options


def read(model: Location, like: str | None = None, checkpoint: Checkpoint = "best") -> StoredModel:
    """`like` names a kind whose role the model must have."""
    is_shipped = model in SHIPPED and not is_model(Path(model))
    stored = _shipped(str(model), checkpoint) if is_shipped else read_model(model, checkpoint)
    if stored.card.kind not in registry.PACKAGES:
        raise TsrError(f"{model} is a {stored.card.kind}, which needs a newer tsr_jax; upgrade.")
    if like and like != stored.card.kind:
        found, needed = kind_named(stored.card.kind), kind_named(like)
        if found.role != needed.role:
            raise TsrError(
                f"{stored.path} is {found.role}, and this needs {needed.role}; "
                f"use it with {found.used_with}."
            )
    return stored


def _shipped(name: str, checkpoint: Checkpoint = "best") -> StoredModel:
    """Not a run of the same name that happens to lie in the current folder."""
    stored = read_model(_SHIPPED_FOLDER / f"{name}.safetensors", checkpoint)
    probed = stored.probe_output or json.loads(SHIPPED_PROBES.read_bytes()).get(stored.digest(), [])
    return dataclasses.replace(stored, path=Path(name), probe_output=probed)


STORE = ModelStore(read, _shipped)
