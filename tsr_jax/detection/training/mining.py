"""Hard-negative mining: unlabelled boxes from a first run become negatives or ignore regions."""

import logging
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from tsr_jax.data.class_names import class_indices
from tsr_jax.detection import boxes
from tsr_jax.detection.detector import Detector
from tsr_jax.detection.inference.detections import Detections
from tsr_jax.detection.inference.frames import Input
from tsr_jax.detection.training.crop_sampler import Mined
from tsr_jax.detection.training.training_data import DetectionData

_MIN_OBJECTNESS, _MAX_NEGATIVES_PER_SCENE = 0.05, 20
_MAX_IOU_WITH_A_LABEL = 0.1
# An unlabelled box is taken for a sign at this probability of other classes, or this objectness.
_LIKELY_CLASS, _PLAINLY_A_SIGN = 0.5, 0.8
_log = logging.getLogger(__name__)


def mine_hard_negatives(detector: Detector, data: DetectionData, max_pixels: int) -> Mined:
    """Runs the detector on evenly spaced scenes, which have about `max_pixels` in all."""
    scenes = dict(enumerate(data.train)) | {~n: x for n, x in enumerate(data.background_photos)}
    step = -(-sum(np.prod(x.scene.size) for x in scenes.values()) // max_pixels)
    chosen = list(scenes)[:: max(1, step)]
    inputs = (Input(scenes[n].scene.name, scenes[n].levels[0][:], n) for n in chosen)
    frames = detector.detect_frames(inputs, _MIN_OBJECTNESS)
    negatives, ignored = [], []
    for frame in tqdm(frames, "Mining", len(chosen), disable=None):
        true_xyxy = scenes[frame.number].scene.boxes_xyxy
        iou = boxes.iou(frame.detections.boxes_xyxy[:, None], true_xyxy)
        unlabelled = frame.detections[iou.max(-1, initial=0) < _MAX_IOU_WITH_A_LABEL]
        is_sign = is_ignore_region(unlabelled, detector.classes, data) & (frame.number >= 0)
        ignored.append(unlabelled[is_sign].without_probabilities())
        negatives.append(unlabelled[~is_sign][:_MAX_NEGATIVES_PER_SCENE].without_probabilities())
    mined = Mined(_by_objectness(negatives), _by_objectness(ignored))
    _log.info(
        "Mined %d scenes: %d hard negatives, and %d unlabelled signs to ignore.",
        *(len(chosen), len(mined.hard_negatives), len(mined.ignore_regions)),
    )
    return mined


def is_ignore_region(found: Detections, classes: Sequence[str], data: DetectionData) -> np.ndarray:
    """Marks the signs of classes that the data does not label.

    Without drawings, the labels alone define what a sign is, and none is marked.
    """
    is_labelled = np.append(class_indices(classes, data.labelled) >= 0, False)
    is_other = ~is_labelled & (np.arange(len(is_labelled)) < len(classes))
    named = found.probabilities[:, is_other].sum(-1) >= _LIKELY_CLASS
    plain = (found.objectness >= _PLAINLY_A_SIGN) & ~is_labelled[found.probabilities.argmax(-1)]
    return np.asarray((named | plain) & bool(data.synthetic))


def _by_objectness(parts: Sequence[Detections]) -> Detections:
    merged = Detections.concatenate(parts)
    return merged[np.argsort(-merged.objectness, kind="stable")]
