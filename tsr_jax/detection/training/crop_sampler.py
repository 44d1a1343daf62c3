"""Cuts training crops out of scenes on the host, and chooses where drawings will go in them."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from tsr_jax.data.boxes.store import CachedScene
from tsr_jax.data.class_names import class_indices
from tsr_jax.data.media.images import PYRAMID_STEP
from tsr_jax.detection import boxes
from tsr_jax.detection.inference.tiles import BEYOND_THE_EDGE
from tsr_jax.detection.training.targets import EMPTY, IGNORED, SMALLEST_PX
from tsr_jax.signs.synthesis.source import Source

# How often a crop is cut around a labelled sign, around a false alarm, and from a background.
_AT_A_SIGN, _AT_AN_ALARM, _FROM_A_BACKGROUND = 0.45, 0.3, 0.1
_DECOYS, _STACKED, _GIANTS = 0.15, 0.25, 0.08
_MAX_ZOOM = 2.5


class Spots(NamedTuple):
    """Boxes, each with the index of its scene, or the complement of its background's."""

    scenes: Any = np.zeros(0, int)
    boxes_xyxy: Any = np.zeros((0, 4))


class Mined(NamedTuple):
    """What a first run found beside the labels: things that are no signs, and signs."""

    alarms: Spots = Spots()
    unlabelled: Spots = Spots()


class Crop(NamedTuple):
    """A crop with its boxes, and the drawings that are yet to be painted into it.

    Attributes:
        image: uint8 `size size 3`.
        boxes_xyxy: `boxes 4`. They may cross the edge.
        labels: `boxes`, padded with `EMPTY`.
        drawings: uint8 `slots s s 4`, with premultiplied alpha.
        places_xyxy: `slots 4`.
        drawn_labels: `slots`. A drawing labelled `EMPTY` is painted as a decoy, with no face.
    """

    image: Any
    boxes_xyxy: Any
    labels: Any
    drawings: Any = None
    places_xyxy: Any = None
    drawn_labels: Any = None


class _Window(NamedTuple):
    """The crop's corner in a scene, and the crop's pixels for one of the scene's."""

    corner_xy: np.ndarray
    zoom_xy: np.ndarray

    def of(self, boxes_xyxy: np.ndarray) -> np.ndarray:
        return np.reshape((boxes_xyxy.reshape(-1, 2, 2) - self.corner_xy) * self.zoom_xy, (-1, 4))


