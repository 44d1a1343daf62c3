"""Scores a sign classifier on labelled images."""

import collections
import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import special

from tsr_jax.data import spill, splits
from tsr_jax.data.class_names import class_indices, distinct_classes
from tsr_jax.data.decoded import Decoded, decode_all
from tsr_jax.data.listing import Dataset, split_name
from tsr_jax.errors import TsrError
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.interval import accuracy_interval
from tsr_jax.training.stored import StoredModel


class ClassScore(NamedTuple):
    """Precision is `None` for a class that was never predicted, and recall for an absent one."""

    name: str
    images: int
    precision: float | None
    recall: float | None
    f1: float


@dataclasses.dataclass(frozen=True, repr=False)
class Scores:
    """A model's answers on the examples whose class it knows.

    Attributes:
        skipped_classes: How many examples of each other class there were.
        rejected: The share that `predict` would call unknown. Accuracy takes no account of that.
        skipped_rejected: The same share among the examples of other classes.
    """

    model: StoredModel
    data_name: str
    split: str
    data: Decoded
    truth: Int[np.ndarray, " n"]
    logits: Float[np.ndarray, "n classes"]
    skipped_classes: dict[str, int]
    rejected: float
    skipped_rejected: float | None

    def __repr__(self) -> str:
        return f"Scores(accuracy={self.accuracy:.4f}, count={self.count}, skipped={self.skipped})"

    @functools.cached_property
    def predicted(self) -> Int[np.ndarray, " n"]:
        return np.asarray(self.logits.argmax(-1))

    @functools.cached_property
    def confidence(self) -> Float[np.ndarray, " n"]:
        return np.asarray(
            spill.by_rows(lambda x: special.softmax(self.logits[x], -1).max(-1), self.count)
        )

    @property
    def correct(self) -> Bool[np.ndarray, " n"]:
        return np.asarray(self.truth == self.predicted)

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def count(self) -> int:
        return len(self.truth)

    @property
    def skipped(self) -> int:
        return sum(self.skipped_classes.values())

    def seen(self, part: str) -> Bool[np.ndarray, " n"]:
        """Which examples repeat an image of the model's `train` or `validation` data."""
        return np.isin(self.data.digests, self.model.seen[part])

    def per_class(self) -> list[ClassScore]:
        """The classes that are present or were predicted."""
        classes = self.model.card.classes
        present, called, right = (
            np.bincount(labels, minlength=len(classes)).tolist()
            for labels in (self.truth, self.predicted, self.truth[self.correct])
        )
        return [
            ClassScore(
                name, n, hits / m if m else None, hits / n if n else None, 2 * hits / (n + m)
            )
            for name, n, m, hits in zip(classes, present, called, right, strict=True)
            if n or m
        ]

    def to_dict(self) -> dict[str, Any]:
        seen = self.seen("train") | (self.seen("validation") & ("validation" not in self.split))
        groups = splits.independent_groups(self.data)
        return {
            "accuracy": self.accuracy,
            "count": self.count,
            "skipped": self.skipped,
            "rejected": self.rejected,
            "skipped_rejected": self.skipped_rejected,
            "unreadable": len(self.data.unreadable),
            "interval": accuracy_interval(self.correct, groups),
            "groups": len(np.unique(groups)),
            "seen": int(seen.sum()),
            "accuracy_unseen": None if seen.all() else float(self.correct[~seen].mean()),
            "split": self.split,
            "step": self.model.step,
            "classes": [score._asdict() for score in self.per_class()],
        }


def evaluate(classifier: SignClassifier, dataset: Dataset, split: str) -> Scores:
    """Where the data has no `validation` split, that means what the model's run held out."""
    size = classifier.preprocessing.stored_size
    if split_name(split) != "validation" or "validation" in dataset.splits:
        data = decode_all(dataset.read(split), size)
        return score(classifier, data, dataset.name, dataset.resolve(split))
    data = decode_all(dataset.read("train"), size)
    held = data.select(np.isin(data.digests, classifier.stored.seen["validation"]))
    if not held:
        raise TsrError(
            f"{dataset.name} has no validation split, and {classifier.stored.path} held out none "
            "of its images; choose another --split."
        )
    return score(classifier, held, dataset.name, "validation")


def score(classifier: SignClassifier, data: Decoded, data_name: str, split: str) -> Scores:
    labels = data.labels
    truth = class_indices(labels, classifier.classes)
    known = truth >= 0
    if not known.any():
        raise TsrError(
            f"{data_name} ({', '.join(distinct_classes(labels)[:3])}, ...) shares no class with "
            f"{classifier.stored.path} ({', '.join(classifier.classes[:3])}, ...); "
            "classes are matched by name, so rename them."
        )
    skipped = collections.Counter(labels[index] for index in np.flatnonzero(~known))
    logits = classifier.logits(data)
    rejected = logits.max(-1) < classifier.threshold
    return Scores(
        model=classifier.stored,
        data_name=data_name,
        split=split,
        data=data.select(known),
        truth=truth[known],
        logits=logits if known.all() else spill.by_rows(lambda x: logits[x][known[x]], len(known)),
        skipped_classes=dict(skipped),
        rejected=float(rejected[known].mean()),
        skipped_rejected=None if known.all() else float(rejected[~known].mean()),
    )
