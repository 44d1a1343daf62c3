"""Turns footage into crops grouped by track. The names that a model gives them are no labels."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from tsr_jax import storage
from tsr_jax.data.media import images, video
from tsr_jax.data.media.folders import media_at
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.data.tabular import tables
from tsr_jax.detection.inference import footage, tracking
from tsr_jax.detection.inference.naming import name_of
from tsr_jax.errors import TsrError
from tsr_jax.outputs.guard import Output

TABLE = "crops.csv"
# A reader takes `label` for the truth, so that column is left for a person to fill.
_COLUMNS = ("path", "track", "label", "proposed", "confidence", "video", "frame", "time_s")


class Harvest(NamedTuple):
    """The name proposed for each track, the count of crops, and the files not read in full."""

    proposed: list[str]
    crops: int
    unreadable: list[Unreadable]


class _Sign(NamedTuple):
    """A track, or one sign in a photo. Each crop comes with its frame and time."""

    proposed: str
    confidence: float
    crops: Sequence[tuple[images.Pixels, int, float | None]]


class _CropFolder:
    """Numbers the tracks on from those of the inputs that are finished."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self._tracks = itertools.count(1 + max((row[1] for row in self.rows()), default=0))

    def rows(self) -> list[list]:
        return [row for _, result in self.output.results() for row in result["rows"]]

    def stage(self, source: str, signs: Iterable[_Sign]) -> Iterator[tuple[tables.Cell, ...]]:
        """Writes the crops, and yields their rows."""
        for (proposed, confidence, crops), track in zip(signs, self._tracks, strict=False):
            for place, (pixels, *when) in enumerate(crops):
                name = f"{track:05d}_{place:05d}.png"
                with storage.replacing(self.output.staging / name) as scratch:
                    Image.fromarray(pixels).save(scratch, "PNG")
                yield name, track, "", proposed, confidence, source, *when

    def finish(self, source: str, rows: list[tuple[tables.Cell, ...]], damage: str = "") -> None:
        self.output.finish(source, {"rows": rows, "damage": damage})
        self.output.summarise(self.write_table)

    def write_table(self) -> None:
        if rows := self.rows():
            tables.write_table(self.output.staging / TABLE, [_COLUMNS, *rows])


def harvest(
    detector: footage.Looker,
    given: Iterable[storage.Location],
    out: Path,
    *,
    threshold: float,
    per_track: int,
) -> Harvest:
    """Writes `out/TRACK_N.png` and the table. The same call resumes."""
    paths = list(dict.fromkeys(x for place in given for x in media_at(place)))
    if not paths:
        raise TsrError("Nothing was given to harvest; give videos, photos, or a folder of them.")
    if per_track < 1:
        raise TsrError(f"per_track must be at least 1, not {per_track}.")
    footage.check_threshold(threshold)
    unreadable: list[Unreadable] = []
    settings = {"threshold": threshold, "per_track": per_track}
    with footage.claim(detector, paths, out, "harvest", **settings) as output:
        folder = _CropFolder(output)
        pending = (x for x in paths if output.result(str(x)) is None)
        for is_video, group in itertools.groupby(pending, video.is_video):
            if is_video:
                failures = (_from_video(detector, x, folder, threshold, per_track) for x in group)
                unreadable += filter(None, failures)
            else:
                unreadable += _from_photos(detector, group, folder, threshold)
                output.summarise(folder.write_table, now=True)  # A long video may be next.
        folder.write_table()
        unreadable += [Unreadable(x, y["damage"]) for x, y in output.results() if y["damage"]]
        rows = folder.rows()
    return Harvest(list({row[1]: row[3] for row in rows}.values()), len(rows), unreadable)


def _from_photos(
    detector: footage.Looker, paths: Iterable[Path], folder: _CropFolder, threshold: float
) -> Iterator[Unreadable]:
    for photo in footage.in_photos(detector, ((str(x), x) for x in paths), threshold):
        if isinstance(photo, Unreadable):
            yield photo
            continue
        name, pixels, found = photo
        signs = (
            _Sign(
                x.label, x.confidence, [(tracking.cut_out(pixels, np.array(x.box_xyxy)), 0, None)]
            )
            for x in found
        )
        folder.finish(name, list(folder.stage(name, signs)))


def _from_video(
    detector: footage.Looker, path: Path, folder: _CropFolder, threshold: float, per_track: int
) -> Unreadable | None:
    """Gives the cause if no frame of it can be read."""

    def as_sign(track: tracking.Track) -> _Sign:
        count = min(per_track, len(track.crops))
        chosen = np.linspace(len(track.crops) - 1, 0, count).round()[::-1].astype(int)
        crops = [(pixels, x.frame, x.time_s) for x, pixels in map(track.crops.__getitem__, chosen)]
        return _Sign(name_of(track.probabilities, detector.classes), track.confidence, crops)

    try:
        film = video.Video(path)
    except images.UnreadableImageError as error:
        return Unreadable(str(path), str(error))
    ended = footage.follow(detector, film, tracking.Tracker(threshold, per_track))
    rows = list(folder.stage(str(path), (as_sign(x) for some in ended for x in some if x.crops)))
    if not film.size:
        return Unreadable(str(path), film.damage)
    folder.finish(str(path), rows, film.damage and f"{film.damage}; its other crops are kept")
    return None
