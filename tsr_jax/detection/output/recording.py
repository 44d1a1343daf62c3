"""The folder that `detect --out` leaves: annotated copies, COCO JSON and a table of signs."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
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
from tsr_jax.detection.inference.results import Detection
from tsr_jax.inference.open_set import UNKNOWN
from tsr_jax.outputs.guard import Output
from tsr_jax.report.boxes import KNOWN_COLOUR, OTHER_COLOUR, Tag, draw_boxes

_SIGN_COLUMNS = "path track label confidence first_frame last_frame first_s last_s".split()


class Recording:
    """Each input is finished with its copy. The JSON and the table cover those that are."""

    def __init__(self, output: Output, classes: Sequence[str]) -> None:
        self._output, self._classes = output, classes
        self._copies = {files.fold(result["copy"]) for _, result in output.results()}

    def is_finished(self, name: str) -> bool:
        return self._output.result(name) is not None

    def replay(self, name: str) -> Iterator[Detection | Unreadable]:
        result = self._output.result(name)
        yield from _detections(name, result)
        if result["damage"]:
            yield Unreadable(name, result["damage"])

    def add_photo(self, name: str, pixels: Pixels, detections: Sequence[Detection]) -> None:
        copy = self._free_name(name, ".jpg")
        with storage.replacing(self._output.staging / copy) as scratch:
            Image.fromarray(_annotated(pixels, detections)).save(scratch, "JPEG", quality=90)
        self._finish(name, copy, pixels.shape[1::-1], detections)

    def add_video(self, film: video.Video, detections: Sequence[Detection], damage: str) -> None:
        """Reads the video again, since a frame's names are not known when it first goes by."""
        copy, by_frame = self._free_name(str(film.path), ".mp4"), collections.defaultdict(list)
        for each in detections:
            by_frame[each.frame].append(each)
        with video.writing(self._output.staging / copy, film.rate) as add:
            for frame in tqdm(film, "Drawing", unit=" frames", disable=None, leave=False):
                add(frame._replace(pixels=_annotated(frame.pixels, by_frame.pop(frame.number, []))))
        self._finish(str(film.path), copy, film.size, detections, damage)

    def publish_tables(self) -> None:
        self._output.summarise(self._write_tables, now=True)

    def _write_tables(self) -> None:
        document = coco.Document([*self._classes, UNKNOWN], **{coco.MODEL_LABELLED: True})
        signs: dict[object, list[Detection]] = {}  # Each track's first and last detections.
        for name, result in self._output.results():
            is_video, frame = result["copy"].endswith(".mp4"), None
            if not is_video:
                document.add_image(name, *result["size"])
            for each in _detections(name, result):
                if is_video and each.frame != frame:
                    document.add_image(name, *result["size"], frame=(frame := each.frame))
                track = {"track_id": each.track} if is_video else {}
                document.add_box(
                    each.label, each.box_xyxy, score=round(each.confidence, 4), **track
                )
                if is_video:
                    signs.setdefault((name, each.track), [each, each])[1] = each
        document.write(self._output.staging / "detections.json")
        rows = [
            (x.path, x.track, x.label, x.confidence, x.frame, last.frame, x.time_s, last.time_s)
            for x, last in signs.values()
        ]
        if rows:
            tables.write_table(self._output.staging / "signs.csv", [_SIGN_COLUMNS, *rows])

    def _finish(
        self, name: str, copy: str, size: object, found: Sequence[Detection], damage: str = ""
    ) -> None:
        rows = [dataclasses.astuple(x)[1:] for x in found]
        self._output.finish(name, {"copy": copy, "size": size, "rows": rows, "damage": damage})
        self._output.summarise(self._write_tables)

    def _free_name(self, name: str, suffix: str) -> str:
        """Files of one name in different folders each get a copy."""
        stem = Path(name).stem.lstrip(".")
        choices = itertools.chain(
            [stem], (f"{stem}_{n}" for n in itertools.count(len(self._copies)))
        )
        free = next(x + suffix for x in choices if files.fold(x + suffix) not in self._copies)
        self._copies.add(files.fold(free))
        return free


def _detections(name: str, result: dict[str, Any]) -> Iterator[Detection]:
    for frame, label, confidence, box, track, time_s in result["rows"]:
        yield Detection(name, frame, label, confidence, tuple(box), track, time_s)


def _annotated(pixels: Pixels, detections: Sequence[Detection]) -> Pixels:
    tags = [
        Tag(
            x.box_xyxy,
            f"{x.label} {x.confidence:.0%}",
            OTHER_COLOUR if x.label == UNKNOWN else KNOWN_COLOUR,
        )
        for x in detections
    ]
    return draw_boxes(pixels, tags) if tags else pixels
