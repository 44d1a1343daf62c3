"""The training and validation examples of a run."""

import dataclasses
import hashlib
import json
import logging
from typing import Any

import numpy as np

from tsr_jax.data import class_names, splits
from tsr_jax.data.decoded import Decoded, decode_all
from tsr_jax.data.listing import Dataset
from tsr_jax.errors import TsrError
from tsr_jax.signs.recipe import SignRecipe

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TrainingData:
    name: str
    classes: tuple[str, ...]
    train: Decoded
    validation: Decoded
    has_test_split: bool = False

    def labels(self, part: Decoded) -> np.ndarray:
        return class_names.class_indices(part.labels, self.classes)

    def fingerprint(self) -> str:
        content = hashlib.sha256(json.dumps([self.classes, len(self.train)]).encode())
        for part in (self.train, self.validation):
            content.update(part.digests.astype("<u8").tobytes())
            content.update(self.labels(part).astype("<i4").tobytes())
        return content.hexdigest()

    def summary(self) -> dict[str, Any]:
        return {
            "data": self.name,
            "has_test_split": self.has_test_split,
            "train_images": len(self.train),
            "validation_images": len(self.validation),
            "unreadable_images": len({*self.train.unreadable, *self.validation.unreadable}),
        }


def load(dataset: Dataset, recipe: SignRecipe, stored_size: int) -> TrainingData:
    """Uses the data's own validation split, or holds one out. The test split is not opened."""
    whole = decode_all(dataset.read("train"), stored_size)
    classes = class_names.distinct_classes(whole.labels)
    if len(classes) < 2:
        raise TsrError(
            f"{dataset.name} has only the class {classes[0]}; a classifier needs two or more. "
            "Give the folder that holds the class folders, or the table of labels."
        )
    for spelling in sorted(set(whole.labels) - set(classes)):
        same = classes[class_names.class_indices([spelling], classes)[0]]
        _log.warning("The label %s is taken as the class %s.", spelling, same)
    if "validation" in dataset.splits:
        given = decode_all(dataset.read("validation"), stored_size)
        train, validation = whole, _usable_for_validation(given, whole, classes)
    else:
        held = splits.choose_validation(whole, recipe.validation_share, recipe.split_seed)
        train, validation = whole.select(~held), whole.select(held)
    _log.info(
        "%s: %d classes, %d images to train on and %d to validate on.",
        dataset.name,
        len(classes),
        len(train),
        len(validation),
    )
    if not validation:
        _log.warning(
            "Nothing is held out (that takes about three tracks or distinct images of a class), "
            "so the best checkpoint is the latest."
        )
    return TrainingData(dataset.name, classes, train, validation, "test" in dataset.splits)


def _usable_for_validation(given: Decoded, train: Decoded, classes: tuple[str, ...]) -> Decoded:
    unknown = class_names.class_indices(given.labels, classes) < 0
    repeated = np.isin(given.digests, train.digests)
    tracks = {example.track for example in train.examples} - {""}
    if shared := sorted(tracks & {example.track for example in given.examples}):
        _log.warning(
            "Validation shares %d tracks with training, such as %s.", len(shared), shared[0]
        )
    for mask, reason in (
        (unknown, "have no class in training"),
        (repeated, "repeat training images"),
    ):
        if mask.any():
            first = given.examples[int(mask.argmax())].name
            _log.warning(
                "Left out: %d validation images that %s, such as %s.", mask.sum(), reason, first
            )
    return given.select(~(unknown | repeated))
