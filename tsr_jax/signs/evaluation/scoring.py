"""Scores a sign classifier on labelled images."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import special

from tsr_jax.data import memmap
from tsr_jax.data.class_names import class_indices, distinct_classes
from tsr_jax.data.listing import Dataset, split_name
from tsr_jax.data.media.image_cache import ImageCache, decode_all
from tsr_jax.data.splitting import splits
from tsr_jax.errors import TsrError
from tsr_jax.inference import open_set
from tsr_jax.inference.interval import accuracy_interval
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.evaluation.copies import distinct_images

_OFTEN_UNKNOWN, _MAX_CLASSES_SHOWN = 0.25, 8


class ClassScore(NamedTuple):
    """Precision is `None` for a class that was never predicted, and the shares for an absent one.

    Precision, recall and F1 are those of the likeliest class, even where `predict` says `unknown`.

    Attributes:
        unknown: The share of its images that `predict` calls unknown.
        named_rightly: The share for which `predict` answers with this class.
    """

    name: str
    images: int
    precision: float | None
    recall: float | None
    f1: float
    unknown: float | None
    named_rightly: float | None


class SkippedClass(NamedTuple):
    """A class that the model lacks, with the share of its images that `predict` calls unknown."""

    name: str
    images: int
    unknown: float


@dataclasses.dataclass(frozen=True, repr=False)
class ClassifierScores:
    """A model's answers on the examples whose class it knows.

    Attributes:
        skipped_classes: The data's other classes.
        repeats: How many files were left out as copies of another.
    """

    model: StoredModel
    data_name: str
    split: str
    data: ImageCache
    truth: Int[np.ndarray, " n"]
    logits: Float[np.ndarray, "n classes"]
    skipped_classes: list[SkippedClass]
    repeats: int = 0

    def __repr__(self) -> str:
        return f"Scores(accuracy={self.accuracy:.4f}, count={self.count}, skipped={self.skipped})"

    @functools.cached_property
    def predicted(self) -> Int[np.ndarray, " n"]:
        return np.asarray(self.logits.argmax(-1))

    @functools.cached_property
    def confidence(self) -> Float[np.ndarray, " n"]:
        return np.asarray(
            memmap.by_rows(lambda x: special.softmax(self.logits[x], -1).max(-1), self.count)
        )

    @property
    def correct(self) -> Bool[np.ndarray, " n"]:
        return np.asarray(self.truth == self.predicted)

    @functools.cached_property
    def is_unknown(self) -> Bool[np.ndarray, " n"]:
        """Where `predict` would say `unknown`. Accuracy takes no account of that."""
        threshold = open_set.threshold_of(self.model.calibration)
        return open_set.is_answer(self.logits, threshold, self.model.card.classes)

    @property
    def is_named_rightly(self) -> Bool[np.ndarray, " n"]:
        """Where `predict` would give the label. `unknown` is right only for what is labelled so."""
        is_no_sign = class_indices(self.model.card.classes, [open_set.UNKNOWN])[self.truth] >= 0
        return np.where(self.is_unknown, is_no_sign, self.correct)

    @property
    def rejected(self) -> float:
        return float(self.is_unknown.mean())

    @property
    def skipped_rejected(self) -> float | None:
        rejected = sum(each.unknown * each.images for each in self.skipped_classes)
        return _share(round(rejected), self.skipped)

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def count(self) -> int:
        return len(self.truth)

    @property
    def skipped(self) -> int:
        return sum(each.images for each in self.skipped_classes)

    def seen(self, part: str) -> Bool[np.ndarray, " n"]:
        """Which examples repeat an image of the model's `train` or `validation` data."""
        return np.isin(self.data.digests, self.model.seen[part])

    def per_class(self) -> list[ClassScore]:
        """The classes that are present or were predicted."""
        classes = self.model.card.classes
        parts = (self.truth[x] for x in (self.correct, self.is_unknown, self.is_named_rightly))
        counts = (
            np.bincount(labels, minlength=len(classes)).tolist()
            for labels in (self.truth, self.predicted, *parts)
        )
        return [
            ClassScore(
                name,
                images,
                precision=_share(hits, called),
                recall=_share(hits, images),
                f1=2 * hits / (images + called),
                unknown=_share(rejected, images),
                named_rightly=_share(named, images),
            )
            for name, images, called, hits, rejected, named in zip(classes, *counts, strict=True)
            if images or called
        ]

    def to_dict(self) -> dict[str, Any]:
        seen = self.seen("train") | (self.seen("validation") & ("validation" not in self.split))
        groups = splits.independent_groups(self.data)
        return {
            "accuracy": self.accuracy,
            "count": self.count,
            "named_rightly": float(self.is_named_rightly.mean()),
            "repeats": self.repeats,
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
            "skipped_classes": [each._asdict() for each in self.skipped_classes],
        }

    def summary(self) -> Iterator[str]:
        """The lines that `tsr evaluate` prints."""
        scores = self.to_dict()
        low, high = scores["interval"]
        yield (
            f"Accuracy {scores['accuracy']:.2%} (95% interval {low:.2%} to {high:.2%}) on "
            f"{scores['count']:,} images, at step {scores['step']}."
        )
        yield (
            f"`predict` would call {scores['rejected']:.2%} of them unknown, and name "
            f"{scores['named_rightly']:.2%} rightly."
        )
        refused = [x for x in scores["classes"] if x["images"] and x["unknown"] >= _OFTEN_UNKNOWN]
        if refused:
            refused.sort(key=lambda x: -x["unknown"])
            shown = [f"{x['name']} {x['unknown']:.0%}" for x in refused[:_MAX_CLASSES_SHOWN]]
            more = f", and {len(refused) - len(shown)} more" if len(refused) > len(shown) else ""
            yield f"Classes that it often calls unknown: {', '.join(shown)}{more}."
        if scores["repeats"]:
            yield f"Left out as copies: {scores['repeats']:,} images."
        if scores["skipped"]:
            yield (
                f"Skipped, since the model lacks their class: {scores['skipped']:,} images, "
                f"of which it would call {scores['skipped_rejected']:.2%} unknown."
            )

    def write_report(self, path: Path) -> None:
        from tsr_jax.signs.evaluation import report  # Matplotlib is slow to import.

        report.write_report(path, self)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def evaluate(classifier: SignClassifier, dataset: Dataset, split: str) -> ClassifierScores:
    """Where the data has no `validation` split, that means what the model's run held out."""
    size = classifier.preprocessing.stored_size
    if split_name(split) != "validation" or "validation" in dataset.splits:
        data = decode_all(dataset.read(split), size)
        return _score_once(classifier, data, dataset.name, dataset.resolve(split))
    data = decode_all(dataset.read("train"), size)
    held = data.select(np.isin(data.digests, classifier.stored.seen["validation"]))
    if not held:
        raise TsrError(
            f"{dataset.name} has no validation split, and {classifier.stored.path} held out none "
            "of its images; choose another --split."
        )
    return _score_once(classifier, held, dataset.name, "validation")


