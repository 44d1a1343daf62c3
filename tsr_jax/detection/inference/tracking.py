"""Links the boxes of a video's frames into tracks, one for each physical sign."""

import dataclasses
import heapq
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from tsr_jax.data.media import images
from tsr_jax.detection import boxes
from tsr_jax.detection.inference import naming
from tsr_jax.detection.inference.naming import Candidates

# A faint box may carry a track on, but is too often wrong to start one.
MIN_TO_LINK, _MIN_TO_START = 0.15, 0.3
_LONGEST_GAP_S, _MIN_GAP_FRAMES = 0.5, 2
# How many of its sides a sign may be from where it is expected: with a known speed, and without.
_REACH, _FIRST_REACH = 0.9, 2.5
_MAX_GROWTH = 1.7
# Under the same sure name in the next frame, it may have come much nearer. A sign this many of its
# sides from the camera's path then moves by that many, times 1 - 1 / growth.
_MAX_NAMED_GROWTH, _SIDES_FROM_THE_PATH = 3, 12
_LEGIBLE_PX = 24
_FORBIDDEN = 1e6
# By its count of frames, how far a track is trusted.
_TRUST = (0.6, 0.8, 1.0)
# A sign this large and this sure, under another name for this many frames, is another sign.
_CLEAR_PX, _SURE, _FRAMES_TO_SPLIT = 32, 0.8, 4
_LARGEST_CROP_PX = 256
# Results wait for the oldest open track, which before a fixed camera would never end.
_LONGEST_TRACK_FRAMES = 10_000


class Sighting(NamedTuple):
    frame: int
    time_s: float
    box_xyxy: Any
    objectness: float


@dataclasses.dataclass(eq=False)
class Track:
    """A sign's sightings, the weighted sum of their names, and crops of evenly spaced ones."""

    sightings: list[Sighting] = dataclasses.field(default_factory=list)
    votes: Any = 0.0
    crops: list[tuple[Sighting, images.Pixels]] = dataclasses.field(default_factory=list)
    largest_px: float = 0
    _crop_step: int = 1

    @property
    def probabilities(self) -> np.ndarray:
        return np.asarray(self.votes / np.sum(self.votes))

    @property
    def confidence(self) -> float:
        best = heapq.nlargest(len(_TRUST), (x.objectness for x in self.sightings))
        return float(
            _TRUST[len(best) - 1] * naming.confidence(np.array(np.mean(best)), self.probabilities)
        )

    def add(self, view: "_View", max_crops: int) -> None:
        if view.crop is not None and len(self.sightings) % self._crop_step == 0:
            self.crops.append((view.sighting, view.crop))
            if len(self.crops) > 2 * max_crops:
                self.crops, self._crop_step = self.crops[::2], 2 * self._crop_step
        self.sightings.append(view.sighting)
        self.largest_px = max(self.largest_px, boxes.sizes(view.sighting.box_xyxy).min())
        self.votes = self.votes + view.weight * view.probabilities


class _View(NamedTuple):
    sighting: Sighting
    probabilities: np.ndarray
    weight: float
    crop: images.Pixels | None


@dataclasses.dataclass
class _Open:
    """A track, and its last views if they clearly show another class."""

    track: Track
    dissent: list[_View] = dataclasses.field(default_factory=list)

    @property
    def recent(self) -> list[Sighting]:
        return [*self.track.sightings[-3:], *(x.sighting for x in self.dissent)][-3:]


