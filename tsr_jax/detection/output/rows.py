"""The last stage: turns boxes and tracks into the rows that a user gets."""

import dataclasses
import heapq
import itertools
from collections.abc import Iterator, Sequence

from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.data.media.video import Video
from tsr_jax.detection.inference.detections import class_name
from tsr_jax.detection.inference.frames import DetectedFrame
from tsr_jax.detection.inference.tracking import EndedTracks


@dataclasses.dataclass(frozen=True)
class Detection:
    """One sign in one photo or frame.

    Attributes:
        path: The file, or `image N` for the one at place N among those given.
        frame: Its number in a video, from 0. For a photo, 0.
        label: The class, or `unknown`. In a video, it is the same for all of a track.
        confidence: The chance that there is a sign, and that this is its name.
        box_xyxy: Left, top, right and bottom, in the pixels of the upright frame.
        track: In a video, the number of the physical sign.
        time_s: In a video, the frame's time.
    """

    path: str
    frame: int
    label: str
    confidence: float
    box_xyxy: tuple[float, float, float, float]
    track: int | None = None
    time_s: float | None = None


def photo_rows(photo: DetectedFrame, classes: Sequence[str], threshold: float) -> list[Detection]:
    rows = []
    for box in photo.detections[photo.detections.confidence >= threshold]:
        label, xyxy = class_name(box.probabilities, classes), tuple(box.boxes_xyxy.tolist())
        rows.append(Detection(photo.name, 0, label, float(box.confidence), xyxy))
    return rows


def video_rows(
    film: Video, tracks: EndedTracks, classes: Sequence[str]
) -> Iterator[Detection | Unreadable]:
    """In order of frame. A box waits until its track has ended, since all of that names it."""
    waiting: list[tuple[int, int, Detection]] = []
    path, numbers = str(film.path), itertools.count(1)
    for ended, first_open_frame in tracks:
        for track, number in zip(ended, numbers, strict=False):
            label, confidence = class_name(track.probabilities, classes), track.confidence
            for box in track.history:
                frame, xyxy = int(box.frame), tuple(box.boxes_xyxy.tolist())
                row = Detection(path, frame, label, confidence, xyxy, number, float(box.time_s))
                heapq.heappush(waiting, (frame, number, row))
        while waiting and waiting[0][0] < first_open_frame:
            yield heapq.heappop(waiting)[-1]
    if film.damage:
        yield Unreadable(path, f"{film.damage}; the results of its other frames are kept")
