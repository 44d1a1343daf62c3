"""The folder that `detect --out` leaves: annotated copies, COCO JSON and a table of signs."""

import collections
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from PIL import Image
from tqdm import tqdm

from tsr_jax import storage
from tsr_jax.data import files, tables, video
from tsr_jax.data.boxes import coco
from tsr_jax.data.images import Pixels
from tsr_jax.detection.results import Detection
from tsr_jax.report.boxes import KNOWN_COLOUR, OTHER_COLOUR, Tag, draw_boxes
from tsr_jax.signs.unknown import UNKNOWN

_SIGN_COLUMNS = "path track label confidence first_frame last_frame first_s last_s".split()


class Recording:
    """The JSON and the table are written when the block ends, however it ends."""

    def __init__(self, folder: Path, classes: Sequence[str]) -> None:
        storage.check_empty(folder)
        self._folder, self._names = folder, set[str]()
        self._document = coco.Document([*classes, UNKNOWN], **{coco.MODEL_LABELLED: True})
        # Each track's first and last detections, and those of the current video.
        self._signs: dict[object, list[Detection]] = {}
        self._by_frame: dict[int, list[Detection]] = collections.defaultdict(list)

    def __enter__(self) -> Self:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._document.write(self._folder / "detections.json")
        rows = [
            (x.path, x.track, x.label, x.confidence, x.frame, last.frame, x.time_s, last.time_s)
            for x, last in self._signs.values()
        ]
        if rows:
            tables.write_table(self._folder / "signs.csv", [_SIGN_COLUMNS, *rows])

    def add_photo(self, name: str, pixels: Pixels, detections: Sequence[Detection]) -> None:
        self._document.add_image(name, pixels.shape[1], pixels.shape[0])
        for each in detections:
            self._note(each)
        with storage.replacing(self._free_path(name, ".jpg")) as scratch:
            Image.fromarray(_annotated(pixels, detections)).save(scratch, "JPEG", quality=90)

    def add_sighting(self, film: video.Video, each: Detection) -> None:
        """They must come in the order of their frames."""
        if not self._by_frame[each.frame]:
            self._document.add_image(each.path, *film.size or (0, 0), frame=each.frame)
        self._by_frame[each.frame].append(each)
        self._note(each, track_id=each.track)
        self._signs.setdefault((each.path, each.track), [each, each])[1] = each

    def draw_video(self, film: video.Video) -> None:
        """Reads the video again, since a frame's names are not known when it first goes by."""
        frames = tqdm(film, "Drawing", unit=" frames", disable=None, leave=False)
        with video.writing(self._free_path(str(film.path), ".mp4"), film.rate) as add:
            for number, frame in enumerate(frames):
                add(frame._replace(pixels=_annotated(frame.pixels, self._by_frame.pop(number, []))))

    def _note(self, each: Detection, **more: object) -> None:
        self._document.add_box(each.label, each.box_xyxy, score=round(each.confidence, 4), **more)

    def _free_path(self, name: str, suffix: str) -> Path:
        """Files of one name in different folders each get a copy."""
        stem = Path(name).stem
        choices = itertools.chain(
            [stem], (f"{stem}_{n}" for n in itertools.count(len(self._names)))
        )
        free = next(x + suffix for x in choices if files.fold(x + suffix) not in self._names)
        self._names.add(files.fold(free))
        return self._folder / free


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
