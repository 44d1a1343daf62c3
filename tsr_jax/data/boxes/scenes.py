"""Scenes with boxes: as a label file gives them, and once they are checked."""

import collections
import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from tsr_jax.data.listing import resolve_split
from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.errors import TsrError

SHARES = (1, 1)
# For one image: its boxes, and its own label file.
MAX_BOXES, MAX_LABEL_MIB = 10_000, 16
_MAX_NAMED = 10
_EMPTY = "Boxes left out as empty or outside their image"
# For each EXIF orientation, whether a stored image's axes swap, and then whether x and y flip.
_TURNS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}
_log = logging.getLogger(__name__)


class LabelledBox(NamedTuple):
    """A box as its file gives it.

    Attributes:
        origin: The file and the place in it, for a message.
        is_ignored: It is a crowd, or marked as difficult: neither a sign to find nor background.
    """

    label: str
    box_xyxy: Sequence[float]
    origin: str
    is_ignored: bool = False


class Annotated(NamedTuple):
    """An image with its marks.

    Attributes:
        size: The width and height that the marks assume, if the file says.
        split: The one that its labels put it in, if they do.
        unused: The origins of its points and lines, which enclose no sign.
    """

    image: Path
    marks: Sequence[LabelledBox]
    size: tuple[float, float] | None = None
    split: str | None = None
    unused: Sequence[str] = ()


class Annotations(NamedTuple):
    """One split, and the classes that its files declare, whether or not it has boxes of them."""

    images: Sequence[Annotated]
    classes: Sequence[str] = ()


Splits = Mapping[str, Callable[[], Annotations]]


class Scene(NamedTuple):
    """An image with boxes in its own upright pixels. A pixel's corner is a whole number."""

    name: str
    boxes_xyxy: Float[np.ndarray, "n 4"]
    labels: Sequence[str]
    is_ignored: Bool[np.ndarray, " n"]
    size: tuple[int, int]


class Scenes(NamedTuple):
    examples: Sequence[Scene]
    classes: Sequence[str] = ()
    unreadable: Sequence[Unreadable] = ()


@dataclasses.dataclass(frozen=True)
class SceneSet:
    """Splits are read on demand, so that training never opens the test split."""

    name: str
    splits: Splits

    def resolve(self, split: str) -> str:
        return resolve_split(split, self.splits, self.name)

    def read(self, split: str) -> Scenes:
        """Checks every label, and logs what it left out or repaired."""
        annotations = self.splits[self.resolve(split)]()
        scenes, unreadable = [], []
        notes: dict[str, list[str]] = collections.defaultdict(list)
        for each in annotations.images:
            try:
                scenes.append(_checked(each, notes))
            except images.UnreadableImageError as error:
                unreadable.append(Unreadable(str(each.image), str(error)))
        if unreadable and not scenes:
            name, cause = unreadable[0]
            raise TsrError(f"None of the {len(unreadable)} images can be read. {name}: {cause}.")
        if _EMPTY in notes and not any(x.labels for x in scenes):
            raise TsrError(
                f"{notes[_EMPTY][0]}: this box, like all the others, is under a pixel wide or "
                "outside its image; give the boxes in the image's pixels."
            )
        for name, cause in unreadable[:_MAX_NAMED]:
            _log.warning("%s: %s", name, cause)
        if unreadable:
            _log.warning("Left out as unreadable: %d images.", len(unreadable))
        for note, origins in notes.items():
            _log.warning("%s: %d, such as %s.", note, len(origins), origins[0])
        return Scenes(scenes, annotations.classes, unreadable)


def _checked(given: Annotated, notes: Mapping[str, list[str]]) -> Scene:
    if len(given.marks) > MAX_BOXES:
        raise TsrError(f"{given.image}: over the limit of {MAX_BOXES:,} boxes; cut it into tiles.")
    header = images.header(given.image)
    for origin in given.unused:
        notes["Points and lines left out, as they enclose no sign"].append(origin)
    limits = np.tile(header[:2], 2)
    kept: dict[tuple[object, ...], tuple[np.ndarray, LabelledBox]] = {}
    for mark in given.marks:
        box = np.array(mark.box_xyxy, float)
        if not np.isfinite(box).all() or (box[2:] < box[:2]).any():
            raise TsrError(f"{mark.origin}: the box's size is negative or not a number; redraw it.")
        if not mark.label:
            raise TsrError(f"{mark.origin}: the box has no class; name it, or delete it.")
        box = _upright(box, given, header).clip(0, limits)
        key = (*box.round(1), mark.label)
        if (box[2:] - box[:2]).min() < 1:
            notes[_EMPTY].append(mark.origin)
        elif key in kept:
            notes["Boxes left out as repeats"].append(mark.origin)
        else:
            kept[key] = box, mark
    boxes = np.array([box for box, _ in kept.values()], np.float32).reshape(-1, 4)
    marks = [mark for _, mark in kept.values()]
    is_ignored = np.array([mark.is_ignored for mark in marks], bool)
    return Scene(str(given.image), boxes, [x.label for x in marks], is_ignored, header[:2])


def _upright(box: np.ndarray, given: Annotated, header: images.Header) -> np.ndarray:
    """A box is in the stored pixels if its size fits those, and not the upright ones."""
    if given.size is None:
        return box
    shares, aspect = box.reshape(2, 2) / given.size, given.size[0] / given.size[1]

    def fits(width: int, height: int) -> bool:
        return abs(aspect * height - width) <= max(2, 0.01 * width)

    if given.size != SHARES and not fits(header.width, header.height):
        if header.orientation not in _TURNS or not fits(header.height, header.width):
            raise TsrError(
                f"{given.marks[0].origin}: the labels are for {given.size[0]:g}x{given.size[1]:g} "
                f"pixels, but {given.image} has {header.width}x{header.height}; export the images "
                "and their labels together."
            )
        turned = shares[:, ::-1]
        shares = np.sort(np.where(_TURNS[header.orientation], 1 - turned, turned), 0)
    return np.ravel(shares * header[:2])
