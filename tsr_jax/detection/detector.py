"""A trained detector, which composes the stages: frames, boxes, names, tracks and output."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

from tsr_jax.data.media.folders import media_at
from tsr_jax.data.media.image_cache import Unreadable, require_readable
from tsr_jax.data.media.images import ImageSource
from tsr_jax.detection.inference import naming, tiled, tracking
from tsr_jax.detection.inference.frames import DetectedFrame, Input, video_frames, videos_and_photos
from tsr_jax.detection.inference.nesting import suppress_nested
from tsr_jax.detection.output.harvest import CropFolder
from tsr_jax.detection.output.recording import Recording
from tsr_jax.detection.output.rows import Detection, photo_rows, video_rows
from tsr_jax.detection.recipe import DEFAULT_THRESHOLD, SIDE_MULTIPLE, DetectorRecipe
from tsr_jax.errors import TsrError
from tsr_jax.inference import open_set
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.models import folding
from tsr_jax.outputs import guard
from tsr_jax.signs.classifier import Images, SignClassifier, each_image
from tsr_jax.storage import Location


class Detector:
    """Its boxes are named by the classifier if it has one, and otherwise by its own head."""

    def __init__(self, stored: StoredModel, classifier: SignClassifier | None = None) -> None:
        self.stored, self.classifier = stored, classifier
        self.recipe = DetectorRecipe().override(stored.card.recipe)
        self.classes = classifier.classes if classifier else tuple(stored.card.classes)
        model, largest_px = tiled.model_of(stored.card), stored.card.preprocessing["largest_px"]
        unknown_logit = open_set.threshold_of(stored.calibration)
        self._tiled = tiled.TiledInference(model, largest_px, unknown_logit)
        self._variables = folding.fold(model, stored.variables, (SIDE_MULTIPLE, SIDE_MULTIPLE, 3))

    def detect(self, given: Images, *, threshold: float = DEFAULT_THRESHOLD) -> list[Detection]:
        """Finds the signs in a photo, folder, video, Pillow image or array, or a list of them.

        Raises:
            TsrError: If an input cannot be read to its end. `stream` goes on instead.
        """
        return require_readable(self.stream(given, threshold=threshold))

    def stream(
        self, given: Images, *, threshold: float = DEFAULT_THRESHOLD, out: Location | None = None
    ) -> Iterator[Detection | Unreadable]:
        """Like `detect`, in bounded memory. `out` is a folder for pictures and COCO JSON.

        With the same files and `out`, it resumes: what is finished there is yielded, not redone.
        """
        check_threshold(threshold)
        sources: Iterable[ImageSource] = each_image(given, media_at)
        paths = []
        if isinstance(given, str | os.PathLike | Sequence):
            sources = list(sources)
            paths = [x for x in sources if isinstance(x, Path)]
        inputs = (
            Input(str(x) if isinstance(x, Path) else f"image {n}", x) for n, x in enumerate(sources)
        )
        if out is None:
            return self.run(inputs, threshold, None)

        def recorded() -> Iterator[Detection | Unreadable | None]:
            with self.claim(out, "detect", paths, threshold=threshold) as output:
                folder = Recording(output, self.classes)
                yield None
                runs = itertools.groupby(inputs, lambda x: folder.is_finished(x.name))
                for done, run in runs:
                    yield from folder.replay(run) if done else self.run(run, threshold, folder)
                folder.publish_tables()

        started = recorded()
        next(started)  # So `out` is refused now, and released if the results are dropped.
        return cast(Iterator[Detection | Unreadable], started)

    def detect_frames(
        self, frames: Iterable[Input], min_objectness: float
    ) -> Iterator[DetectedFrame | Unreadable]:
        """Yields each frame, in order, with its named boxes."""
        results = self._tiled.detect_frames(self._variables, frames, min_objectness)
        for frame in naming.name_frames(results, self.classifier) if self.classifier else results:
            if isinstance(frame, DetectedFrame):
                kept = suppress_nested(frame.detections, frame.pixels.shape[1::-1])
                frame = frame._replace(detections=kept)
            yield frame

    def run(
        self, inputs: Iterable[Input], threshold: float, folder: Recording | CropFolder | None
    ) -> Iterator[Detection | Unreadable]:
        """Takes photos and videos through all the stages, into the folder if there is one."""
        for part in videos_and_photos(inputs):
            if isinstance(part, Unreadable):
                yield part
            elif isinstance(part, Iterator):
                for photo in self.detect_frames(part, threshold):
                    if isinstance(photo, Unreadable):
                        yield photo
                        continue
                    rows = photo_rows(photo, self.classes, threshold)
                    if folder:
                        folder.add_photo(photo, rows)
                    yield from rows
                if folder:  # A long video may be next.
                    folder.publish_tables()
            else:
                min_objectness = min(threshold, tracking.MIN_TO_EXTEND)
                frames = self.detect_frames(video_frames(part), min_objectness)
                tracks = tracking.track_frames(frames, threshold, folder.per_track if folder else 0)
                to_rows = folder.add_video if folder else video_rows
                yield from to_rows(part, tracks, self.classes)

    def claim(
        self, out: Location, command: str, paths: Iterable[Path], **settings: float
    ) -> contextlib.AbstractContextManager[guard.Output]:
        """Locks an output folder, which resumes only with the same models, settings and files."""
        models = {"model": self.stored, "classifier": self.classifier and self.classifier.stored}
        terms: dict[str, object] = {
            flag: x and (x.digest(), x.card.classes, sorted(x.calibration.items()))
            for flag, x in models.items()
        }
        terms |= {name: float(x) for name, x in settings.items()}
        inputs = {str(x): functools.partial(guard.file_digest, x) for x in paths}
        return guard.claim(out, command, terms, inputs=inputs)


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise TsrError(f"The threshold must be above 0 and at most 1, not {threshold}.")
