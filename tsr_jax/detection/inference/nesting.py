"""Suppresses nested boxes once they are named: one is a part of the other, or no sign at all."""

import numpy as np

from tsr_jax.detection import boxes
from tsr_jax.detection.inference.naming import Candidates, answer
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD

_MAX_INSIDE = 0.8
# On a small level of the pyramid, the frame itself looks like a board against the padding.
_MAX_OF_THE_FRAME = 0.85


def suppress_nested(found: Candidates, frame_size: tuple[int, ...]) -> Candidates:
    """Greedy, whichever of two boxes is the larger. One with a name beats one without.

    So a box around several signs cannot hide them, and a sign still hides its own parts.
    """
    every, areas = found.boxes_xyxy, boxes.areas(found.boxes_xyxy)
    is_named = answer(found.probabilities)[0] < found.probabilities.shape[-1] - 1
    is_named &= found.confidence >= DEFAULT_THRESHOLD
    shared = boxes.shared_area(every[:, None], every)
    clashes = shared > _MAX_INSIDE * np.minimum(areas[:, None], areas)
    is_free = is_named | (areas <= _MAX_OF_THE_FRAME * np.prod(frame_size))
    kept = np.zeros_like(is_free)
    for index in np.lexsort((-found.objectness, ~is_named)):
        if is_free[index]:
            kept[index] = True
            is_free &= ~clashes[index]
    return found.select(kept)
