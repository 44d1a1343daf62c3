"""The folder that `detect --out` leaves: annotated copies, COCO JSON and a table of signs."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from PIL import Image
from tqdm import tqdm

from tsr_jax import storage
from tsr_jax.data import files
from tsr_jax.data.boxes import coco
from tsr_jax.data.media import video
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.data.media.images import Pixels
from tsr_jax.data.tabular import tables
from tsr_jax.detection.inference.frames import DetectedFrame, Input
from tsr_jax.detection.inference.tracking import EndedTracks
from tsr_jax.detection.output.folder import ResumableFolder
from tsr_jax.detection.output.rows import Detection, video_rows
from tsr_jax.inference.open_set import UNKNOWN
from tsr_jax.outputs.guard import Output
from tsr_jax.report.boxes import KNOWN_COLOUR, OTHER_COLOUR, CaptionedBox, draw_boxes

_SIGN_COLUMNS = "path track label confidence first_frame last_frame first_s last_s".split()


class Recording(ResumableFolder):
    """An input is finished once its annotated copy is written."""

    def __init__(self, output: Output, classes: Sequence[str]) -> None:
        super().__init__(output)
        self._classes = classes
        self._copies = {files.fold(result["copy"]) for _, result in output.results()}

    def replay(self, finished: Iterable[Input]) -> Iterator[Detection | Unreadable]:
        for each in finished:
            result = self._output.result(each.name)
            yield from _from_json(each.name, result["rows"])
            if result["damage"]:
                yield Unreadable(each.name, result["damage"])

    def add_photo(self, photo: DetectedFrame, rows: Sequence[Detection]) -> None:
        copy, size = self._free_name(photo.name, ".jpg"), photo.pixels.shape[1::-1]
        with storage.atomic_write(self._output.staging / copy) as scratch:
            Image.fromarray(_annotated(photo.pixels, rows)).save(scratch, "JPEG", quality=90)
        self._finish(photo.name, copy=copy, size=size, rows=_to_json(rows), damage="")

    def add_video(
        self, film: video.Video, tracks: EndedTracks, classes: Sequence[str]
    ) -> Iterator[Detection | Unreadable]:
        """Reads the video again to draw, since a frame's names are not known when it goes by."""
        name, by_frame, damage = str(film.path), collections.defaultdict(list), ""
        for row in video_rows(film, tracks, classes):
            if isinstance(row, Unreadable):
                damage = row.cause
            else:
                by_frame[row.frame].append(row)
                yield row
        if film.size:
            copy = self._free_name(name, ".mp4")
            with video.writing(self._output.staging / copy, film.rate) as add:
                for x in tqdm(film, "Drawing", unit=" frames", disable=None, leave=False):
                    add(x._replace(pixels=_annotated(x.pixels, by_frame.get(x.number, []))))
            rows = itertools.chain(*by_frame.values())
            self._finish(name, copy=copy, size=film.size, rows=_to_json(rows), damage=damage)
        if damage:
            yield Unreadable(name, damage)

    def _write_tables(self) -> None:
        document = coco.Document([*self._classes, UNKNOWN], **{coco.MODEL_LABELLED: True})
        signs: dict[object, list[Detection]] = {}  # Each track's first and last detections.
        for name, result in self._output.results():
            is_video, frame = result["copy"].endswith(".mp4"), None
            if not is_video:
                document.add_image(name, *result["size"])
            for each in _from_json(name, result["rows"]):
                if is_video and each.frame != frame:
                    document.add_image(name, *result["size"], frame=(frame := each.frame))
                score = round(each.confidence, 4)
                track = {"track_id": each.track} if is_video else {}
                document.add_box(each.label, each.box_xyxy, score=score, **track)
                if is_video:
                    signs.setdefault((name, each.track), [each, each])[1] = each
        document.write(self._output.staging / "detections.json")
        rows = [
            (x.path, x.track, x.label, x.confidence, x.frame, last.frame, x.time_s, last.time_s)
            for x, last in signs.values()
        ]
        if rows:
            tables.write_table(self._output.staging / "signs.csv", [_SIGN_COLUMNS, *rows])

    def _free_name(self, name: str, suffix: str) -> str:
        """Files of one name in different folders each get a copy."""
        stem = Path(name).stem.lstrip(".")
        numbered = (f"{stem}_{n}{suffix}" for n in itertools.count(len(self._copies)))
        choices = itertools.chain([stem + suffix], numbered)
        free = next(x for x in choices if files.fold(x) not in self._copies)
        self._copies.add(files.fold(free))
        return free


def _to_json(rows: Iterable[Detection]) -> list[tuple[object, ...]]:
    return [dataclasses.astuple(x)[1:] for x in rows]


def _from_json(name: str, rows: Iterable[Sequence[Any]]) -> Iterator[Detection]:
    for frame, label, confidence, box, track, time_s in rows:
        yield Detection(name, frame, label, confidence, tuple(box), track, time_s)


def _annotated(pixels: Pixels, detections: Sequence[Detection]) -> Pixels:
    tags = []
    for sign in detections:
        colour = OTHER_COLOUR if sign.label == UNKNOWN else KNOWN_COLOUR
        tags.append(CaptionedBox(sign.box_xyxy, f"{sign.label} {sign.confidence:.0%}", colour))
    return draw_boxes(pixels, tags) if tags else pixels
