"""Random and Bayesian minimisation, behind an ask-and-tell interface."""

import functools
import itertools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.stats import qmc

from tsr_jax.search.space import Point, Space

if TYPE_CHECKING:
    from tsr_jax.search.posterior import Posterior


class Suggestion(NamedTuple):
    """A point to try. Numbers count from 1."""

    number: int
    point: Point


class RandomSearch:
    """Tries uniformly random points, and chooses the lowest value.

    A suggestion follows from the seed and from what was told, so telling a new search an old one's
    results resumes it. More may be asked for before one is told.

    Args:
        space: Where to look.
        seed: Sets every random choice.
        first: The point to try first, moved into the space if it lies outside.
    """

    def __init__(
        self, space: Space, *, seed: int = 0, first: Mapping[str, float] | None = None
    ) -> None:
        self.space, self._seed, self._first = space, seed, first
        self._pending: dict[int, Point] = {}
        self._results: dict[int, tuple[Point, float]] = {}

    def ask(self) -> Suggestion:
        taken = self._results.keys() | self._pending.keys()
        number = next(n for n in itertools.count(1) if n not in taken)
        if number == 1 and self._first is not None:
            inside = {each.name: each.clip(self._first[each.name]) for each in self.space.ranges}
            unit = self.space.to_unit([inside])[0]
        else:
            unit = self._propose(number, np.random.default_rng([self._seed, number]))
        self._pending[number] = self.space.from_unit(unit)
        return Suggestion(number, dict(self._pending[number]))

    def tell(self, suggestion: Suggestion, value: float) -> None:
        """A value that is not finite says that the trial failed."""
        self._pending.pop(suggestion.number, None)
        self._results[suggestion.number] = dict(suggestion.point), value

    def best(self) -> Suggestion | None:
        """The trial to use, unless none has succeeded."""
        if not self._successes():
            return None
        number = sorted(self._results)[self._incumbent()]
        return Suggestion(number, dict(self._results[number][0]))

    def posterior(self) -> "Posterior":
        """The Gaussian process of the trials, at least one of which must have succeeded."""
        from tsr_jax.search.posterior import Posterior  # GPJax takes seconds to import.

        points = [self._results[number][0] for number in sorted(self._results)]
        return Posterior(self.space.to_unit(points), self._values())

    def _propose(self, number: int, rng: np.random.Generator) -> np.ndarray:
        return rng.random(len(self.space))

    def _incumbent(self) -> int:
        values = self._values()
        return int(np.argmin(np.where(np.isfinite(values), values, np.inf)))

    def _values(self) -> np.ndarray:
        return np.array([self._results[number][1] for number in sorted(self._results)], np.float64)

    def _successes(self) -> int:
        return int(np.isfinite(self._values()).sum())


class BayesianSearch(RandomSearch):
    """Starts with a Sobol sequence, follows expected improvement, and chooses by posterior mean."""

    def ask(self) -> Suggestion:
        _warm_up(len(self.space))
        return super().ask()

    def _propose(self, number: int, rng: np.random.Generator) -> np.ndarray:
        if number <= 2 * len(self.space) + 4 or self._successes() < 2:
            sobol = qmc.Sobol(len(self.space), seed=self._seed)
            return sobol.random_base2(math.ceil(math.log2(number)))[number - 1]
        waiting = list(self._pending.values())
        candidates = self.posterior().candidates(self.space.to_unit(waiting), rng)
        # A point that failed would fail again, and one that is running will soon be known.
        failed = [point for point, value in self._results.values() if not math.isfinite(value)]
        free = (x for x in candidates if self.space.from_unit(x) not in waiting + failed)
        return next(free, candidates[0])

    def _incumbent(self) -> int:
        return self.posterior().incumbent


@functools.cache
def _warm_up(dimensions: int) -> None:
    """Compiles for the first suggestion, so that no later one keeps a device waiting."""
    from tsr_jax.search.posterior import Posterior

    corners = np.outer([0.0, 1.0], np.ones(dimensions))
    Posterior(corners, corners[:, 0]).candidates(corners[:0], np.random.default_rng(0))
