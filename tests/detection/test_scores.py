"""Scores, tracks and mining, on detections that are written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsr_jax.data.boxes.scenes import Scene
from tsr_jax.detection.evaluation import average_precision
from tsr_jax.detection.evaluation.scoring import DetectorScores
from tsr_jax.detection.inference import tracking
from tsr_jax.detection.inference.detections import Detections, class_name
from tsr_jax.detection.inference.frames import DetectedFrame
from tsr_jax.detection.inference.nesting import suppress_nested
from tsr_jax.detection.training import mining
from tsr_jax.detection.training.training_data import DetectionData
from tsr_jax.inference.model_file import StoredModel

CLASSES = ("a", "b", "other")
A, B, OTHER, UNKNOWN = np.eye(4)
FRAME = np.zeros((200, 400, 3), np.uint8)


def square(left, top=50, side=40):
    return [left, top, left + side, top + side]


def found(*rows, frame=0, time_s=0.0):
    shapes = ((-1, 4), (-1,), (-1, 4))
    arrays = [np.reshape([row[i] for row in rows], shape) for i, shape in enumerate(shapes)]
    return Detections(*arrays, np.full(len(rows), frame), np.full(len(rows), time_s))


def scene(*rows):
    boxes = np.reshape([box for box, _ in rows], (-1, 4))
    return Scene("", boxes, [label for _, label in rows], np.zeros(len(rows), bool), (400, 200))


def scores(scenes, detections):
    precision = average_precision.AveragePrecision(scenes, detections, CLASSES, ["a", "b"])
    return DetectorScores(
        StoredModel(None, None, 1, {}, {}, {}), None, "", "", precision, 0, []
    ).to_dict()


def test_scores_by_hand(capsys):
    scenes = [scene((square(0), "a"), (square(100), "a")), scene((square(0), "b")), scene()]
    detections = [
        found((square(0), 0.9, A), (square(200), 0.8, A), (square(100), 0.7, A)),
        found((square(0), 0.6, A)),
        found((square(0), 0.99, OTHER)),
    ]
    result = scores(scenes, detections)
    # Of 101 steps of recall, `a` has precision 1 for 51 and 2/3 for the rest. `b` has none.
    assert result["map50"] == pytest.approx((51 + 50 * 2 / 3) / 101 / 2)
    assert result["ap50_any_sign"] == pytest.approx((34 + 67 * 3 / 4) / 101)
    assert result["ap50_any_box"] == pytest.approx(3 / 5)
    assert (result["found"], result["found_and_named"]) == pytest.approx((1, 2 / 3))
    assert result["false_alarms_per_scene"] == pytest.approx(1 / 3)
    assert result["by_size"]["small"]["map50"] is None
    assert not capsys.readouterr().out


def test_no_answer_scores_zero_and_a_foreign_class_counts_only_as_any_sign():
    assert scores([scene((square(0), "a"))], [found()])["map50"] == 0
    result = scores([scene((square(0), "z"))], [found((square(0), 0.9, UNKNOWN))])
    assert (result["map50"], result["skipped"]) == (None, 1)
    assert result["ap50_any_sign"] == pytest.approx(1)


def detected(frames, rate=10, pixels=FRAME):
    for n, rows in enumerate(frames):
        yield DetectedFrame("", n, n / rate, pixels, found(*rows, frame=n, time_s=n / rate))


def follow(frames, max_crops=0, **camera):
    tracker = tracking.Tracker(0.4, max_crops)
    ended = [x for frame in detected(frames, **camera) for x in tracker.update(frame)]
    ended += tracker.finish()
    return sorted(ended, key=lambda x: (x.history[0].frame, x.history[0].boxes_xyxy[1]))


def test_two_signs_on_a_pole_keep_their_tracks_through_a_gap_and_a_misreading():
    frames = [
        [(square(5 + 25 * n), 0.9, B if n == 8 else A), (square(5 + 25 * n, 91), 0.9, B)]
        for n in range(12)
    ]
    frames[4] = frames[5] = []
    upper, lower = follow(frames)
    assert [x.frame for x in upper.history] == [0, 1, 2, 3, *range(6, 12)]
    assert (upper.probabilities.argmax(), lower.probabilities.argmax()) == (0, 1)
    assert {x.boxes_xyxy[1] for x in lower.history} == {91}


def test_a_few_near_frames_outvote_many_distant_ones():
    sides = [14] * 12 + [20, 28, 40, 50]
    (track,) = follow([[(square(50, side=x), 0.9, A if x > 30 else B)] for x in sides])
    assert track.probabilities.argmax() == 0


def test_another_sign_in_the_same_place_is_another_track():
    first, second = follow([[(square(50), 0.9, A if n < 7 else B)] for n in range(15)])
    assert (len(first.history), second.history[0].frame) == (7, 7)


def test_a_long_track_keeps_few_crops_and_a_blip_is_doubted():
    frames = [[(square(50), 0.7, A)] for _ in range(200)]
    frames[9].append((square(300), 0.6, A))
    long, blip = follow(frames, max_crops=5)
    assert [x.frame for x, _ in long.crops] == list(range(0, 200, 32))
    assert blip.confidence < 0.4 < long.confidence


def test_a_sure_sign_that_flickers_among_names_is_kept_as_unknown():
    (track,) = follow([[(square(50, side=20), 0.9, name)] for name in (A, B, OTHER) * 3])
    assert class_name(track.probabilities, CLASSES) == "unknown"
    assert track.confidence == pytest.approx(0.9 * 2 / 3)


def test_signs_that_the_data_does_not_label_are_no_hard_negatives():
    rows = [(0.9, A), (0.3, OTHER), (0.9, UNKNOWN), (0.3, UNKNOWN)]
    unlabelled = found(*((square(0), *row) for row in rows))
    drawn = DetectionData("", CLASSES, (), (), labelled=["a", "b"], synthetic=object())
    assert mining.is_ignore_region(unlabelled, CLASSES, drawn).tolist() == [
        False,
        True,
        True,
        False,
    ]
    assert not mining.is_ignore_region(
        unlabelled, CLASSES, DetectionData("", CLASSES, (), (), labelled=["a", "b"])
    ).any()


@given(st.floats(0.3, 8), st.integers(0, 1000), st.booleans())
def test_each_sign_of_a_drive_is_one_track_however_far_apart_the_frames(step_m, seed, is_rear):
    """A pinhole camera passes signs of 0.7 m, which stand 2 to 4 m from its path."""
    rng, frames = np.random.default_rng(seed), []
    signs = [
        (40 + 25 * n, rng.choice([-1, 1]) * rng.uniform(2, 4), x) for n, x in enumerate((A, B))
    ]
    for along_m in np.arange(rng.uniform(0, step_m), 70, step_m):
        frames.append([])
        for at_m, across_m, name in signs:
            if 4 < (range_m := at_m - along_m) < 30:
                centre = 1000 * np.array([across_m, -1]) / range_m + [1200, 500]
                half = 350 / range_m * rng.uniform(0.97, 1.03)
                frames[-1].append(([*(centre - half), *(centre + half)], 0.9, name))
    frames = frames[::-1] if is_rear else frames
    tracks = follow(frames, rate=30, pixels=np.zeros((1000, 2400, 0), np.uint8))
    votes = sorted(x.probabilities.tolist() for x in tracks)
    assert votes == [B.tolist(), A.tolist()]


def test_signs_that_show_in_one_place_a_few_frames_apart_are_not_one():
    frames = [[(square(50), 0.9, A)], [], [], [], [(square(52), 0.9, B)]]
    tracker = tracking.Tracker(0.4)
    for frame in detected(frames, rate=30):
        tracker.update(frame)
    assert [x.probabilities.argmax() for x in tracker.finish()] == [0, 1]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ([], []),
        # A board around two signs, a loose box around one, a part of a sign, and the whole frame.
        ([(square(0, 0, 150), 0.99, UNKNOWN), (square(9), 0.8, A), (square(60), 0.7, B)], [1, 2]),
        ([(square(40), 0.9, A), (square(10, 20, 100), 0.8, A)], [0]),
        ([(square(40), 0.95, UNKNOWN), (square(10, 20, 100), 0.8, A)], [1]),
        ([([0, 0, 400, 200], 0.99, UNKNOWN), (square(40), 0.8, UNKNOWN)], [1]),
        ([([0, 0, 400, 200], 0.99, A)], [0]),
        ([(square(10, 20, 100), 0.9, UNKNOWN), (square(40), 0.2, A)], [0]),
    ],
)
def test_of_nested_boxes_one_stays_and_a_name_beats_none(rows, kept):
    left = suppress_nested(found(*rows), (400, 200))
    assert left.boxes_xyxy.tolist() == [rows[x][0] for x in kept]


def test_an_unknown_name_halves_the_odds_that_a_box_is_a_sign():
    both = found((square(0), 0.5, A), (square(99), 0.5, UNKNOWN))
    assert both.confidence == pytest.approx([1 / 2, 1 / 3])


def test_detections_keep_their_arrays_in_step_when_joined_and_indexed():
    first = found((square(0), 0.9, A), (square(50), 0.2, B), frame=3, time_s=0.1)
    joined = Detections.concatenate([found(), first, found((square(99), 0.7, OTHER), frame=4)])
    sure = joined[joined.objectness > 0.5]
    rows = [(x.boxes_xyxy[0], class_name(x.probabilities, CLASSES), x.frame) for x in sure]
    assert rows == [(0, "a", 3), (99, "other", 4)]
    assert (len(joined), joined[1].time_s, joined[1].boxes_xyxy.shape) == (3, 0.1, (4,))
