"""Takes a detector through photos, folders and videos."""

import contextlib
import heapq
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

from tsr_jax.data import files, images, video
from tsr_jax.data.decoded import Unreadable
from tsr_jax.detection import tracks
from tsr_jax.detection.naming import Seen, name_of
from tsr_jax.detection.recording import Recording
from tsr_jax.detection.results import Detection
from tsr_jax.errors import TsrError
from tsr_jax.signs.classifier import Images, each_image


class Looker(Protocol):
    classes: tuple[str, ...]

    def look(
        self, frames: Iterable[tuple[Any, images.ImageSource]], least: float
    ) -> Iterator[Seen]:
        """Yields each tagged frame with its candidates."""


def media_at(given: str | os.PathLike[str]) -> Iterator[Path]:
    """The file itself, or the photos and videos under a folder, which must have some."""
    path = Path(os.path.expanduser(given))
    if not os.path.isdir(path):
        return iter([path])
    found = list(files.find_files(path, lambda x: files.is_image(x) or video.is_video(x)))
    if not found:
        raise TsrError(f"{path} holds no photos or videos; give JPEG, PNG or MP4 files.")
    return iter(found)


def stream(
    detector: Looker, given: Images, threshold: float, out: str | os.PathLike[str] | None
) -> Iterator[Detection | Unreadable]:
    """Checks its arguments at once, and then yields the results in order of file and frame."""
    if not 0 < threshold <= 1:
        raise TsrError(f"The threshold must be above 0 and at most 1, not {threshold}.")
    sources: Iterable[images.ImageSource] = each_image(given, media_at)
    if isinstance(given, str | os.PathLike | Sequence):
        sources = list(sources)  # Before anything is written into one of those folders.
    recording = None if out is None else Recording(Path(out).expanduser(), detector.classes)

    def results() -> Iterator[Detection | Unreadable]:
        with recording or contextlib.nullcontext():
            for is_video, group in itertools.groupby(enumerate(sources), _is_video):
                if is_video:
                    for _, path in group:
                        yield from _in_video(detector, Path(str(path)), threshold, recording)
                else:
                    yield from _in_photos(detector, group, threshold, recording)

    return results()


def follow(
    detector: Looker, film: video.Video, tracker: tracks.Tracker
) -> Iterator[list[tracks.Track]]:
    """Yields, for each frame and once more at the end, the confident tracks that have ended."""
    threshold = tracker.threshold
    frames = (((number, x.time_s), x.pixels) for number, x in enumerate(film))
    total = round(film.duration_s * film.rate) or None
    seen = detector.look(frames, min(threshold, tracks.LEAST_TO_LINK))
    for each in tqdm(seen, film.path.name, total, unit=" frames", disable=None, leave=False):
        number, time_s = each.tag
        ended = tracker.update(number, time_s, each.pixels, each.candidates)
        yield [track for track in ended if track.confidence >= threshold]
    yield [track for track in tracker.finish() if track.confidence >= threshold]


def _is_video(entry: tuple[int, images.ImageSource]) -> bool:
    return isinstance(entry[1], Path) and video.is_video(entry[1])


def _in_photos(
    detector: Looker,
    sources: Iterable[tuple[int, images.ImageSource]],
    threshold: float,
    recording: Recording | None,
) -> Iterator[Detection | Unreadable]:
    named = ((str(x) if isinstance(x, Path) else f"image {index}", x) for index, x in sources)
    for name, pixels, found, cause in detector.look(named, threshold):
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
        if recording:
            recording.add_photo(name, pixels, detections)
        yield from detections


def _in_video(
    detector: Looker, path: Path, threshold: float, recording: Recording | None
) -> Iterator[Detection | Unreadable]:
    """A box waits until its track has ended, since all of its frames give it its name."""
    try:
        film = video.Video(path)
    except images.UnreadableImageError as error:
        yield Unreadable(str(path), str(error))
        return
    tracker, numbers = tracks.Tracker(threshold), itertools.count(1)
    waiting: list[tuple[int, int, Detection]] = []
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
                recording.add_sighting(film, detection)
            yield detection
    broke = film.broke
    if recording and film.size:
        recording.draw_video(film)
    if broke:
        yield Unreadable(str(path), f"{broke}; the results up to there are kept")
