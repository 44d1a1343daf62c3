"""Sorts what a first run finds beside the labels into hard negatives and unlabelled signs."""

import logging
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from tsr_jax.data.boxes.store import CachedScene
from tsr_jax.data.class_names import class_indices
from tsr_jax.detection import boxes
from tsr_jax.detection.inference.detector import Detector
from tsr_jax.detection.inference.naming import Candidates
from tsr_jax.detection.training.crop_sampler import Mined, Spots
from tsr_jax.detection.training.training_data import DetectionData

_MIN_OBJECTNESS, _MAX_IN_A_SCENE = 0.05, 20
_MAX_OVERLAP = 0.1
# An unlabelled box is spared if a class is this likely for it, or if it looks this much a sign.
_LIKELY_CLASS, _PLAINLY_A_SIGN = 0.5, 0.8
_log = logging.getLogger(__name__)


def mine_hard_negatives(scout: Detector, data: DetectionData, max_pixels: int) -> Mined:
    """Looks through as many scenes as have that many pixels, evenly spaced."""
    everything = [*data.train, *data.background_photos]
    step = -(-sum(np.prod(x.scene.size) for x in everything) // max_pixels)
    places = [*range(len(data.train)), *(~x for x in range(len(everything) - len(data.train)))]
    chosen = list(zip(places, everything, strict=True))[:: max(1, step)]
    frames = ((each, each[1].levels[0][:]) for each in chosen)
    seen = tqdm(scout.look(frames, _MIN_OBJECTNESS), "Mining", len(chosen), disable=None)
    alarms, unlabelled = [], []
    for (index, stored), _, candidates, _ in seen:
        stray = _stray(candidates, stored)
        is_sign = ignore_regions(stray, scout.classes, data) & (index >= 0)
        unlabelled += [(index, *x[:2]) for x in zip(*stray.select(is_sign), strict=True)]
        alarms += [(index, *x[:2]) for x in zip(*stray.select(~is_sign), strict=True)][
            :_MAX_IN_A_SCENE
        ]
    _log.info(
        "Beside the labels of %d scenes: %d hard negatives, and %d signs that are spared.",
        *(len(chosen), len(alarms), len(unlabelled)),
    )
    return Mined(_spots(alarms), _spots(unlabelled))


def ignore_regions(stray: Candidates, classes: Sequence[str], data: DetectionData) -> np.ndarray:
    """Marks the signs of classes that the data does not label.

    Without drawings, the labels alone say what a sign is, and nothing is spared.
    """
    is_labelled = np.append(class_indices(classes, data.labelled) >= 0, False)
    is_other = ~is_labelled & (np.arange(len(is_labelled)) < len(classes))
    named = stray.probabilities[:, is_other].sum(-1) >= _LIKELY_CLASS
    plain = (stray.objectness >= _PLAINLY_A_SIGN) & ~is_labelled[stray.probabilities.argmax(-1)]
    return np.asarray((named | plain) & bool(data.synthetic))


def _stray(found: Candidates, stored: CachedScene) -> Candidates:
    overlap = boxes.iou(found.boxes_xyxy[:, None], stored.scene.boxes_xyxy)
    return found.select(overlap.max(-1, initial=0) < _MAX_OVERLAP)


def _spots(found: list[tuple[int, np.ndarray, float]]) -> Spots:
    found = sorted(found, key=lambda x: -x[2])
    return Spots(np.array([x[0] for x in found], int), np.reshape([x[1] for x in found], (-1, 4)))
