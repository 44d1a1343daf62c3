"""Scenes with boxes: as a label file gives them, and once they are checked."""

import collections
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from tsr_jax.data.listing import LazySplits
from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.errors import TsrError

NORMALISED = (1, 1)
# Limits for one image: its number of boxes, and the size of its label file.
MAX_BOXES, MAX_LABEL_MIB = 10_000, 16
_MAX_NAMED = 10
_EMPTY = "Boxes left out as empty or outside their image"
# The EXIF orientations that swap the axes, and whether x and y then flip.
_EXIF_FLIPS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}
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


class AnnotatedImage(NamedTuple):
    """An image with its boxes, unchecked.

    Attributes:
        size: The image width and height that the boxes assume, if the file says.
        split: The split that the label file gives it, if any.
        unused: The origins of its points and lines, which enclose no sign.
    """

    image: Path
    boxes: Sequence[LabelledBox]
    size: tuple[float, float] | None = None
    split: str | None = None
    unused: Sequence[str] = ()


class Annotations(NamedTuple):
    """One split, and the classes that its files declare, whether or not it has boxes of them."""

    images: Sequence[AnnotatedImage]
    classes: Sequence[str] = ()


Splits = Mapping[str, Callable[[], Annotations]]


class Scene(NamedTuple):
    """An image with checked boxes, in pixels after EXIF rotation. Pixel corners are integers."""

    name: str
    boxes_xyxy: Float[np.ndarray, "n 4"]
    labels: Sequence[str]
    is_ignored: Bool[np.ndarray, " n"]
    size: tuple[int, int]


class Scenes(NamedTuple):
    examples: Sequence[Scene]
    classes: Sequence[str] = ()
    unreadable: Sequence[Unreadable] = ()


class SceneSet(LazySplits[Annotations]):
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


def _checked(given: AnnotatedImage, notes: Mapping[str, list[str]]) -> Scene:
    if len(given.boxes) > MAX_BOXES:
        raise TsrError(f"{given.image}: over the limit of {MAX_BOXES:,} boxes; cut it into tiles.")
    header = images.header(given.image)
    for origin in given.unused:
        notes["Points and lines left out, as they enclose no sign"].append(origin)
    limits = np.tile(header[:2], 2)
    kept: dict[tuple[object, ...], tuple[np.ndarray, LabelledBox]] = {}
    for each in given.boxes:
        box = np.array(each.box_xyxy, float)
        if not np.isfinite(box).all() or (box[2:] < box[:2]).any():
            raise TsrError(f"{each.origin}: the box's size is negative or not a number; redraw it.")
        if not each.label:
            raise TsrError(f"{each.origin}: the box has no class; name it, or delete it.")
        box = _to_image_pixels(box, given, header).clip(0, limits)
        key = (*box.round(1), each.label)
        if (box[2:] - box[:2]).min() < 1:
            notes[_EMPTY].append(each.origin)
        elif key in kept:
            notes["Boxes left out as repeats"].append(each.origin)
        else:
            kept[key] = box, each
    boxes_xyxy = np.array([box for box, _ in kept.values()], np.float32).reshape(-1, 4)
    boxes = [each for _, each in kept.values()]
    is_ignored = np.array([each.is_ignored for each in boxes], bool)
    return Scene(str(given.image), boxes_xyxy, [x.label for x in boxes], is_ignored, header[:2])


def _to_image_pixels(box: np.ndarray, given: AnnotatedImage, header: images.Header) -> np.ndarray:
    """Scales a box to the image. Applies the EXIF rotation if the labels were made without it."""
    if given.size is None:
        return box
    unit_box, aspect = box.reshape(2, 2) / given.size, given.size[0] / given.size[1]

    def fits(width: int, height: int) -> bool:
        return abs(aspect * height - width) <= max(2, 0.01 * width)

    if given.size != NORMALISED and not fits(header.width, header.height):
        if header.orientation not in _EXIF_FLIPS or not fits(header.height, header.width):
            raise TsrError(
                f"{given.boxes[0].origin}: the labels are for {given.size[0]:g}x{given.size[1]:g} "
                f"pixels, but {given.image} has {header.width}x{header.height}; export the images "
                "and their labels together."
            )
        swapped = unit_box[:, ::-1]
        unit_box = np.sort(np.where(_EXIF_FLIPS[header.orientation], 1 - swapped, swapped), 0)
    return np.ravel(unit_box * header[:2])
