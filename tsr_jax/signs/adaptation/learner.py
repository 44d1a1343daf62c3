"""What networks and polynomials share in self-training: pseudo-labelling and ranking the pool."""

import abc
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from tsr_jax.data.class_names import class_indices
from tsr_jax.data.listing import Example
from tsr_jax.data.media.image_cache import concatenate_caches, in_memory
from tsr_jax.inference import open_set
from tsr_jax.models.classifier import Outputs
from tsr_jax.signs.adaptation.config import Adaptation
from tsr_jax.signs.adaptation.mahalanobis import mahalanobis_score
from tsr_jax.signs.adaptation.pool import Pool
from tsr_jax.signs.adaptation.selection import Decision, PseudoLabels, pseudo_label, track_means
from tsr_jax.signs.adaptation.supervised import SupervisedData
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.synthesis.backgrounds import patch
from tsr_jax.signs.training_data import SignData
from tsr_jax.training.workdir import Workdir


class LabelledOutputs(NamedTuple):
    """A model's outputs for images whose class is known."""

    outputs: Outputs
    truth: Int[np.ndarray, " n"]

    @property
    def correct(self) -> Bool[np.ndarray, " n"]:
        return np.asarray(self.outputs.logits.argmax(-1) == self.truth)


class PoolOutputs(NamedTuple):
    """One model's outputs on the pool, the generated reference samples and the labelled crops."""

    model: SignClassifier
    pool: Outputs
    reference: LabelledOutputs
    labelled: LabelledOutputs
    mahalanobis: Float[np.ndarray, "n classes"]
    pseudo_labels: PseudoLabels


class Learner(abc.ABC):
    def __init__(
        self, pool: Pool, supervised: SupervisedData, config: Adaptation, seed: int
    ) -> None:
        self.pool, self.supervised, self.config = pool, supervised, config
        self._rng = np.random.default_rng(seed)
        self._is_checked = np.array(list(map(bool, pool.checked)))
        self._checked_label = class_indices(pool.checked, supervised.classes)

    @abc.abstractmethod
    def train_supervised(self, start: PoolOutputs, workdir: Workdir) -> SignClassifier | None:
        """Round 0: trains on the drawings and the labelled crops, unless they hold nothing new."""

    @abc.abstractmethod
    def train_student(
        self, teacher: PoolOutputs, share: float, workdir: Workdir
    ) -> tuple[PseudoLabels, SignClassifier]:
        """Trains a student on that share of the teacher's acceptable pseudo-labels."""

    def predict(self, model: SignClassifier) -> PoolOutputs:
        pool, classes = model.outputs(self.pool.crops), self.supervised.classes
        reference, labelled = (
            LabelledOutputs(model.outputs(data), class_indices(data.labels, classes))
            for data in (self.supervised.reference, self.supervised.labelled)
        )
        usual = reference.outputs.embedding[reference.correct], reference.truth[reference.correct]
        distances = mahalanobis_score(
            pool.embedding, *usual, len(model.classes), self.config.strictness
        )
        pseudo = self._pseudo_label(model, pool.logits, distances)
        return PoolOutputs(model, pool, reference, labelled, distances, pseudo)

    def false_accept_rate(self, model: SignClassifier) -> float:
        """The share of background patches that pass the model's threshold and `least_lead`."""
        rng, scenes = np.random.default_rng(0), self.supervised.source.backgrounds
        size, chosen = model.preprocessing.stored_size, scenes[rng.integers(len(scenes), size=500)]
        pixels = np.stack([patch(x, size, rng) for x in chosen])
        logits = model.logits(in_memory([Example("", "")] * len(pixels), pixels))
        tracks, threshold = np.arange(len(logits)), open_set.or_as_trained(model.threshold)
        found = pseudo_label(logits, 0 * logits, tracks, threshold, self.config.least_lead)
        return float(found.acceptable.mean())

    def _pseudo_label(
        self, model: SignClassifier, logits: np.ndarray, scores: np.ndarray
    ) -> PseudoLabels:
        """Pseudo-labels the pool, and refuses a crop whose track a person labelled otherwise."""
        tracks, threshold = self.pool.tracks, open_set.or_as_trained(model.threshold)
        pseudo = pseudo_label(logits, scores, tracks, threshold, self.config.least_lead)
        contradicted = self._is_checked & (pseudo.label != self._checked_label)
        pseudo.decision[contradicted & pseudo.acceptable] = Decision.AGAINST_ITS_TRACK
        return pseudo

    def _priority(
        self, pseudo: PseudoLabels, band_widths: Callable[[], np.ndarray]
    ) -> Float[np.ndarray, " n"]:
        """Ranks crops, equally within a track. `band` prefers confidence bands of average width."""
        if self.config.selection == "confidence":
            return pseudo.margin
        tracks = self.pool.tracks
        if self.config.selection == "random":
            return self._rng.random(len(tracks))[tracks]
        return np.asarray(-abs(track_means(band_widths()[:, None], tracks)[:, 0] - 1))

    def _data(self, pseudo: PseudoLabels | None) -> SignData:
        """The training data: the labelled crops, and the taken ones under their pseudo-labels."""
        real = self.supervised.labelled
        if pseudo:
            names = [self.supervised.classes[label] for label in pseudo.label[pseudo.taken]]
            real = concatenate_caches(self.pool.crops.select(pseudo.taken).relabelled(names), real)
        return self.supervised.with_real(f"{self.pool.name}, model-labelled", real)