def _score_once(
    classifier: SignClassifier, data: ImageCache, data_name: str, split: str
) -> ClassifierScores:
    """Copies of an image count as one."""
    distinct = distinct_images(data)
    if not distinct.any():
        raise TsrError(f"Every image of {data_name} has two labels; keep one copy of each.")
    repeats = ~distinct & (class_indices(data.labels, classifier.classes) >= 0)
    scores = score(classifier, data.select(distinct), data_name, split)
    return dataclasses.replace(scores, repeats=int(repeats.sum()))


def score(
    classifier: SignClassifier, data: ImageCache, data_name: str, split: str
) -> ClassifierScores:
    labels = data.labels
    truth = class_indices(labels, classifier.classes)
    known = truth >= 0
    if not known.any():
        raise TsrError(
            f"{data_name} ({', '.join(distinct_classes(labels)[:3])}, ...) shares no class with "
            f"{classifier.stored.path} ({', '.join(classifier.classes[:3])}, ...); "
            "classes are matched by name, so rename them."
        )
    logits = classifier.logits(data)
    rejected = open_set.is_answer(logits, classifier.threshold, classifier.classes)[~known]
    others = [labels[index] for index in np.flatnonzero(~known)]
    places = class_indices(others, names := distinct_classes(others))
    counts = np.bincount(places).tolist(), np.bincount(places, rejected).tolist()
    return ClassifierScores(
        model=classifier.stored,
        data_name=data_name,
        split=split,
        data=data.select(known),
        truth=truth[known],
        logits=logits if known.all() else memmap.by_rows(lambda x: logits[x][known[x]], len(known)),
        skipped_classes=[
            SkippedClass(name, images, count / images)
            for name, images, count in zip(names, *counts, strict=True)
        ],
    )
