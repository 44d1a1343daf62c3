"""Average precision, by the COCO evaluation library."""

import collections
import contextlib
import functools
import io
import itertools
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tsr_jax.data.boxes.coco import Document
from tsr_jax.data.boxes.scenes import Scene
from tsr_jax.data.class_names import class_indices
from tsr_jax.detection.inference.detections import Detections
from tsr_jax.detection.inference.tiled import MAX_BOXES
from tsr_jax.inference.open_set import UNKNOWN

MIN_OBJECTNESS = 0.02
SIZES = ("all", "small", "medium", "large")
_SIGN = "sign"
# The library prints as it goes, and standard output belongs to all threads.
_STDOUT_LOCK = threading.Lock()


class ClassAP(NamedTuple):
    name: str
    boxes: int
    ap50: float
    ap50_95: float
    curve: Float[np.ndarray, " 101"]


class AveragePrecision:
    """Scores the detections of each scene against its labels.

    Args:
        scenes: With the true boxes.
        found: For each scene, with the probabilities of `classes`.
        classes: The model's.
        labelled: The classes that the data declares, whether or not these scenes have any.
    """

    def __init__(
        self,
        scenes: Sequence[Scene],
        found: Sequence[Detections],
        classes: Sequence[str],
        labelled: Sequence[str],
    ) -> None:
        self.scenes, self.found, self.classes = scenes, found, classes
        present = [label for x in scenes for label in itertools.compress(x.labels, ~x.is_ignored)]
        places = class_indices(present, classes)
        self.counts = collections.Counter(classes[place] for place in places if place >= 0)
        self.skipped = collections.Counter(np.array(present, object)[places < 0])
        self.is_labelled = class_indices([*classes, UNKNOWN], [*labelled, *present]) >= 0

    @functools.cached_property
    def by_class(self) -> Float[np.ndarray, "10 101 classes 4"]:
        """Precision by IoU, recall, class and size. A box counts as its likeliest class."""

        def true_classes(label: str, is_ignored: bool) -> Sequence[str]:
            (place,) = class_indices([label], self.classes)
            return [self.classes[place]] if place >= 0 else self.classes if is_ignored else ()

        def predict(probabilities: np.ndarray) -> tuple[str, float]:
            place = int(probabilities[:-1].argmax())
            return self.classes[place], probabilities[place]

        return self._evaluate(self.classes, functools.cache(true_classes), predict)

    def any_sign(self, is_counted: Bool[np.ndarray, " k"]) -> Float[np.ndarray, "10 101 1 4"]:
        """With all signs as one class, and each box scored by its counted classes together."""
        return self._evaluate([_SIGN], lambda *_: [_SIGN], lambda x: (_SIGN, x[is_counted].sum()))

    @functools.cached_property
    def labelled_signs(self) -> Float[np.ndarray, "10 101 1 4"]:
        """A box of a class that the model lacks could rightly get any answer."""
        return self.any_sign(self.is_labelled | bool(self.skipped))

    @property
    def ap50_any_sign(self) -> float:
        return mean(self.labelled_signs[0, ..., 0]) or 0.0

    @functools.cached_property
    def ap50_any_box(self) -> float | None:
        return mean(self.any_sign(np.ones_like(self.is_labelled))[0, ..., 0])

    @property
    def map50(self) -> float | None:
        return mean(self.by_class[0, ..., 0])

    @property
    def map50_95(self) -> float | None:
        return mean(self.by_class[..., 0])

    def per_class(self) -> list[ClassAP]:
        by_class = np.moveaxis(self.by_class[..., 0], -1, 0)
        return [
            ClassAP(name, self.counts[name], each[0].mean(), each.mean(), each[0])
            for name, each in zip(self.classes, by_class, strict=True)
            if self.counts[name]
        ]

    def _evaluate(
        self,
        classes: Sequence[str],
        true_classes: Callable[[str, bool], Sequence[str]],
        predict: Callable[[np.ndarray], tuple[str, float]],
    ) -> Float[np.ndarray, "10 101 classes 4"]:
        truth, predictions = Document(classes), Document(classes)
        for scene, detections in zip(self.scenes, self.found, strict=True):
            truth.add_image("", 0, 0)
            labelled = zip(scene.labels, scene.boxes_xyxy, scene.is_ignored, strict=True)
            for label, xyxy, is_ignored in labelled:
                for name in true_classes(label, is_ignored):
                    truth.add_box(name, xyxy, iscrowd=int(is_ignored))
            predictions.add_image("", 0, 0)
            for box in detections:
                name, probability = predict(box.probabilities)
                score = float(box.objectness * probability)
                predictions.add_box(name, box.boxes_xyxy.tolist(), score=score)
        with _STDOUT_LOCK, contextlib.redirect_stdout(io.StringIO()):
            indexed = [COCO(), COCO()]
            for index, document in zip(indexed, (truth, predictions), strict=True):
                index.dataset = document.content
                index.createIndex()
            evaluation = COCOeval(*indexed, "bbox")
            evaluation.params.maxDets = [MAX_BOXES]
            evaluation.evaluate()
            evaluation.accumulate()
        return np.asarray(evaluation.eval["precision"][..., 0])


def mean(precision: np.ndarray) -> float | None:
    """Leaves out -1, with which pycocotools marks what has no true box."""
    return float(precision[precision >= 0].mean()) if (precision >= 0).any() else None