@dataclasses.dataclass
class CropSampler:
    """Makes a crop from a random generator. Nothing is ever mirrored."""

    scenes: Sequence[CachedScene]
    backgrounds: Sequence[CachedScene]
    classes: Sequence[str]
    mined: Mined
    source: Source | None
    size: int
    largest_px: int
    drawings_per_crop: float
    unknown_share: float

    def __post_init__(self) -> None:
        scale = max(1, self.size // 128)
        self.box_slots, self.drawing_slots = 8 * scale, 3 * scale
        self._labels = [
            np.where(x.scene.is_ignored, IGNORED, class_indices(x.scene.labels, self.classes))
            for x in self.scenes
        ]
        self._signs = [
            (index, box, label)
            for index, labels in enumerate(self._labels)
            for box, label in zip(self.scenes[index].scene.boxes_xyxy, labels, strict=True)
            if label != IGNORED
        ]
        # Rare classes come up more often, but not as often as common ones.
        labels = np.array([label + 1 for *_, label in self._signs], int)
        self._sign_odds = np.cumsum(np.bincount(labels)[labels] ** -0.5)
        if self.source:
            # Without the last drawing, which is blank.
            self._drawing_odds = np.cumsum(self.source.shares(self.unknown_share)[:-1])

    def __call__(self, rng: np.random.Generator) -> Crop:
        index, view, keep_clear = self._choose(rng)
        stored = self.scenes[index] if index >= 0 else self.backgrounds[~index]
        found, labels = np.zeros((0, 4)), np.zeros(0, int)
        if index >= 0:
            unlabelled = self.mined.unlabelled.boxes_xyxy[self.mined.unlabelled.scenes == index]
            found = view.of(np.concatenate([stored.scene.boxes_xyxy, unlabelled]))
            labels = np.concatenate([self._labels[index], np.full(len(unlabelled), IGNORED)])
        visible = np.flatnonzero(boxes.areas(found.clip(0, self.size)) > 0)
        found, labels = self._fitted(found[visible], labels[visible])
        cut = Crop(self._pixels(stored, view), found, labels)
        if not self.source:
            return cut
        taken = np.concatenate([found[labels != EMPTY], view.of(keep_clear)])
        return cut._replace(**self._drawings(self.source, taken, rng))

    def _choose(self, rng: np.random.Generator) -> tuple[int, _Window, np.ndarray]:
        """Gives a scene's index, or the complement of a background's, a view, and its subject."""
        die, nothing = rng.random(), np.zeros((0, 4))
        if self._signs and die < _AT_A_SIGN:
            index, box, _ = self._signs[_pick(self._sign_odds, rng)]
            return index, self._around(box, rng, is_sign=True), box
        alarms = self.mined.alarms
        if len(alarms.scenes) and _AT_A_SIGN <= die < _AT_A_SIGN + _AT_AN_ALARM:
            # They are sorted, the most convincing first, and those come up most.
            chosen = int(len(alarms.scenes) * rng.random() ** 2)
            box = alarms.boxes_xyxy[chosen]
            return int(alarms.scenes[chosen]), self._around(box, rng, is_sign=False), box
        if self.backgrounds and (not self.scenes or die > 1 - _FROM_A_BACKGROUND):
            index = int(rng.integers(len(self.backgrounds)))
            return ~index, self._anywhere(self.backgrounds[index], rng), nothing
        index = int(rng.integers(len(self.scenes)))
        return index, self._anywhere(self.scenes[index], rng), nothing

    def _around(self, box: np.ndarray, rng: np.random.Generator, *, is_sign: bool) -> _Window:
        """Mostly near the size that the pyramid will show, and for a sign sometimes at any."""
        side = boxes.sizes(box).max()
        level = max(0, math.ceil(math.log(side / (1.1 * self.largest_px), PYRAMID_STEP)))
        zoom = PYRAMID_STEP**-level * math.exp(rng.triangular(-0.4, 0, 0.4))
        if is_sign and rng.random() < 0.45:
            most = 5 if rng.random() < 0.2 else 1.3
            wanted = _log_uniform(SMALLEST_PX + 2, most * self.largest_px, rng)
            zoom = min(wanted / side, _MAX_ZOOM)
        zoom_xy = _stretched(zoom, rng)
        place = self.size * rng.uniform(0.12, 0.88, 2)
        return _Window(boxes.centres(box) - place / zoom_xy, zoom_xy)

    def _anywhere(self, stored: CachedScene, rng: np.random.Generator) -> _Window:
        size = np.array(stored.scene.size)
        level = min(int(rng.geometric(0.7)), len(stored.levels)) - 1
        zoom = PYRAMID_STEP**-level * math.exp(rng.triangular(-0.5, 0, 0.5))
        zoom_xy = _stretched(max(zoom, min(_MAX_ZOOM, 0.8 * self.size / size.min())), rng)
        return _Window((size - self.size / zoom_xy) * rng.uniform(-0.03, 1.03, 2), zoom_xy)

    def _pixels(self, stored: CachedScene, view: _Window) -> np.ndarray:
        level = int(
            np.clip(-math.log(view.zoom_xy.max(), PYRAMID_STEP) + 0.3, 0, len(stored.levels) - 1)
        )
        source = stored.levels[level]
        start = view.corner_xy / PYRAMID_STEP**level
        end = start + self.size / view.zoom_xy / PYRAMID_STEP**level
        (left, top), (right, bottom) = np.floor(start).astype(int), np.ceil(end).astype(int)
        part = source[max(top, 0) : max(bottom, 0)][:, max(left, 0) : max(right, 0)]
        canvas = np.full((bottom - top, right - left, 3), BEYOND_THE_EDGE, np.uint8)
        canvas[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
        area = tuple(np.concatenate([start, end]) - (left, top, left, top))
        sides = (self.size, self.size)
        return np.asarray(Image.fromarray(canvas).resize(sides, Image.Resampling.BICUBIC, area))

    def _fitted(self, found: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pads to the slots. Boxes beyond them become one ignored region, never background."""
        last = self.box_slots - 1
        padded, padded_labels = (
            np.zeros((last + 1, 4), np.float32),
            np.full(last + 1, EMPTY, np.int32),
        )
        padded[: len(found)], padded_labels[: len(found)] = found[: last + 1], labels[: last + 1]
        if len(found) > last + 1:
            padded[last] = *found[last:, :2].min(0), *found[last:, 2:].max(0)
            padded_labels[last] = IGNORED
        return padded, padded_labels

    def _drawings(
        self, source: Source, taken: np.ndarray, rng: np.random.Generator
    ) -> dict[str, Any]:
        chosen = np.full(self.drawing_slots, -1)
        places = np.tile(np.float32([0, 0, 1, 1]), (self.drawing_slots, 1))
        labels = np.full(self.drawing_slots, EMPTY, np.int32)
        for slot in range(rng.binomial(self.drawing_slots, self.drawings_per_crop / 3)):
            place = self._place(places[slot - 1] if chosen[slot - 1] >= 0 else None, rng)
            if (boxes.shared_area(place, taken) <= 0.03 * boxes.areas(taken)).all():
                chosen[slot], places[slot] = _pick(self._drawing_odds, rng), place
                labels[slot] = EMPTY if rng.random() < _DECOYS else source.labels[chosen[slot]]
                taken = np.concatenate([taken, place[None]])
        return {"drawings": source.images[chosen], "places_xyxy": places, "drawn_labels": labels}

    def _place(self, above: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        side = _log_uniform(SMALLEST_PX + 2, 1.3 * self.largest_px, rng)
        centre = self.size * rng.uniform(0.03, 0.97, 2)
        if above is None and rng.random() < _GIANTS:
            side = _log_uniform(1.8, 6, rng) * self.largest_px
        # Drawings are stored as squares. Boards are not, and nor is a sign seen from the side.
        aspect = math.exp(rng.uniform(-0.5, 0.45) if rng.random() < 0.2 else rng.normal(0, 0.07))
        if above is not None and rng.random() < _STACKED:
            side = boxes.sizes(above).max() * rng.uniform(0.8, 1.15)
            centre = np.array([boxes.centres(above)[0], above[3] + side * rng.uniform(0.5, 0.6)])
        half = side / 2 * np.minimum([aspect, 1 / aspect], 1)
        return np.concatenate([centre - half, centre + half])


def _pick(cumulative_odds: np.ndarray, rng: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative_odds, rng.random() * cumulative_odds[-1]))


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())


def _stretched(zoom: float, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(zoom * np.exp(rng.triangular(-0.1, 0, 0.1) * np.array([1, -1])))
