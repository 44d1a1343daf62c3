"""Takes a detector through photos, folders and videos."""

import contextlib
import functools
import heapq
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

from tsr_jax.data.media import images, video
from tsr_jax.data.media.folders import media_at
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.detection.inference import tracking
from tsr_jax.detection.inference.naming import Seen, name_of
from tsr_jax.detection.inference.results import Detection
from tsr_jax.detection.output.recording import Recording
from tsr_jax.errors import TsrError
from tsr_jax.outputs import guard
from tsr_jax.signs.classifier import Images, each_image
from tsr_jax.storage import Location

Named = tuple[str, images.ImageSource]


class Looker(Protocol):
    classes: tuple[str, ...]

    def terms(self) -> Mapping[str, object]:
        """What its answers depend on, by flag."""

    def look(
        self, frames: Iterable[tuple[Any, images.ImageSource]], least: float
    ) -> Iterator[Seen]:
        """Yields each tagged frame with its candidates."""


def stream(
    detector: Looker, given: Images, threshold: float, out: Location | None
) -> Iterator[Detection | Unreadable]:
    """Checks its arguments at once, and then yields the results in order of file and frame."""
    check_threshold(threshold)
    sources: Iterable[images.ImageSource] = each_image(given, media_at)
    if isinstance(given, str | os.PathLike | Sequence):
        sources = list(sources)
    paths = [x for x in sources if isinstance(x, Path)] if isinstance(sources, list) else []
    named = ((str(x) if isinstance(x, Path) else f"image {n}", x) for n, x in enumerate(sources))

    def results() -> Iterator[Any]:
        with contextlib.ExitStack() as stack:
            recording = None
            if out is not None:
                claimed = claim(detector, paths, out, "detect", threshold=threshold)
                recording = Recording(stack.enter_context(claimed), detector.classes)
            yield None
            yield from _in_all(detector, named, threshold, recording)
            if recording:
                recording.publish_tables()

    started = results()
    next(started)  # So `out` is refused now, and released if the results are dropped.
    return started


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise TsrError(f"The threshold must be above 0 and at most 1, not {threshold}.")


def claim(
    detector: Looker, paths: Iterable[Path], out: Location, command: str, **settings: float
) -> contextlib.AbstractContextManager[guard.Output]:
    inputs = {str(x): functools.partial(guard.file_digest, x) for x in paths}
    terms = {**detector.terms(), **{name: float(x) for name, x in settings.items()}}
    return guard.claim(out, command, terms, inputs=inputs)


def follow(
    detector: Looker, film: video.Video, tracker: tracking.Tracker
) -> Iterator[list[tracking.Track]]:
    """Yields, for each frame and once more at the end, the confident tracks that have ended."""
    threshold = tracker.threshold
    frames = (((x.number, x.time_s), x.pixels) for x in film)
    total = round(film.duration_s * film.rate) or None
    seen = detector.look(frames, min(threshold, tracking.MIN_TO_LINK))
    for each in tqdm(seen, film.path.name, total, unit=" frames", disable=None, leave=False):
        number, time_s = each.tag
        if each.cause:
            raise TsrError(f"{film.path}, frame {number}: {each.cause}.")
        ended = tracker.update(number, time_s, each.pixels, each.candidates)
        yield [track for track in ended if track.confidence >= threshold]
    yield [track for track in tracker.finish() if track.confidence >= threshold]


def in_photos(
    detector: Looker, photos: Iterable[Named], threshold: float
) -> Iterator[tuple[str, images.Pixels, list[Detection]] | Unreadable]:
    for name, pixels, found, cause in detector.look(photos, threshold):
        if cause:
            yield Unreadable(name, cause)
            continue
        found = found.select(found.confidence >= threshold)
        detections = [
            Detection(
                name, 0, name_of(row, detector.classes), float(confidence), tuple(box.tolist())
            )
            for box, confidence, row in zip(
                found.boxes_xyxy, found.confidence, found.probabilities, strict=True
            )
        ]
        yield name, pixels, detections


def _in_all(
    detector: Looker, sources: Iterable[Named], threshold: float, recording: Recording | None
) -> Iterator[Detection | Unreadable]:
    """Photos that follow each other are taken together, so that they share batches."""

    def kind(entry: Named) -> str:
        name, source = entry
        if recording and recording.is_finished(name):
            return "finished"
        return "video" if isinstance(source, Path) and video.is_video(source) else "photo"

    for each_kind, group in itertools.groupby(sources, kind):
        if recording and each_kind == "finished":
            yield from (x for name, _ in group for x in recording.replay(name))
        elif each_kind == "video":
            for name, _ in group:
                yield from _in_video(detector, Path(name), threshold, recording)
        else:
            for photo in in_photos(detector, group, threshold):
                if recording and not isinstance(photo, Unreadable):
                    recording.add_photo(*photo)
                yield from [photo] if isinstance(photo, Unreadable) else photo[2]
            if recording:  # A long video may be next.
                recording.publish_tables()


def _in_video(
    detector: Looker, path: Path, threshold: float, recording: Recording | None
) -> Iterator[Detection | Unreadable]:
    """A box waits until its track has ended, since all of its frames give it its name."""
    try:
        film = video.Video(path)
    except images.UnreadableImageError as error:
        yield Unreadable(str(path), str(error))
        return
    tracker, numbers = tracking.Tracker(threshold), itertools.count(1)
    waiting: list[tuple[int, int, Detection]] = []
    recorded = []
    for ended in follow(detector, film, tracker):
        for track, number in zip(ended, numbers, strict=False):
            answer = name_of(track.probabilities, detector.classes), track.confidence
            for frame, time_s, box, _ in track.sightings:
                corners = tuple(box.tolist())
                detection = Detection(str(path), frame, *answer, corners, number, time_s)
                heapq.heappush(waiting, (frame, number, detection))
        while waiting and waiting[0][0] < tracker.first_open_frame:
            detection = heapq.heappop(waiting)[-1]
            if recording:
                recorded.append(detection)
            yield detection
    damage = film.damage and f"{film.damage}; the results of its other frames are kept"
    if recording and film.size:
        recording.add_video(film, recorded, damage)
    if damage:
        yield Unreadable(str(path), damage)
