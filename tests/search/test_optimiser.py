import itertools
import math
import statistics

import pytest

from experiments.branin.function import BOUNDS, MINIMUM, branin
from tsr_jax.search.optimiser import BayesianSearch, RandomSearch
from tsr_jax.search.space import Range, Space

SPACE = Space([Range(name, *bounds) for name, bounds in BOUNDS.items()])


def play(search, count, function=branin):
    history = []
    for _ in range(count):
        suggestion = search.ask()
        history.append((suggestion, function(**suggestion.point)))
        search.tell(*history[-1])
    return history


def test_on_branin_the_regret_is_under_a_tenth_of_random_searchs():
    def median_regret(kind):
        runs = (play(kind(SPACE, seed=seed), 30) for seed in range(3))
        return statistics.median(min(value for _, value in run) - MINIMUM for run in runs)

    assert branin(math.pi, 2.275) == pytest.approx(MINIMUM)
    assert 0 <= median_regret(BayesianSearch) < median_regret(RandomSearch) / 10


def test_the_start_fills_the_space_and_nothing_compiles_after_the_first(compilations):
    search = BayesianSearch(SPACE)
    history = play(search, 1)
    compilations.clear()
    history += play(search, 11)
    assert not compilations
    eighths = SPACE.to_unit([suggestion.point for suggestion, _ in history[:8]]) * 8
    assert all(sorted(map(int, axis)) == list(range(8)) for axis in eighths.T)


@pytest.mark.parametrize("kind", [RandomSearch, BayesianSearch])
def test_a_new_search_that_is_told_the_past_goes_on_the_same_way(kind):
    first = {"x": 1.5, "y": 99.0}
    whole = play(kind(SPACE, seed=3, first=first), 12)
    assert whole[0][0].point == {"x": 1.5, "y": 15.0}
    resumed = kind(SPACE, seed=3, first=first)
    for past in reversed(whole[:1] + whole[2:10]):
        resumed.tell(*past)
    assert play(resumed, 3) == [whole[1], *whole[10:]]


def test_points_asked_for_at_once_lie_apart():
    search = BayesianSearch(SPACE)
    play(search, 12)
    batch = [search.ask() for _ in range(4)]
    assert [each.number for each in batch] == [13, 14, 15, 16]
    points = SPACE.to_unit([each.point for each in batch])
    assert min(math.dist(*pair) for pair in itertools.combinations(points, 2)) > 0.02


def test_failures_are_avoided_and_never_chosen():
    search = BayesianSearch(SPACE)
    history = play(search, 24, lambda x, y: math.nan if x > 5 else branin(x, y))
    assert any(math.isnan(value) for _, value in history[:8])
    assert sum(math.isnan(value) for _, value in history[8:]) <= 3
    assert branin(**search.best().point) < 2
    assert search.best().point["x"] <= 5


@pytest.mark.parametrize("value", [math.nan, 0.1])
def test_it_goes_on_when_all_values_are_alike(value):
    search = BayesianSearch(SPACE)
    history = play(search, 11, lambda x, y: value)
    assert len({str(suggestion.point) for suggestion, _ in history}) == 11
    assert (search.best() is None) == math.isnan(value)
