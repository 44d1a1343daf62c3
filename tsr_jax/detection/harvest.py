"""Turns footage into crops grouped by track. The names that a model gives them are no labels."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from tsr_jax import storage
from tsr_jax.data import images, tables, video
from tsr_jax.data.decoded import Unreadable
from tsr_jax.detection import footage, tracks
from tsr_jax.detection.naming import name_of
from tsr_jax.errors import TsrError

TABLE = "crops.csv"
# A reader takes `label` for the truth, so that column is left for a person to fill.
_COLUMNS = ("path", "track", "label", "proposed", "confidence", "video", "frame", "time_s")


class Harvest(NamedTuple):
    """The name proposed for each track, the count of crops, and the videos that broke."""

    proposed: list[str]
    crops: int
    unreadable: list[Unreadable]


def harvest(
    detector: footage.Looker,
    given: Iterable[str | os.PathLike[str]],
    out: Path,
    *,
    threshold: float,
    per_track: int,
) -> Harvest:
    """Writes `out/TRACK_N.png` and the table. What is done is kept, however it ends."""
    paths = [
        x
        for place in given
        for x in footage.media_at(place)
        if video.is_video(x) or not os.path.isdir(os.path.expanduser(place))
    ]
    if not paths:
        raise TsrError("No video was given; give MP4, MOV, AVI or MKV files, or a folder of them.")
    if per_track < 1 or not 0 < threshold <= 1:
        raise TsrError("per_track must be at least 1, and the threshold above 0 and at most 1.")
    storage.check_empty(out)
    rows: list[tuple[tables.Cell, ...]] = []
    proposed: list[str] = []
    unreadable = []

    def keep(track: tracks.Track, path: Path) -> None:
        proposed.append(name_of(track.probabilities, detector.classes))
        count = min(per_track, len(track.crops))
        for place, index in enumerate(np.linspace(len(track.crops) - 1, 0, count).round()[::-1]):
            sighting, pixels = track.crops[int(index)]
            name = f"{len(proposed):05d}_{place:05d}.png"
            with storage.replacing(out / name) as scratch:
                Image.fromarray(pixels).save(scratch, "PNG")
            answer = proposed[-1], track.confidence
            rows.append((name, len(proposed), "", *answer, str(path), *sighting[:2]))

    try:
        for path in paths:
            try:
                film = video.Video(path)
            except images.UnreadableImageError as error:
                unreadable.append(Unreadable(str(path), str(error)))
                continue
            for ended in footage.follow(detector, film, tracks.Tracker(threshold, per_track)):
                for track in (x for x in ended if x.crops):
                    keep(track, path)
            if film.broke:
                unreadable.append(Unreadable(str(path), f"{film.broke}; its crops so far are kept"))
    finally:
        if rows:
            tables.write_table(out / TABLE, [_COLUMNS, *rows])
    return Harvest(proposed, len(rows), unreadable)
