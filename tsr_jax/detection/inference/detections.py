"""Boxes as parallel arrays, and the class and confidence that their probabilities imply."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int

from tsr_jax.inference.open_set import UNKNOWN

# What is not a sign is nearly always `unknown`, and a foreign sign about half of the time.
_UNKNOWN_LIKELIHOOD_RATIO = 0.5


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class Detections:
    """Indexed like a NumPy array: a mask selects boxes, and an integer gives one without axis `n`.

    Attributes:
        objectness: The probability that a box is a sign.
        probabilities: Of each class if it is a sign, and last of `unknown`.
        frame: The number of a box's frame in its video, or of its scene in a data set.
    """

    boxes_xyxy: Float[np.ndarray, "*n 4"]
    objectness: Float[np.ndarray, "*n"]
    probabilities: Float[np.ndarray, "*n classes+1"]
    frame: Int[np.ndarray, "*n"]
    time_s: Float[np.ndarray, "*n"]

    def __len__(self) -> int:
        return len(self.objectness)

    def __getitem__(self, index: int | slice | np.ndarray) -> "Detections":
        return Detections(*(array[index] for array in self._arrays()))

    def __iter__(self) -> Iterator["Detections"]:
        return map(Detections, *self._arrays())

    @property
    def confidence(self) -> Float[np.ndarray, "*n"]:
        return confidence(self.objectness, self.probabilities)

    def without_probabilities(self) -> "Detections":
        """For boxes that are kept long, since the probabilities take most of the memory."""
        return dataclasses.replace(self, probabilities=self.probabilities[..., :0].copy())

    @staticmethod
    def concatenate(parts: Iterable["Detections"]) -> "Detections":
        return Detections(*map(np.concatenate, zip(*(x._arrays() for x in parts), strict=True)))

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.boxes_xyxy, self.objectness, self.probabilities, self.frame, self.time_s


def class_index(probabilities: Float[np.ndarray, "*n classes+1"]) -> Int[np.ndarray, "*n"]:
    """The likeliest class, or the last index, `unknown`, if that class is more likely wrong.

    So a box that is surely a sign is never dropped because its class is uncertain.
    """
    known = probabilities[..., :-1]
    return np.where(known.max(-1) >= 0.5, known.argmax(-1), known.shape[-1])


def class_name(probabilities: Float[np.ndarray, " classes+1"], classes: Sequence[str]) -> str:
    return (*classes, UNKNOWN)[int(class_index(probabilities))]


def confidence(
    objectness: Float[np.ndarray, "*n"], probabilities: Float[np.ndarray, "*n classes+1"]
) -> Float[np.ndarray, "*n"]:
    """P(sign), given the objectness and P(unknown), times the probability of `class_index`."""
    for_a_sign = objectness * (1 - (1 - _UNKNOWN_LIKELIHOOD_RATIO) * probabilities[..., -1])
    best = probabilities[..., :-1].max(-1)
    return np.asarray(for_a_sign / (for_a_sign + 1 - objectness) * np.maximum(best, 1 - best))
