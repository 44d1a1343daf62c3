"""Average precision, by the COCO evaluation library."""

import collections
import contextlib
import functools
import io
import threading
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tsr_jax.data.boxes.coco import Document
from tsr_jax.data.boxes.scenes import Scene
from tsr_jax.data.class_names import class_indices
from tsr_jax.detection.inference.naming import Candidates
from tsr_jax.detection.inference.tiled import MAX_BOXES
from tsr_jax.inference.open_set import UNKNOWN

MIN_OBJECTNESS = 0.02
COMMON_BOXES = 3
SIZES = ("all", "small", "medium", "large")
_ANY = "sign"
# The library prints as it goes, and standard output belongs to all threads.
_SILENCE = threading.Lock()


class ClassAP(NamedTuple):
    name: str
    boxes: int
    ap50: float
    ap50_95: float
    curve: Float[np.ndarray, " 101"]


class _Box(NamedTuple):
    label: str
    box_xyxy: Any
    more: dict[str, Any]


class AveragePrecision:
    """Scores the candidates of each scene against its labels.

    Args:
        scenes: With the true boxes.
        found: For each scene, with the probabilities of `classes`.
        classes: The model's.
        labelled: The classes that the data declares, whether or not these scenes have any.
    """

    def __init__(
        self,
        scenes: Sequence[Scene],
        found: Sequence[Candidates],
        classes: Sequence[str],
        labelled: Sequence[str],
    ) -> None:
        self.scenes, self.found, self.classes = scenes, found, classes
        present = [
            label
            for x in scenes
            for label, skip in zip(x.labels, x.is_ignored, strict=True)
            if not skip
        ]
        places = class_indices(present, classes)
        self.counts = collections.Counter(classes[place] for place in places if place >= 0)
        self.skipped = collections.Counter(np.array(present, object)[places < 0])
        self.is_labelled = class_indices([*classes, UNKNOWN], [*labelled, *present]) >= 0

    @functools.cached_property
    def by_class(self) -> Float[np.ndarray, "10 101 classes 4"]:
        """Precision by IoU, recall, class and size. A box counts as its likeliest class."""

        def truth(scene: Scene) -> Iterable[_Box]:
            places = class_indices(scene.labels, self.classes)
            for place, box, skip in zip(places, scene.boxes_xyxy, scene.is_ignored, strict=True):
                names = [self.classes[place]] if place >= 0 else self.classes if skip else ()
                yield from (_Box(name, box, {"iscrowd": int(skip)}) for name in names)

        def answers(found: Candidates) -> Iterable[_Box]:
            for box, objectness, row in zip(*found, strict=True):
                place = row[:-1].argmax()
                yield _Box(self.classes[place], box, {"score": float(objectness * row[place])})

        return _evaluate(self.classes, map(truth, self.scenes), map(answers, self.found))

    def any_sign(self, is_counted: np.ndarray) -> Float[np.ndarray, "10 101 1 4"]:
        """With all signs as one class, and each box ranked by the chance of a counted answer."""
        truth = (
            [
                _Box(_ANY, box, {"iscrowd": int(skip)})
                for box, skip in zip(x.boxes_xyxy, x.is_ignored, strict=True)
            ]
            for x in self.scenes
        )
        answers = (
            [
                _Box(_ANY, box, {"score": float(sure * row[is_counted].sum())})
                for box, sure, row in zip(*x, strict=True)
            ]
            for x in self.found
        )
        return _evaluate([_ANY], truth, answers)

    @functools.cached_property
    def labelled_signs(self) -> Float[np.ndarray, "10 101 1 4"]:
        """A box of a class that the model lacks could rightly get any answer."""
        return self.any_sign(self.is_labelled | bool(self.skipped))

    @property
    def ap50_any_sign(self) -> float:
        return mean(self.labelled_signs[0, ..., 0]) or 0.0

    @property
    def map50(self) -> float | None:
        return mean(self.by_class[0, ..., 0])

    @property
    def map50_95(self) -> float | None:
        return mean(self.by_class[..., 0])

    def per_class(self) -> list[ClassAP]:
        return [
            ClassAP(name, self.counts[name], each[0].mean(), each.mean(), each[0])
            for name, each in zip(
                self.classes, np.moveaxis(self.by_class[..., 0], -1, 0), strict=True
            )
            if self.counts[name]
        ]


def mean(precision: np.ndarray) -> float | None:
    """The library marks with -1 what has no true box."""
    return float(precision[precision >= 0].mean()) if (precision >= 0).any() else None


def _evaluate(
    classes: Sequence[str], truth: Iterable[Iterable[_Box]], answers: Iterable[Iterable[_Box]]
) -> np.ndarray:
    sides = []
    for scenes in (truth, answers):
        document = Document(classes)
        for scene in scenes:
            document.add_image("", 0, 0)
            for label, box, more in scene:
                document.add_box(label, box, **more)
        sides.append(document)
    with _SILENCE, contextlib.redirect_stdout(io.StringIO()):
        indexed = [COCO(), COCO()]
        for index, document in zip(indexed, sides, strict=True):
            index.dataset = document.content
            index.createIndex()
        evaluation = COCOeval(*indexed, "bbox")
        evaluation.params.maxDets = [MAX_BOXES]
        evaluation.evaluate()
        evaluation.accumulate()
    return np.asarray(evaluation.eval["precision"][..., 0])
