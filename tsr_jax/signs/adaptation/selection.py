"""Pseudo-labels the pool, and selects the crops to train on."""

import enum
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

# Frames that disagree more often than this do not show one sign, whatever their names say.
_MAX_DISSENT = 0.3


class Decision(enum.IntEnum):
    TAKEN = 0
    WAITING = 1
    NO_KNOWN_SIGN = 2
    UNLIKE_ITS_DRAWING = 3
    AMBIGUOUS = 4
    AGAINST_ITS_TRACK = 5

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


class PseudoLabels(NamedTuple):
    """Each crop's predicted class, and the `Decision` on whether to train on it.

    Attributes:
        margin: The top logit less the second.
    """

    label: Int[np.ndarray, " n"]
    decision: Int[np.ndarray, " n"]
    margin: Float[np.ndarray, " n"]

    @property
    def acceptable(self) -> Bool[np.ndarray, " n"]:
        return self.decision <= Decision.WAITING

    @property
    def taken(self) -> Bool[np.ndarray, " n"]:
        return np.asarray(self.decision == Decision.TAKEN)

    def with_taken(self, chosen: Bool[np.ndarray, " n"], labels: Int[np.ndarray, " n"]) -> Self:
        decision = np.where(chosen, Decision.TAKEN, self.decision)
        return self._replace(label=np.where(chosen, labels, self.label), decision=decision)


def pseudo_label(
    logits: Float[np.ndarray, "n k"],
    mahalanobis: Float[np.ndarray, "n k"],
    tracks: Int[np.ndarray, " n"],
    threshold: float,
    min_margin: float,
) -> PseudoLabels:
    """Gives the frames of a track one pseudo-label, from their mean logits. None is taken yet.

    A frame under the `unknown` threshold neither votes nor inherits its track's label. If most
    tracks mix classes, as when file names only look like those of frames, tracks are ignored.
    """
    alone = _label_frames(logits, mahalanobis, threshold, min_margin)
    tracks = np.where(alone.decision == Decision.NO_KNOWN_SIGN, tracks.max() + 1, tracks)
    # Distance and blur raise any sign's Mahalanobis score, so a track takes its frames' minimum.
    min_score = np.full((tracks.max() + 1, mahalanobis.shape[1]), np.inf, np.float32)
    np.minimum.at(min_score, tracks, mahalanobis)
    together = _label_frames(track_means(logits, tracks), min_score[tracks], threshold, min_margin)
    dissents = alone.acceptable & (alone.label != together.label)
    votes, against = (np.bincount(tracks, each) for each in (alone.acceptable, dissents))
    together.decision[dissents] = Decision.AGAINST_ITS_TRACK
    is_mixed, can_tell = against > _MAX_DISSENT * votes, votes > 1
    if 2 * is_mixed[can_tell].sum() > can_tell.sum():
        return alone
    apart = is_mixed[tracks] | (alone.decision == Decision.NO_KNOWN_SIGN)
    return PseudoLabels(*(np.where(apart, *both) for both in zip(alone, together, strict=True)))


def track_means(values: Float[np.ndarray, "n k"], tracks: Int[np.ndarray, " n"]) -> np.ndarray:
    """Replaces each frame's row by the mean of its track's."""
    sums = np.zeros((tracks.max() + 1, values.shape[1]), np.float32)
    np.add.at(sums, tracks, values)
    return np.asarray(sums[tracks] / np.bincount(tracks).astype(np.float32)[tracks, None])


def top_per_class(
    pseudo: PseudoLabels, priority: Float[np.ndarray, " n"], share: float
) -> Bool[np.ndarray, " n"]:
    """Marks the top `share` of each class's acceptable crops, so easy classes crowd none out."""
    chosen = np.zeros(len(priority), bool)
    for label in np.unique(pseudo.label[pseudo.acceptable]) if share else ():
        members = pseudo.acceptable & (pseudo.label == label)
        chosen |= members & (priority >= np.quantile(priority[members], 1 - share))
    return chosen


def _label_frames(
    logits: np.ndarray, mahalanobis: np.ndarray, threshold: float, min_margin: float
) -> PseudoLabels:
    label, (second, first) = logits.argmax(-1), np.partition(logits, -2)[:, -2:].T
    refusals = {
        Decision.NO_KNOWN_SIGN: first < threshold,
        Decision.UNLIKE_ITS_DRAWING: mahalanobis[np.arange(len(label)), label] > 1,
        Decision.AMBIGUOUS: first - second < min_margin,
    }
    decision = np.select(list(refusals.values()), list(refusals), Decision.WAITING)
    return PseudoLabels(label, decision, first - second)
