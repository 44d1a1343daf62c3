"""The fourth stage: links the boxes of a video's frames into tracks, one for each physical sign."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import optimize

from tsr_jax.data.media import images
from tsr_jax.data.media.image_cache import Unreadable
from tsr_jax.detection import boxes
from tsr_jax.detection.inference import naming
from tsr_jax.detection.inference.detections import Detections, confidence
from tsr_jax.detection.inference.frames import DetectedFrame
from tsr_jax.errors import TsrError

# A box of low objectness may extend a track, but is too often wrong to start one.
MIN_TO_EXTEND, _MIN_TO_START = 0.15, 0.3
_MAX_GAP_S, _MIN_GAP_FRAMES = 0.5, 2
# The gate: how many of its sides a box may be from its prediction, with a velocity and without.
_GATE, _FIRST_GATE = 0.9, 2.5
_MAX_GROWTH = 1.7
# Under the same sure name in the next frame, it may have come much nearer. A sign this many of its
# sides from the camera's path then moves by that many, times 1 - 1 / growth.
_MAX_NAMED_GROWTH, _SIDES_FROM_THE_PATH = 3, 12
_LEGIBLE_PX = 24
_FORBIDDEN = 1e6
# Multiplies the confidence of a track of one, two, and three or more frames.
_LENGTH_FACTOR = (0.6, 0.8, 1.0)
# A sign this large and this sure, under another name for this many frames, is another sign.
_CLEAR_PX, _SURE, _FRAMES_TO_SPLIT = 32, 0.8, 4
_MAX_CROP_PX = 256
# Results wait for the oldest open track, which before a fixed camera would never end.
_MAX_TRACK_FRAMES = 10_000


class _Vote(NamedTuple):
    """One box, with its weight in naming its track, and its crop if those are kept."""

    box: Detections
    weight: float
    crop: images.Pixels | None


class Track:
    """One physical sign.

    Attributes:
        history: Its box in each frame where it was detected.
        crops: Evenly spaced ones, with their boxes: at most twice `max_crops`.
        pending: The latest boxes, held back while they clearly show another class.
    """

    def __init__(self, votes: list[_Vote], max_crops: int) -> None:
        self.history: list[Detections] = []
        self.crops: list[tuple[Detections, images.Pixels]] = []
        self.pending, self.largest_px = votes, 0.0
        self._vote_sum = np.zeros_like(votes[0].box.probabilities)
        self._max_crops, self._crop_step = max_crops, 1
        self.accept_pending()

    @property
    def probabilities(self) -> Float[np.ndarray, " classes+1"]:
        return self._vote_sum / self._vote_sum.sum()

    @property
    def confidence(self) -> float:
        best = heapq.nlargest(len(_LENGTH_FACTOR), (x.objectness for x in self.history))
        factor = _LENGTH_FACTOR[len(best) - 1]
        return float(factor * confidence(np.array(np.mean(best)), self.probabilities))

    @property
    def recent(self) -> list[Detections]:
        return [*self.history[-3:], *(x.box for x in self.pending)][-3:]

    def accept_pending(self) -> "Track":
        for box, weight, crop in self.pending:
            if crop is not None and len(self.history) % self._crop_step == 0:
                self.crops.append((box, crop))
                if len(self.crops) > 2 * self._max_crops:
                    self.crops, self._crop_step = self.crops[::2], 2 * self._crop_step
            self.history.append(box.without_probabilities())
            self.largest_px = max(self.largest_px, boxes.sizes(box.boxes_xyxy).min())
            self._vote_sum = self._vote_sum + weight * box.probabilities
        self.pending = []
        return self


class Tracker:
    """Associates boxes with the open tracks by the Hungarian method, on motion, size and class."""

    def __init__(self, threshold: float, max_crops: int = 0) -> None:
        self._open: list[Track] = []
        self._min_to_start, self._max_crops = min(_MIN_TO_START, threshold), max_crops

    @property
    def first_open_frame(self) -> float:
        return min((int(x.history[0].frame) for x in self._open), default=np.inf)

    def update(self, frame: DetectedFrame) -> list[Track]:
        """Takes the next frame, and gives the tracks that have ended."""
        votes = [self._vote(box, frame.pixels) for box in frame.detections]
        pairs = [_association_cost(track, x.box) for track in self._open for x in votes]
        costs = np.reshape(pairs, (len(self._open), len(votes)))
        assigned = zip(*optimize.linear_sum_assignment(costs), strict=True)
        matches = {column: row for row, column in assigned if costs[row, column] < _FORBIDDEN}
        ended = []
        for index, vote in enumerate(votes):
            if index in matches:
                ended += self._extend(matches[index], vote)
            elif vote.box.objectness >= self._min_to_start:
                self._open.append(Track([vote], self._max_crops))
        for track in list(self._open):
            last = track.recent[-1]
            gap_s, gap_frames = frame.time_s - last.time_s, frame.number - last.frame
            is_lost = gap_s > _MAX_GAP_S and gap_frames >= _MIN_GAP_FRAMES
            if is_lost or len(track.history) >= _MAX_TRACK_FRAMES:
                self._open.remove(track)
                ended.append(track.accept_pending())
        return ended

    def finish(self) -> list[Track]:
        ended, self._open = self._open, []
        return [track.accept_pending() for track in ended]

    def _vote(self, box: Detections, pixels: images.Pixels) -> _Vote:
        """A near sign is read best, unless the frame's edge cuts it."""
        xyxy = box.boxes_xyxy
        is_cut = min(*xyxy[:2], *(pixels.shape[1::-1] - xyxy[2:])) < 1
        weight = box.objectness * min(boxes.sizes(xyxy).min(), 64) ** 2 * (0.1 if is_cut else 1)
        crop = training_crop(pixels, xyxy) if self._max_crops and not is_cut else None
        return _Vote(box, weight, crop)

    def _extend(self, index: int, vote: _Vote) -> list[Track]:
        """Gives the track if it has ended, because its pending boxes start another."""
        track = self._open[index]
        track.pending.append(vote)
        if not _is_another_sign(track, vote.box):
            track.accept_pending()
        if len(track.pending) < _FRAMES_TO_SPLIT:
            return []
        self._open[index], track.pending = Track(track.pending, self._max_crops), []
        return [track]


