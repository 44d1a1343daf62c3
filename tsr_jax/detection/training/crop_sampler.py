"""Cuts training crops out of scenes on the host, and chooses where drawings will go in them."""

import math
from typing import Any, Generic, NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped
from PIL import Image

from tsr_jax.data.boxes.scene_cache import CachedScene
from tsr_jax.data.class_names import class_indices
from tsr_jax.data.media.images import PYRAMID_STEP
from tsr_jax.detection import boxes
from tsr_jax.detection.boxes import ArrayT
from tsr_jax.detection.inference.detections import Detections
from tsr_jax.detection.inference.tiles import PAD_VALUE
from tsr_jax.detection.recipe import DetectorRecipe
from tsr_jax.detection.training.targets import EMPTY, IGNORED, SMALLEST_PX
from tsr_jax.detection.training.training_data import DetectionData
from tsr_jax.signs.synthesis.source import Source

# The shares of crops around a labelled sign, around a hard negative, and from a background.
_SIGN_SHARE, _NEGATIVE_SHARE, _BACKGROUND_SHARE = 0.45, 0.3, 0.1
# The shares of drawings that are decoys, that hang under another, and that are far too large.
_DECOY_SHARE, _STACKED_SHARE, _OVERSIZE_SHARE = 0.15, 0.25, 0.08
_MAX_ZOOM = 2.5
_NO_BOXES = Detections(np.zeros((0, 4)), np.zeros(0), np.zeros((0, 0)), np.zeros(0), np.zeros(0))


class Mined(NamedTuple):
    """What hard-negative mining found. `frame` is a scene's index, or `~index` of a background."""

    hard_negatives: Detections = _NO_BOXES
    ignore_regions: Detections = _NO_BOXES


class Crop(NamedTuple, Generic[ArrayT]):
    """A crop with its boxes, which may cross its edge, and the drawings yet to be pasted into it.

    Attributes:
        labels: Padded with `EMPTY`.
        drawings: uint8 `slots s s 4`, with premultiplied alpha. None in a run without drawings.
        places_xyxy: `slots 4`.
        drawn_labels: `slots`. A drawing labelled `EMPTY` is pasted as a decoy, with no face.
    """

    image: Shaped[ArrayT, "size size 3"]
    boxes_xyxy: Float[ArrayT, "boxes 4"]
    labels: Int[ArrayT, " boxes"]
    drawings: Any = None
    places_xyxy: Any = None
    drawn_labels: Any = None


class _Window(NamedTuple):
    """The crop's corner in a scene, and the crop's pixels for one of the scene's."""

    corner_xy: np.ndarray
    zoom_xy: np.ndarray

    def to_crop(self, boxes_xyxy: np.ndarray) -> np.ndarray:
        return np.reshape((boxes_xyxy.reshape(-1, 2, 2) - self.corner_xy) * self.zoom_xy, (-1, 4))


