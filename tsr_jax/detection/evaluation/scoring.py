"""A detector's scores on labelled scenes, and its mistakes at the default threshold."""

import dataclasses
import functools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from tsr_jax.data.boxes.scene_cache import cache_scenes
from tsr_jax.data.boxes.scenes import Scene, Scenes, SceneSet
from tsr_jax.data.class_names import class_key
from tsr_jax.data.listing import split_name
from tsr_jax.data.media.image_cache import Unreadable, digest
from tsr_jax.detection import boxes
from tsr_jax.detection.detector import Detector
from tsr_jax.detection.evaluation import average_precision
from tsr_jax.detection.evaluation.average_precision import SIZES, AveragePrecision, mean
from tsr_jax.detection.inference.detections import Detections, class_index, class_name
from tsr_jax.detection.inference.frames import Input
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD
from tsr_jax.errors import TsrError
from tsr_jax.inference.model_file import StoredModel

_MIN_IOU = 0.5
_COMMON_BOXES = 3
_log = logging.getLogger(__name__)


class BoxMistake(NamedTuple):
    """A miss has no answer, a false alarm has no truth, and a wrong name has both."""

    scene: Scene
    box_xyxy: Float[np.ndarray, " 4"]
    truth: str | None
    answer: str | None = None
    confidence: float = 0


@dataclasses.dataclass(frozen=True)
class DetectorScores:
    """All that a report shows.

    Attributes:
        named_by: The classifier, or nothing for the detector's own head.
        seen: The scenes that repeat the model's training or validation data.
    """

    model: StoredModel
    named_by: str | None
    data_name: str
    split: str
    precision: AveragePrecision
    seen: int
    unreadable: Sequence[Unreadable]

    @functools.cached_property
    def mistakes(self) -> list[BoxMistake]:
        pairs = zip(self.precision.scenes, self.precision.found, strict=True)
        return [each for pair in pairs for each in self._mistakes_in(*pair)]

    def to_dict(self) -> dict[str, Any]:
        precision, scenes = self.precision, len(self.precision.scenes)
        count = precision.counts.total() + precision.skipped.total()
        misses = sum(x.answer is None for x in self.mistakes)
        false_alarms = sum(x.truth is None for x in self.mistakes)
        per_class = precision.per_class()
        common = np.array([x.ap50 for x in per_class if x.boxes >= _COMMON_BOXES])
        return {
            "map50": precision.map50,
            "map50_95": precision.map50_95,
            "ap50_any_sign": precision.ap50_any_sign,
            "ap50_any_box": precision.ap50_any_box,
            "map50_common": mean(common),
            "found": 1 - misses / count,
            "found_and_named": 1 - (len(self.mistakes) - false_alarms) / count,
            "false_alarms_per_scene": false_alarms / scenes,
            "threshold": DEFAULT_THRESHOLD,
            "scenes": scenes,
            "count": count,
            "skipped": precision.skipped.total(),
            "seen": self.seen,
            "unreadable": len(self.unreadable),
            "step": self.model.step,
            "by_size": {
                size: {
                    "map50": mean(precision.by_class[0, ..., index]),
                    "map50_95": mean(precision.by_class[..., index]),
                    "ap50_any_sign": mean(precision.labelled_signs[0, ..., index]),
                }
                for index, size in enumerate(SIZES)
                if index
            },
            "by_class": {
                x.name: {"boxes": x.boxes, "ap50": x.ap50, "ap50_95": x.ap50_95} for x in per_class
            },
        }

    def write_report(self, path: Path) -> None:
        from tsr_jax.detection.evaluation import report  # Matplotlib is slow to import.

        report.write_report(path, self)

    def summary(self) -> Iterator[str]:
        """The lines that `tsr evaluate` prints."""
        scores = self.to_dict()
        yield (
            f"AP50 for any sign {scores['ap50_any_sign']:.2%} on {scores['count']:,} signs in "
            f"{scores['scenes']:,} scenes, at step {scores['step']}."
        )
        if scores["map50"] is not None:
            yield f"mAP50 {scores['map50']:.2%}, and mAP50-95 {scores['map50_95']:.2%}."
        yield (
            f"`detect` would find {scores['found']:.2%} of them, and rightly name "
            f"{scores['found_and_named']:.2%}, with {scores['false_alarms_per_scene']:.2f} false "
            "alarms in a scene."
        )
        if skipped := scores["skipped"]:
            yield f"Left out of mAP, since the model lacks their class: {skipped:,} boxes."

    def _mistakes_in(self, scene: Scene, detections: Detections) -> Iterator[BoxMistake]:
        """A box of a class that the data does not label is not a false alarm."""
        detections = detections[detections.confidence >= DEFAULT_THRESHOLD]
        is_unmatched, true_xyxy = ~scene.is_ignored, scene.boxes_xyxy
        for box in detections[np.argsort(-detections.confidence)]:
            xyxy, label = box.boxes_xyxy, class_name(box.probabilities, self.precision.classes)
            iou = boxes.iou(xyxy, true_xyxy) * is_unmatched
            in_ignored = boxes.intersection(xyxy, true_xyxy) / boxes.areas(xyxy) * scene.is_ignored
            is_labelled = self.precision.is_labelled[class_index(box.probabilities)]
            if iou.max(initial=0) >= _MIN_IOU:
                is_unmatched[iou.argmax()], truth = False, scene.labels[iou.argmax()]
                if class_key(truth) != class_key(label):
                    yield BoxMistake(scene, xyxy, truth, label, float(box.confidence))
            elif is_labelled and in_ignored.max(initial=0) < _MIN_IOU:
                yield BoxMistake(scene, xyxy, None, label, float(box.confidence))
        for index in np.flatnonzero(is_unmatched).tolist():
            yield BoxMistake(scene, scene.boxes_xyxy[index], scene.labels[index])


