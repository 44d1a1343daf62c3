"""Suppresses nested boxes once they are named: one is a part of the other, or is not a sign."""

import numpy as np

from tsr_jax.detection import boxes
from tsr_jax.detection.inference.detections import Detections, class_index
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD

_MAX_SHARE_INSIDE = 0.8
# On a small level of the pyramid, the frame itself looks like a board against the padding.
_MAX_SHARE_OF_FRAME = 0.85


def suppress_nested(detections: Detections, frame_size: tuple[int, ...]) -> Detections:
    """Greedy NMS on the share of the smaller box that is covered. Named boxes go first.

    So a box around several signs cannot hide them, and a sign still hides its own parts.
    """
    xyxy, areas = detections.boxes_xyxy, boxes.areas(detections.boxes_xyxy)
    is_named = class_index(detections.probabilities) < detections.probabilities.shape[-1] - 1
    is_named &= detections.confidence >= DEFAULT_THRESHOLD
    intersection = boxes.intersection(xyxy[:, None], xyxy)
    are_nested = intersection > _MAX_SHARE_INSIDE * np.minimum(areas[:, None], areas)
    is_free = is_named | (areas <= _MAX_SHARE_OF_FRAME * np.prod(frame_size))
    kept = np.zeros_like(is_free)
    for index in np.lexsort((-detections.objectness, ~is_named)):
        if is_free[index]:
            kept[index] = True
            is_free &= ~are_nested[index]
    return detections[kept]
