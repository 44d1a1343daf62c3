import numpy as np
import pytest
from scipy import stats

from tsr_jax.inference.interval import accuracy_interval


def test_independent_examples_give_about_the_exact_binomial_interval():
    interval = accuracy_interval(np.arange(1000) < 900, np.arange(1000))
    assert interval == pytest.approx(stats.binomtest(900, 1000).proportion_ci(), abs=1e-4)


def test_thirty_equal_frames_are_worth_one():
    tracks = np.repeat(np.arange(200), 30)
    interval = accuracy_interval(tracks < 180, tracks)
    assert interval == pytest.approx(stats.binomtest(180, 200).proportion_ci(), abs=1e-3)


def test_a_perfect_score_and_a_single_example_are_not_certain():
    tracks = np.repeat(np.arange(10), 30)
    assert accuracy_interval(tracks >= 0, tracks) == pytest.approx((0.025 ** (1 / 10), 1))
    assert accuracy_interval(np.array([False]), np.array([0])) == pytest.approx((0, 0.975))


def test_it_covers_the_truth_when_errors_cluster():
    rng = np.random.default_rng(0)
    tracks = np.repeat(np.arange(100), 30)
    covered = 0
    for _ in range(300):
        correct = rng.random(3000) < rng.beta(1.8, 0.2, 100)[tracks]
        low, high = accuracy_interval(correct, tracks)
        covered += low <= 0.9 <= high
    assert covered >= 0.92 * 300
