"""Decides which crops may be taught, as what, and in which order."""

import enum
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import special

# Frames that disagree more often than this do not show one sign, whatever their names say.
_MOST_DISSENT = 0.3


class Fate(enum.IntEnum):
    TAKEN = 0
    WAITING = 1
    NO_KNOWN_SIGN = 2
    AMBIGUOUS = 3
    AGAINST_ITS_TRACK = 4

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


class Verdicts(NamedTuple):
    """What a model makes of each crop.

    Attributes:
        likeness: The top logit, which says how like its class the crop is.
    """

    label: Int[np.ndarray, " n"]
    fate: Int[np.ndarray, " n"]
    likeness: Float[np.ndarray, " n"]

    @property
    def acceptable(self) -> Bool[np.ndarray, " n"]:
        return self.fate <= Fate.WAITING

    @property
    def taken(self) -> Bool[np.ndarray, " n"]:
        return np.asarray(self.fate == Fate.TAKEN)

    def taking(self, chosen: Bool[np.ndarray, " n"], labels: Int[np.ndarray, " n"]) -> "Verdicts":
        fate = np.where(chosen, Fate.TAKEN, self.fate)
        return Verdicts(np.where(chosen, labels, self.label), fate, self.likeness)


def judge(
    logits: Float[np.ndarray, "n k"],
    tracks: Int[np.ndarray, " n"],
    floors: Float[np.ndarray, " k"],
    least_confidence: float,
) -> Verdicts:
    """Gives the frames of a track one verdict, from their mean logits. It takes nothing yet."""
    alone = _judge_each(logits, floors, least_confidence)
    together = _judge_each(by_track(logits, tracks), floors, least_confidence)
    dissents = alone.acceptable & (alone.label != together.label)
    votes, against = (np.bincount(tracks, each) for each in (alone.acceptable, dissents))
    together.fate[dissents] = Fate.AGAINST_ITS_TRACK
    mixed = (against > _MOST_DISSENT * votes)[tracks]
    return Verdicts(*(np.where(mixed, *both) for both in zip(alone, together, strict=True)))


def by_track(values: Float[np.ndarray, "n k"], tracks: Int[np.ndarray, " n"]) -> np.ndarray:
    """Replaces each frame's row by the mean of its track's."""
    sums = np.zeros((tracks.max() + 1, values.shape[1]), np.float32)
    np.add.at(sums, tracks, values)
    return np.asarray((sums / np.bincount(tracks).astype(np.float32)[:, None])[tracks])


def best_of_each_class(
    verdicts: Verdicts, priority: Float[np.ndarray, " n"], share: float
) -> Bool[np.ndarray, " n"]:
    """Marks that share of each class's acceptable crops, so that easy classes crowd none out."""
    chosen = np.zeros(len(priority), bool)
    for label in np.unique(verdicts.label[verdicts.acceptable]) if share else ():
        members = verdicts.acceptable & (verdicts.label == label)
        chosen |= members & (priority >= np.quantile(priority[members], 1 - share))
    return chosen


def _judge_each(logits: np.ndarray, floors: np.ndarray, least_confidence: float) -> Verdicts:
    label, likeness = logits.argmax(-1), logits.max(-1)
    unsure = special.softmax(logits, -1).max(-1) < least_confidence
    fate = np.select(
        [likeness < floors[label], unsure], [Fate.NO_KNOWN_SIGN, Fate.AMBIGUOUS], Fate.WAITING
    )
    return Verdicts(label, fate, likeness)
