"""A trained detector, ready to use."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tsr_jax.arrays import Variables
from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import Unreadable, all_read
from tsr_jax.detection.inference import footage, naming
from tsr_jax.detection.inference.naming import Candidates, Seen
from tsr_jax.detection.inference.nesting import suppress_nested
from tsr_jax.detection.inference.results import Detection
from tsr_jax.detection.inference.tiled import Finder, Found, build_model
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD, SIDE_MULTIPLE, DetectorRecipe
from tsr_jax.inference import open_set
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models import folding
from tsr_jax.parallel import devices
from tsr_jax.signs.classifier import Images, SignClassifier

# Frames wait until they have a classifier's batch of crops, or this many pixels between them.
_MAX_WAITING_PX = 12_000_000


class Detector:
    """Its boxes are named by the classifier if it has one, and otherwise by its own head."""

    def __init__(self, stored: StoredModel, classifier: SignClassifier | None = None) -> None:
        self.stored, self.classifier = stored, classifier
        self.recipe = DetectorRecipe().override(stored.card.recipe)
        self.classes = classifier.classes if classifier else tuple(stored.card.classes)
        model = build_model(self.recipe.architecture, len(stored.card.classes))
        self._finder = Finder(model, stored.card.preprocessing["largest_px"])
        self._variables = folding.fold(model, stored.variables, (SIDE_MULTIPLE, SIDE_MULTIPLE, 3))

    def detect(self, given: Images, *, threshold: float = DEFAULT_THRESHOLD) -> list[Detection]:
        """Finds the signs in a photo, folder, video, Pillow image or array, or a list of them.

        Raises:
            TsrError: If an input cannot be read to its end. `stream` goes on instead.
        """
        return all_read(self.stream(given, threshold=threshold))

    def stream(
        self,
        given: Images,
        *,
        threshold: float = DEFAULT_THRESHOLD,
        out: str | os.PathLike[str] | None = None,
    ) -> Iterator[Detection | Unreadable]:
        """Like `detect`, in bounded memory. `out` is a folder for pictures and COCO JSON.

        With the same files and `out`, it resumes: what is finished there is yielded, not redone.
        """
        return footage.stream(self, given, threshold, out)

    def terms(self) -> dict[str, object]:
        """What its answers depend on, by flag."""
        models = {"model": self.stored, "classifier": self.classifier and self.classifier.stored}
        return {
            flag: x and (x.digest(), x.card.classes, sorted(x.calibration.items()))
            for flag, x in models.items()
        }

    def look(
        self, frames: Iterable[tuple[Any, images.ImageSource]], least: float
    ) -> Iterator[Seen]:
        """Yields each tagged frame with its boxes whose objectness is at least `least`."""
        waiting: list[tuple[Seen, Found | None]] = []
        find = functools.partial(self._find, least=least)
        for each in devices.map_over_devices(find, self._variables, frames):
            waiting.append(each)
            crops = sum(len(found.objectness) for _, found in waiting if found)
            pixels = sum(seen.pixels.size // 3 for seen, found in waiting if found)
            enough = self.classifier.batch_size * 3 // 4 if self.classifier else 0
            if crops >= enough or pixels >= _MAX_WAITING_PX:
                yield from self._named(waiting)
                waiting = []
        yield from self._named(waiting)

    def _find(
        self, variables: Variables, frame: tuple[Any, images.ImageSource], least: float
    ) -> tuple[Seen, Found | None]:
        tag, source = frame
        try:
            pixels = images.decode(source)
        except images.UnreadableImageError as error:
            return Seen(tag, None, None, str(error)), None
        return Seen(tag, pixels, None), self._finder(variables, pixels, least)

    def _named(self, frames: Sequence[tuple[Seen, Found | None]]) -> Iterator[Seen]:
        crops = (naming.crop(x.pixels, box) for x, found in frames if found for box in found[0])
        rows = self.classifier.probabilities(crops) if self.classifier else iter(())
        threshold = open_set.threshold_of(self.stored.calibration)
        for seen, found in frames:
            if not found:
                yield seen
                continue
            probabilities = (
                np.reshape([next(rows) for _ in found.objectness], (-1, len(self.classes) + 1))
                if self.classifier
                else open_set.probabilities(found.logits, threshold)
            )
            named = Candidates(*found[:2], probabilities)
            yield seen._replace(candidates=suppress_nested(named, seen.pixels.shape[1::-1]))