class Tracker:
    """Keeps up to twice `max_crops` crops of each track."""

    def __init__(self, threshold: float, max_crops: int = 0) -> None:
        self.threshold = threshold
        self._open: list[_Open] = []
        self._max_crops = max_crops

    @property
    def first_open_frame(self) -> float:
        return min((x.track.sightings[0].frame for x in self._open), default=np.inf)

    def update(
        self, frame: int, time_s: float, pixels: images.Pixels, found: Candidates
    ) -> list[Track]:
        """Takes the next frame, and gives the tracks that have ended."""
        views = [
            self._view(Sighting(frame, time_s, *x[:2]), x[2], pixels)
            for x in zip(*found, strict=True)
        ]
        costs = np.reshape(
            [_cost(x, y) for x in self._open for y in views], (len(self._open), len(views))
        )
        links = {
            int(y): x
            for x, y in zip(*optimize.linear_sum_assignment(costs), strict=True)
            if costs[x, y] < _FORBIDDEN
        }
        ended = []
        for index, view in enumerate(views):
            if index in links:
                ended += self._extend(self._open[links[index]], view)
            elif view.sighting.objectness >= min(_MIN_TO_START, self.threshold):
                self._open.append(_Open(self._filled(Track(), [view])))
        for each in list(self._open):
            last = each.recent[-1]
            is_lost = (
                time_s - last.time_s > _LONGEST_GAP_S and frame - last.frame >= _MIN_GAP_FRAMES
            )
            if is_lost or len(each.track.sightings) >= _LONGEST_TRACK_FRAMES:
                ended.append(self._close(each))
        return ended

    def finish(self) -> list[Track]:
        return [self._close(each) for each in list(self._open)]

    def _view(self, sighting: Sighting, probabilities: np.ndarray, pixels: images.Pixels) -> _View:
        """A near sign is read best, unless the frame's edge cuts it."""
        box = sighting.box_xyxy
        is_cut = min(*box[:2], *(pixels.shape[1::-1] - box[2:])) < 1
        weight = sighting.objectness * min(boxes.sizes(box).min(), 64) ** 2 * (0.1 if is_cut else 1)
        crop = cut_out(pixels, box) if self._max_crops and not is_cut else None
        return _View(sighting, probabilities, weight, crop)

    def _extend(self, each: _Open, view: _View) -> list[Track]:
        each.dissent.append(view)
        if not _is_another_sign(each.track, view):
            self._filled(each.track, each.dissent)
            each.dissent = []
        if len(each.dissent) < _FRAMES_TO_SPLIT:
            return []
        earlier, each.track = each.track, self._filled(Track(), each.dissent)
        each.dissent = []
        return [earlier]

    def _close(self, each: _Open) -> Track:
        self._open = [x for x in self._open if x is not each]
        return self._filled(each.track, each.dissent)

    def _filled(self, track: Track, views: list[_View]) -> Track:
        for view in views:
            track.add(view, self._max_crops)
        return track


def _is_another_sign(track: Track, view: _View) -> bool:
    """As after a cut in the film, or when a variable sign changes. `unknown` says nothing."""
    before, now = track.probabilities[:-1], view.probabilities[:-1]
    sides = track.largest_px, boxes.sizes(view.sighting.box_xyxy).min()
    is_clear = min(sides) >= _CLEAR_PX and min(before.max(), now.max()) >= _SURE
    return bool(
        is_clear and len(track.sightings) >= _FRAMES_TO_SPLIT and before.argmax() != now.argmax()
    )


def cut_out(pixels: images.Pixels, box_xyxy: np.ndarray) -> images.Pixels:
    """A sign's crop, as it is kept for training."""
    crop = naming.crop(pixels, box_xyxy)
    return images.resize(crop, _LARGEST_CROP_PX) if max(crop.shape) > _LARGEST_CROP_PX else crop


def _cost(each: _Open, view: _View) -> float:
    first, last, now = each.recent[0], each.recent[-1], view.sighting
    gap = now.frame - last.frame
    before, after = each.track.probabilities, view.probabilities
    first_px, last_px, now_px = (boxes.sizes(x.box_xyxy).max() for x in (first, last, now))
    are_named = min(before[:-1].max(), after[:-1].max()) >= _SURE
    agree = are_named and before.argmax() == after.argmax()
    # A misreading lies on the sign's last box. Away from that, another name is another sign.
    is_apart = gap > _MIN_GAP_FRAMES or not boxes.shared_area(last.box_xyxy, now.box_xyxy)
    if are_named and not agree and is_apart and min(last_px, now_px) >= _LEGIBLE_PX:
        return _FORBIDDEN

    centre = boxes.centres(last.box_xyxy)
    ahead = gap / max(1, last.frame - first.frame)
    moved = ahead * (centre - boxes.centres(first.box_xyxy))
    guesses = [(centre + moved, last_px)]
    # At a steady speed the range, and so 1 / side, falls evenly. In a time-lapse that matters.
    if (inverse := 1 / last_px + ahead * (1 / last_px - 1 / first_px)) > 0:
        guesses.append((centre + moved / inverse / first_px, 1 / inverse))
    costs = [_FORBIDDEN]
    for expected, expected_px in guesses:
        longer = max(expected_px, now_px)
        distance = np.linalg.norm(boxes.centres(now.box_xyxy) - expected) / longer
        growth = longer / min(expected_px, now_px)
        reach = _FIRST_REACH if first is last else _REACH + 0.1 * gap
        max_growth = _MAX_GROWTH
        if agree and gap == 1:
            max_growth = _MAX_NAMED_GROWTH
            reach = max(reach, _SIDES_FROM_THE_PATH * (1 - 1 / growth))
        if distance <= reach and growth <= max_growth:
            # Two signs on one pole move alike, and their names keep them apart.
            costs.append(float(distance + growth - np.sqrt(before * after).sum()))
    return min(costs)
