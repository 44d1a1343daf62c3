import types

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies
from hypothesis.extra import numpy as arrays

from tsr_jax.signs.adaptation import harm_checks, selection
from tsr_jax.signs.adaptation.learner import LabelledOutputs, PoolOutputs
from tsr_jax.signs.adaptation.mahalanobis import mahalanobis_score
from tsr_jax.signs.adaptation.selection import Decision

A, B, EITHER, NEITHER = [9, 0], [0, 9], [6, 7], [1, -5]


def pseudo_label(logits, tracks, distances=0):
    distances = np.broadcast_to(np.float32(distances), np.shape(logits))
    return selection.pseudo_label(
        np.float32(logits), distances, np.array(tracks), threshold=5, min_margin=2
    )


def test_a_sign_of_no_class_has_a_high_mahalanobis_score_whatever_its_logit():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], 4000)
    reference, signs = np.eye(4, dtype="f")[labels] + rng.normal(0, 0.05, (2, 8000, 4))
    found = mahalanobis_score(signs, reference, labels, class_count=3, share=0.2)
    assert np.mean(found[np.arange(8000), labels] > 1) == pytest.approx(0.2, abs=0.025)
    assert found[np.arange(8000), 1 - labels].min() > 1
    assert not found[:, 2].any()
    outsider = mahalanobis_score(np.float32([[5, 0, 2, 0]]), reference, labels, 2, share=0.2)
    assert pseudo_label([A], [0], outsider).decision.tolist() == [Decision.UNLIKE_ITS_DRAWING]


def test_what_is_like_no_class_or_like_two_is_refused():
    found = pseudo_label([A, B, EITHER, NEITHER], range(4))
    assert found.label[:2].tolist() == [0, 1]
    assert found.decision.tolist() == [Decision.WAITING] * 2 + [
        Decision.AMBIGUOUS,
        Decision.NO_KNOWN_SIGN,
    ]


def test_a_track_names_its_doubtful_frames_and_drops_a_stray():
    found = pseudo_label([A, A, A, A, EITHER, B, [-999, -998]], [0] * 7)
    assert found.label[:6].tolist() == [0] * 6
    assert found.decision.tolist() == [Decision.WAITING] * 5 + [
        Decision.AGAINST_ITS_TRACK,
        Decision.NO_KNOWN_SIGN,
    ]


def test_one_clear_frame_vouches_for_its_track_alone():
    found = pseudo_label([A, A, A], [0, 0, 1], distances=[[0.8], [3], [1.1]])
    assert found.acceptable.tolist() == [True, True, False]


def test_frames_of_several_signs_under_one_name_are_judged_alone():
    found = pseudo_label([A, A, A, B, B, NEITHER], [0] * 6)
    assert found.label[:5].tolist() == [0, 0, 0, 1, 1]
    assert found.acceptable.tolist() == [True] * 5 + [False]


def test_names_that_mostly_join_different_signs_are_no_tracks():
    """The last pair is a sign and a look-alike, as SCENE_BOX names would join them."""
    logits, tracks = [A, A, A, A, A, EITHER], [0, 0, 1, 1, 2, 2]
    assert pseudo_label(logits, tracks).acceptable.all()
    logits[1] = logits[3] = B
    assert pseudo_label(logits, tracks).acceptable.tolist() == [True] * 5 + [False]


@hypothesis.given(
    arrays.arrays(np.float32, (12, 2), elements=strategies.integers(-10, 20)),
    strategies.floats(0, 1),
)
def test_a_share_of_every_class_is_taken_and_nothing_refused(logits, share):
    found = pseudo_label(logits, range(12))
    chosen = selection.top_per_class(found, found.margin, share)
    assert not (chosen & ~found.acceptable).any()
    for label in (0, 1):
        members = found.acceptable & (found.label == label)
        assert (chosen & members).sum() >= np.floor(share * members.sum() - 1e-6)
        left = found.margin[members & ~chosen]
        assert left.max(initial=-99) < found.margin[members & chosen].min(initial=99)


@pytest.mark.parametrize(
    ("lost", "gained", "count", "is_harmful"),
    [(0, 0, 100, False), (3, 0, 10, False), (30, 0, 1000, False), (60, 0, 1000, True)],
)
def test_harm_must_pass_both_the_tolerance_and_chance(lost, gained, count, is_harmful):
    before, after = np.arange(count) < count - gained, np.arange(count) >= lost
    assert harm_checks.sign_test("", before, after, tolerance=0.03).is_harmful == is_harmful


@pytest.mark.parametrize(
    ("after", "is_drawn", "is_harmful"),
    [(B, False, True), (B, True, False), (NEITHER, False, False)],
)
def test_new_drawings_may_not_claim_the_crops_of_an_undrawn_class(after, is_drawn, is_harmful):
    def outputs(logits):
        nothing = LabelledOutputs(None, np.zeros(0, int))
        model = types.SimpleNamespace(classes="ab")
        return PoolOutputs(
            model, None, nothing, nothing, None, pseudo_label([logits] * 40, range(40))
        )

    checks = harm_checks.check_supervised(
        outputs(A), outputs(after), np.array([is_drawn, True]), 0.03
    )
    assert any(check.is_harmful for check in checks) == is_harmful
