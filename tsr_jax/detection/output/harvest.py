"""The folder that `harvest` leaves: crops by track, with names that are proposals, not labels."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from tsr_jax import storage
from tsr_jax.data.media import images, video
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.data.tabular import tables
from tsr_jax.detection.inference.detections import class_name
from tsr_jax.detection.inference.frames import DetectedFrame
from tsr_jax.detection.inference.tracking import EndedTracks, training_crop
from tsr_jax.detection.output.folder import ResumableFolder
from tsr_jax.detection.output.rows import Detection
from tsr_jax.outputs.guard import Output

# One sign's crops, each with its frame and time.
_Crops = Iterable[tuple[images.Pixels, int, float | None]]


class Harvest(NamedTuple):
    """The name proposed for each track, the count of crops, and the files not read in full."""

    proposed: list[str]
    crops: int
    unreadable: list[Unreadable]


class _CropRow(NamedTuple):
    path: str
    track: int
    label: str  # A reader takes this for the truth, so it is left for a person to fill.
    proposed: str
    confidence: float
    video: str
    frame: int
    time_s: float | None


class CropFolder(ResumableFolder):
    """Holds `TRACK_N.png` and `crops.csv`. Track numbers go on from those of finished inputs."""

    def __init__(self, output: Output, per_track: int) -> None:
        super().__init__(output)
        self.per_track = per_track
        self._tracks = itertools.count(1 + max((x.track for x in self._rows()), default=0))

    def add_photo(self, photo: DetectedFrame, signs: Iterable[Detection]) -> None:
        rows: list[_CropRow] = []
        for sign in signs:
            crop = training_crop(photo.pixels, np.array(sign.box_xyxy))
            rows += self._stage(photo.name, sign.label, sign.confidence, [(crop, 0, None)])
        self._finish(photo.name, rows=rows, damage="")

    def add_video(
        self, film: video.Video, tracks: EndedTracks, classes: Sequence[str]
    ) -> list[Unreadable]:
        """Gives the cause if no frame can be read. Lesser damage is stored for the summary."""
        rows: list[_CropRow] = []
        for track in (x for ended, _ in tracks for x in ended if x.crops):
            count = min(self.per_track, len(track.crops))
            places = np.linspace(len(track.crops) - 1, 0, count).round()[::-1].astype(int)
            chosen = (track.crops[place] for place in places)
            crops = [(crop, int(box.frame), float(box.time_s)) for box, crop in chosen]
            proposed = class_name(track.probabilities, classes)
            rows += self._stage(str(film.path), proposed, track.confidence, crops)
        if not film.size:
            return [Unreadable(str(film.path), film.damage)]
        damage = film.damage and f"{film.damage}; its other crops are kept"
        self._finish(str(film.path), rows=rows, damage=damage)
        return []

    def summary(self, unreadable: list[Unreadable]) -> Harvest:
        damaged = [Unreadable(x, y["damage"]) for x, y in self._output.results() if y["damage"]]
        rows = self._rows()
        proposed = {row.track: row.proposed for row in rows}
        return Harvest(list(proposed.values()), len(rows), unreadable + damaged)

    def _rows(self) -> list[_CropRow]:
        return [_CropRow(*row) for _, result in self._output.results() for row in result["rows"]]

    def _stage(
        self, source: str, proposed: str, confidence: float, crops: _Crops
    ) -> Iterator[_CropRow]:
        """Writes the crops as the next track."""
        track = next(self._tracks)
        for place, (pixels, frame, time_s) in enumerate(crops):
            name = f"{track:05d}_{place:05d}.png"
            with storage.atomic_write(self._output.staging / name) as scratch:
                Image.fromarray(pixels).save(scratch, "PNG")
            yield _CropRow(name, track, "", proposed, confidence, source, frame, time_s)

    def _write_tables(self) -> None:
        if rows := self._rows():
            tables.write_table(self._output.staging / "crops.csv", [_CropRow._fields, *rows])