def evaluate(detector: Detector, dataset: SceneSet, split: str) -> DetectorScores:
    """Where the data has no `validation` split, that means what the model's run held out."""
    if split_name(split) != "validation" or "validation" in dataset.splits:
        return score(detector, dataset.read(split), dataset.name, dataset.resolve(split))
    scenes, held = dataset.read("train"), detector.stored.seen["validation"]
    chosen = [x.scene for x in cache_scenes(scenes.examples) if np.uint64(x.digest) in held]
    if not chosen:
        raise TsrError(
            f"{dataset.name} has no validation split, and {detector.stored.path} held out none "
            "of its scenes; choose another --split."
        )
    return score(detector, Scenes(chosen, scenes.classes), dataset.name, "validation")


def score(detector: Detector, scenes: Scenes, data_name: str, split: str) -> DetectorScores:
    if all(x.is_ignored.all() for x in scenes.examples):
        raise TsrError(f"{data_name} has no box to score on in this split; choose another --split.")
    kept, found, digests, unreadable = [], [], [], list(scenes.unreadable)
    inputs = (Input(x.name, x.name, number) for number, x in enumerate(scenes.examples))
    frames = detector.detect_frames(inputs, average_precision.MIN_OBJECTNESS)
    for frame in tqdm(frames, "Detecting", len(scenes.examples), disable=None, leave=False):
        if isinstance(frame, Unreadable):
            _log.warning("%s is left out: %s.", *frame)
            unreadable.append(frame)
        else:
            kept.append(scenes.examples[frame.number])
            found.append(frame.detections)
            digests.append(digest(frame.pixels))
    if all(x.is_ignored.all() for x in kept):
        raise TsrError(f"{data_name}: no scene with a box can be read; they are named above.")
    stored, classifier = detector.stored, detector.classifier
    parts = ("train",) if split == "validation" else ("train", "validation")
    known = np.concatenate([stored.seen[part] for part in parts])
    repeats = int(np.isin(np.array(digests, np.uint64), known).sum())
    precision = AveragePrecision(kept, found, detector.classes, scenes.classes)
    named_by = str(classifier.stored.path) if classifier else None
    return DetectorScores(stored, named_by, data_name, split, precision, repeats, unreadable)
