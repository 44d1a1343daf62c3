"""Runs each model once on each distinct image of a data set."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Int

from tsr_jax.data.class_names import class_indices
from tsr_jax.data.listing import Dataset
from tsr_jax.data.media.image_cache import ImageCache, decode_all, sample_digests
from tsr_jax.data.splitting import splits
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.evaluation.copies import distinct_images

# A data set is in a model's domain if the model has seen this share of a sample of its train split.
_OWN_SAMPLE, _MIN_OWN_SHARE = 200, 0.05
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class DatasetResults:
    """One data set's distinct images of the classes that are compared.

    Attributes:
        labels: Each image's index among those classes.
        groups: Equal for the pictures of one physical sign.
        right: Whether each model classified each image correctly. False where it lacks the class.
        own: Whether each model was trained on this data set.
        seen: How many of these very images each model was trained or validated on.
        repeats: How many files were left out as copies of another.
    """

    name: str
    labels: Int[np.ndarray, " n"]
    groups: Int[np.ndarray, " n"]
    right: Bool[np.ndarray, "models n"]
    own: Bool[np.ndarray, " models"]
    seen: Int[np.ndarray, " models"]
    repeats: int = 0


def collect(
    models: Mapping[str, SignClassifier], dataset: Dataset, split: str, classes: Sequence[str]
) -> DatasetResults:
    listing = dataset.read(split)
    sizes = {model.preprocessing.stored_size for model in models.values()}
    by_size = {size: decode_all(listing, size) for size in sorted(sizes)}
    whole = by_size[min(sizes)]
    distinct = distinct_images(whole)
    labels = class_indices(whole.labels, classes)
    kept = distinct & (labels >= 0)
    training = dataset.splits["train"]() if "train" in dataset.splits else listing
    sample = sample_digests(training, _OWN_SAMPLE)
    correct, own, seen = [], [], []
    for name, model in models.items():
        data = by_size[model.preprocessing.stored_size].select(kept)
        correct.append(_correct(model, data))
        met = np.concatenate(list(model.stored.seen.values()))
        own.append(len(sample) > 0 and np.isin(sample, met).mean() >= _MIN_OWN_SHARE)
        seen.append(np.isin(data.digests, met).sum())
        if seen[-1]:
            _log.warning(
                "%s has met %d of the %d images of %s in training, which flatters it.",
                *(name, seen[-1], len(data), dataset.name),
            )
    groups, repeats = splits.independent_groups(whole)[kept], int((~distinct & (labels >= 0)).sum())
    by_model = np.stack(correct), np.array(own), np.array(seen)
    return DatasetResults(dataset.name, labels[kept], groups, *by_model, repeats)


def _correct(model: SignClassifier, data: ImageCache) -> Bool[np.ndarray, " n"]:
    truth = class_indices(data.labels, model.classes)
    correct, known = np.zeros(len(data), bool), truth >= 0
    if known.any():
        correct[known] = model.logits(data.select(known)).argmax(-1) == truth[known]
    return correct
