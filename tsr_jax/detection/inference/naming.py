"""The third stage: names each box by running a classifier on its crop."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from jaxtyping import Float

from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.data.media.images import Pixels
from tsr_jax.detection import boxes
from tsr_jax.detection.inference.frames import DetectedFrame
from tsr_jax.signs.classifier import SignClassifier

# GTSRB's crops leave this much around a sign, and so classifiers expect it.
_MARGIN, _MIN_MARGIN_PX = 0.1, 3
# Frames wait until their crops nearly fill a classifier's batch, or they have this many pixels.
_MAX_WAITING_PX = 12_000_000


def name_frames(
    frames: Iterable[DetectedFrame | Unreadable], classifier: SignClassifier
) -> Iterator[DetectedFrame | Unreadable]:
    """Replaces the probabilities from the detector's head with the classifier's."""
    waiting, crop_count, pixel_count = [], 0, 0
    for frame in frames:
        waiting.append(frame)
        if isinstance(frame, DetectedFrame):
            crop_count += len(frame.detections)
            pixel_count += frame.pixels.size // 3
        if crop_count >= classifier.batch_size * 3 // 4 or pixel_count >= _MAX_WAITING_PX:
            yield from _name_batch(waiting, classifier)
            waiting, crop_count, pixel_count = [], 0, 0
    yield from _name_batch(waiting, classifier)


def crop(pixels: Pixels, box_xyxy: Float[np.ndarray, " 4"]) -> Pixels:
    """The sign with its margin. Outside the frame, the edge pixels are repeated."""
    margin = np.maximum(_MARGIN * boxes.sizes(box_xyxy), _MIN_MARGIN_PX)
    left, top, right, bottom = np.rint(box_xyxy + np.concatenate([-margin, margin])).astype(int)
    rows = np.arange(top, bottom).clip(0, pixels.shape[0] - 1)
    return pixels[rows[:, None], np.arange(left, right).clip(0, pixels.shape[1] - 1)]


def _name_batch(
    frames: Sequence[DetectedFrame | Unreadable], classifier: SignClassifier
) -> Iterator[DetectedFrame | Unreadable]:
    readable = (x for x in frames if isinstance(x, DetectedFrame))
    crops = (crop(x.pixels, box) for x in readable for box in x.detections.boxes_xyxy)
    rows, columns = classifier.probabilities(crops), len(classifier.classes) + 1
    for frame in frames:
        if isinstance(frame, DetectedFrame):
            named = np.reshape([next(rows) for _ in range(len(frame.detections))], (-1, columns))
            detections = dataclasses.replace(frame.detections, probabilities=named)
            frame = frame._replace(detections=detections)
        yield frame
