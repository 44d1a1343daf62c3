"""A frame's boxes with their names, and the crops from which a classifier gives those."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from tsr_jax.data.media.images import Pixels
from tsr_jax.detection import boxes
from tsr_jax.inference.open_set import UNKNOWN

# GTSRB's crops leave this much around a sign, and so classifiers expect it.
_MARGIN, _MIN_MARGIN_PX = 0.1, 3
# What is no sign is nearly always `unknown`, and a sign abroad about half of the time.
_UNKNOWN_LIKELIHOOD_RATIO = 0.5


def answer(probabilities: Float[np.ndarray, "... k"]) -> tuple[np.ndarray, np.ndarray]:
    """The place of the answer, and its chance. The last place is `unknown`.

    That is also the answer where the best name is more likely wrong than right, so that a sure sign
    is never dropped for want of a name.
    """
    known = probabilities[..., :-1]
    best = known.max(-1)
    return np.where(best >= 0.5, known.argmax(-1), known.shape[-1]), np.maximum(best, 1 - best)


def confidence(
    objectness: Float[np.ndarray, "..."], probabilities: Float[np.ndarray, "... k"]
) -> np.ndarray:
    """The chance that a box is a sign, given both networks' answers, times that of its name."""
    for_a_sign = objectness * (1 - (1 - _UNKNOWN_LIKELIHOOD_RATIO) * probabilities[..., -1])
    return np.asarray(for_a_sign / (for_a_sign + 1 - objectness) * answer(probabilities)[1])


def name_of(probabilities: Float[np.ndarray, " k"], classes: Sequence[str]) -> str:
    return (*classes, UNKNOWN)[int(answer(probabilities)[0])]


class Candidates(NamedTuple):
    """What may be signs in one frame.

    Attributes:
        boxes_xyxy: `n 4`.
        objectness: `n`, the chance that a box is a sign.
        probabilities: `n classes+1`, of each class if it is one, and last of `unknown`.
    """

    boxes_xyxy: Any
    objectness: Any
    probabilities: Any

    @property
    def confidence(self) -> Float[np.ndarray, " n"]:
        return confidence(self.objectness, self.probabilities)

    def select(self, chosen: Any) -> "Candidates":
        return Candidates(*(each[chosen] for each in self))


class Seen(NamedTuple):
    """A frame with its caller's tag: its pixels and `Candidates`, or why it cannot be read."""

    tag: Any
    pixels: Any
    candidates: Any
    cause: str = ""


def crop(frame: Pixels, box_xyxy: Float[np.ndarray, " 4"]) -> Pixels:
    """The sign with its margin. Where that leaves the frame, the edge pixels continue."""
    margin = np.maximum(_MARGIN * boxes.sizes(box_xyxy), _MIN_MARGIN_PX)
    left, top, right, bottom = np.rint(box_xyxy + np.concatenate([-margin, margin])).astype(int)
    rows = np.arange(top, bottom).clip(0, frame.shape[0] - 1)
    return frame[rows[:, None], np.arange(left, right).clip(0, frame.shape[1] - 1)]