# At each frame, the confident tracks that have ended, and the first frame of any open one.
EndedTracks = Iterable[tuple[list[Track], float]]


def track_frames(
    frames: Iterable[DetectedFrame | Unreadable], threshold: float, max_crops: int
) -> EndedTracks:
    tracker = Tracker(threshold, max_crops)
    for frame in frames:
        if isinstance(frame, Unreadable):
            raise TsrError(f"{frame.name}: {frame.cause}.")
        ended = tracker.update(frame)
        yield [x for x in ended if x.confidence >= threshold], tracker.first_open_frame
    yield [x for x in tracker.finish() if x.confidence >= threshold], np.inf


def training_crop(pixels: images.Pixels, box_xyxy: Float[np.ndarray, " 4"]) -> images.Pixels:
    crop = naming.crop(pixels, box_xyxy)
    return images.resize(crop, _MAX_CROP_PX) if max(crop.shape) > _MAX_CROP_PX else crop


def _is_another_sign(track: Track, box: Detections) -> bool:
    """As after a cut in the video, or when a variable sign changes. `unknown` is no evidence."""
    before, now = track.probabilities[:-1], box.probabilities[:-1]
    sides = track.largest_px, boxes.sizes(box.boxes_xyxy).min()
    is_clear = min(sides) >= _CLEAR_PX and min(before.max(), now.max()) >= _SURE
    is_established = len(track.history) >= _FRAMES_TO_SPLIT
    return bool(is_clear and is_established and before.argmax() != now.argmax())


def _association_cost(track: Track, box: Detections) -> float:
    first, last = track.recent[0], track.recent[-1]
    gap = int(box.frame - last.frame)
    before, after = track.probabilities, box.probabilities
    first_px, last_px, now_px = (boxes.sizes(x.boxes_xyxy).max() for x in (first, last, box))
    are_named = min(before[:-1].max(), after[:-1].max()) >= _SURE
    agree = are_named and before.argmax() == after.argmax()
    # A misreading lies on the sign's last box. Away from that, another name is another sign.
    is_apart = gap > _MIN_GAP_FRAMES or not boxes.intersection(last.boxes_xyxy, box.boxes_xyxy)
    if are_named and not agree and is_apart and min(last_px, now_px) >= _LEGIBLE_PX:
        return _FORBIDDEN

    centre = boxes.centres(last.boxes_xyxy)
    ahead = gap / max(1, int(last.frame - first.frame))
    moved = ahead * (centre - boxes.centres(first.boxes_xyxy))
    predictions = [(centre + moved, last_px)]
    # At a steady speed the range, and so 1 / side, falls evenly. In a time-lapse that matters.
    if (inverse := 1 / last_px + ahead * (1 / last_px - 1 / first_px)) > 0:
        predictions.append((centre + moved / inverse / first_px, 1 / inverse))
    costs = [_FORBIDDEN]
    for expected, expected_px in predictions:
        longer = max(expected_px, now_px)
        distance = np.linalg.norm(boxes.centres(box.boxes_xyxy) - expected) / longer
        growth = longer / min(expected_px, now_px)
        gate = _FIRST_GATE if first is last else _GATE + 0.1 * gap
        max_growth = _MAX_GROWTH
        if agree and gap == 1:
            max_growth = _MAX_NAMED_GROWTH
            gate = max(gate, _SIDES_FROM_THE_PATH * (1 - 1 / growth))
        if distance <= gate and growth <= max_growth:
            # Two signs on one pole move alike, and their names keep them apart.
            costs.append(float(distance + growth - np.sqrt(before * after).sum()))
    return min(costs)
