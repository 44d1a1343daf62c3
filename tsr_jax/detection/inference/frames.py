"""The first stage: turns photos, folders and videos into frames."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from tsr_jax.data.media import images, video
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.detection.inference.detections import Detections


class Input(NamedTuple):
    """A file or an image, not yet decoded. A video's frame also has its number and time."""

    name: str
    source: images.ImageSource
    number: int = 0
    time_s: float = 0.0


class DetectedFrame(NamedTuple):
    name: str
    number: int
    time_s: float
    pixels: images.Pixels
    detections: Detections


def videos_and_photos(
    inputs: Iterable[Input],
) -> Iterator[video.Video | Iterator[Input] | Unreadable]:
    """Opens each video. Consecutive photos come as one iterator, so that they share batches."""
    runs = itertools.groupby(
        inputs, lambda x: isinstance(x.source, Path) and video.is_video(x.source)
    )
    for is_video, run in runs:
        yield from map(_open_video, run) if is_video else [run]


def video_frames(film: video.Video) -> Iterator[Input]:
    total = round(film.duration_s * film.rate) or None
    for frame in tqdm(film, film.path.name, total, unit=" frames", disable=None, leave=False):
        yield Input(f"{film.path}, frame {frame.number}", frame.pixels, frame.number, frame.time_s)


def _open_video(file: Input) -> video.Video | Unreadable:
    try:
        return video.Video(Path(file.name))
    except images.UnreadableImageError as error:
        return Unreadable(file.name, str(error))