class CropSampler:
    """Samples one crop with a given random generator. Nothing is ever mirrored."""

    def __init__(self, recipe: DetectorRecipe, data: DetectionData, mined: Mined) -> None:
        self.scenes, self.backgrounds, self.source = data.train, data.backgrounds, data.synthetic
        self.size, self.largest_px = recipe.architecture.crop_size, recipe.architecture.largest_px
        self.mined, self.drawings_per_crop = mined, recipe.drawings_per_crop
        scale = max(1, self.size // 128)
        self.box_slots, self.drawing_slots = 8 * scale, 3 * scale
        self._labels = [
            np.where(x.scene.is_ignored, IGNORED, class_indices(x.scene.labels, data.classes))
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
        self._sign_cdf = np.cumsum(np.bincount(labels)[labels] ** -0.5)
        if self.source:
            # Without the last drawing, which is blank.
            self._drawing_cdf = np.cumsum(self.source.shares(recipe.unknown_share)[:-1])

    def __call__(self, rng: np.random.Generator) -> Crop[np.ndarray]:
        index, window, subject = self._choose(rng)
        cached = self.scenes[index] if index >= 0 else self.backgrounds[~index]
        xyxy, labels = np.zeros((0, 4)), np.zeros(0, int)
        if index >= 0:
            ignored = self.mined.ignore_regions.boxes_xyxy[self.mined.ignore_regions.frame == index]
            xyxy = window.to_crop(np.concatenate([cached.scene.boxes_xyxy, ignored]))
            labels = np.concatenate([self._labels[index], np.full(len(ignored), IGNORED)])
        visible = np.flatnonzero(boxes.areas(xyxy.clip(0, self.size)) > 0)
        xyxy, labels = self._pad(xyxy[visible], labels[visible])
        image = self._pixels(cached, window)
        if not self.source:
            return Crop(image, xyxy, labels)
        taken = np.concatenate([xyxy[labels != EMPTY], window.to_crop(subject)])
        return Crop(image, xyxy, labels, *self._drawings(self.source, taken, rng))

    def _choose(self, rng: np.random.Generator) -> tuple[int, _Window, np.ndarray]:
        """Gives a scene's index or a background's `~index`, a window, and the box it is around."""
        draw, nothing = rng.random(), np.zeros((0, 4))
        if self._signs and draw < _SIGN_SHARE:
            index, box, _ = self._signs[_sample_index(self._sign_cdf, rng)]
            return index, self._around(box, rng, is_sign=True), box
        negatives = self.mined.hard_negatives
        if len(negatives) and _SIGN_SHARE <= draw < _SIGN_SHARE + _NEGATIVE_SHARE:
            # They are sorted by objectness, and the hardest come up most.
            chosen = negatives[int(len(negatives) * rng.random() ** 2)]
            box = chosen.boxes_xyxy
            return int(chosen.frame), self._around(box, rng, is_sign=False), box
        if self.backgrounds and (not self.scenes or draw > 1 - _BACKGROUND_SHARE):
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
            max_scale = 5 if rng.random() < 0.2 else 1.3
            wanted = _log_uniform(SMALLEST_PX + 2, max_scale * self.largest_px, rng)
            zoom = min(wanted / side, _MAX_ZOOM)
        zoom_xy = _stretched(zoom, rng)
        place = self.size * rng.uniform(0.12, 0.88, 2)
        return _Window(boxes.centres(box) - place / zoom_xy, zoom_xy)

    def _anywhere(self, cached: CachedScene, rng: np.random.Generator) -> _Window:
        size = np.array(cached.scene.size)
        level = min(int(rng.geometric(0.7)), len(cached.levels)) - 1
        zoom = PYRAMID_STEP**-level * math.exp(rng.triangular(-0.5, 0, 0.5))
        zoom_xy = _stretched(max(zoom, min(_MAX_ZOOM, 0.8 * self.size / size.min())), rng)
        return _Window((size - self.size / zoom_xy) * rng.uniform(-0.03, 1.03, 2), zoom_xy)

    def _pixels(self, cached: CachedScene, window: _Window) -> np.ndarray:
        ideal_level = -math.log(window.zoom_xy.max(), PYRAMID_STEP)
        level = int(np.clip(ideal_level + 0.3, 0, len(cached.levels) - 1))
        source = cached.levels[level]
        start = window.corner_xy / PYRAMID_STEP**level
        end = start + self.size / window.zoom_xy / PYRAMID_STEP**level
        (left, top), (right, bottom) = np.floor(start).astype(int), np.ceil(end).astype(int)
        part = source[max(top, 0) : max(bottom, 0)][:, max(left, 0) : max(right, 0)]
        canvas = np.full((bottom - top, right - left, 3), PAD_VALUE, np.uint8)
        canvas[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
        area = tuple(np.concatenate([start, end]) - (left, top, left, top))
        sides = (self.size, self.size)
        return np.asarray(Image.fromarray(canvas).resize(sides, Image.Resampling.BICUBIC, area))

    def _pad(self, xyxy: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pads to the slots. Boxes beyond them become one ignore region, never background."""
        slots = self.box_slots
        padded, padded_labels = np.zeros((slots, 4), np.float32), np.full(slots, EMPTY, np.int32)
        padded[: len(xyxy)], padded_labels[: len(xyxy)] = xyxy[:slots], labels[:slots]
        if len(xyxy) > slots:
            padded[-1] = *xyxy[slots - 1 :, :2].min(0), *xyxy[slots - 1 :, 2:].max(0)
            padded_labels[-1] = IGNORED
        return padded, padded_labels

    def _drawings(
        self, source: Source, taken: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The drawings, their places and their labels. They keep clear of the `taken` boxes."""
        chosen = np.full(self.drawing_slots, -1)
        places = np.tile(np.float32([0, 0, 1, 1]), (self.drawing_slots, 1))
        labels = np.full(self.drawing_slots, EMPTY, np.int32)
        for slot in range(rng.binomial(self.drawing_slots, self.drawings_per_crop / 3)):
            place = self._place(places[slot - 1] if chosen[slot - 1] >= 0 else None, rng)
            if (boxes.intersection(place, taken) <= 0.03 * boxes.areas(taken)).all():
                chosen[slot], places[slot] = _sample_index(self._drawing_cdf, rng), place
                labels[slot] = EMPTY if rng.random() < _DECOY_SHARE else source.labels[chosen[slot]]
                taken = np.concatenate([taken, place[None]])
        return source.images[chosen], places, labels

    def _place(self, above: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        side = _log_uniform(SMALLEST_PX + 2, 1.3 * self.largest_px, rng)
        centre = self.size * rng.uniform(0.03, 0.97, 2)
        if above is None and rng.random() < _OVERSIZE_SHARE:
            side = _log_uniform(1.8, 6, rng) * self.largest_px
        # Drawings are stored as squares. Boards are not, and nor is a sign seen from the side.
        aspect = math.exp(rng.uniform(-0.5, 0.45) if rng.random() < 0.2 else rng.normal(0, 0.07))
        if above is not None and rng.random() < _STACKED_SHARE:
            side = boxes.sizes(above).max() * rng.uniform(0.8, 1.15)
            centre = np.array([boxes.centres(above)[0], above[3] + side * rng.uniform(0.5, 0.6)])
        half = side / 2 * np.minimum([aspect, 1 / aspect], 1)
        return np.concatenate([centre - half, centre + half])


def _sample_index(cdf: np.ndarray, rng: np.random.Generator) -> int:
    return int(np.searchsorted(cdf, rng.random() * cdf[-1]))


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())


def _stretched(zoom: float, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(zoom * np.exp(rng.triangular(-0.1, 0, 0.1) * np.array([1, -1])))
