"""A paired cluster bootstrap, over physical signs, of the difference between two models."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

_RESAMPLES = 2000
# With fewer, not even a clean sweep is significant at 5%, and the bootstrap would not notice.
_MIN_DECIDING_SIGNS = 6


class PairedOutcomes(NamedTuple):
    """Whether each of two models is correct, on the same images of one data set."""

    correct: Bool[np.ndarray, "2 n"]
    groups: Int[np.ndarray, " n"]


class Difference(NamedTuple):
    """The 95% interval of the first model's score less the second's."""

    low: float
    high: float
    is_real: bool

    def reversed(self) -> "Difference":
        return Difference(-self.high, -self.low, self.is_real)


def geometric_mean(shares: Float[np.ndarray, "n ..."]) -> Float[np.ndarray, " ..."]:
    """Along the first axis. One zero makes it zero."""
    return np.asarray(np.prod(shares ** (1 / len(shares)), 0))


def difference(outcomes: Sequence[PairedOutcomes]) -> Difference:
    """Resamples each data set's physical signs, the same ones for both models."""
    rng, accuracies, deciding = np.random.default_rng(0), [], 0
    for correct, groups in outcomes:
        _, sign = np.unique(groups, return_inverse=True)
        counts = np.stack([np.bincount(sign, weights) for weights in (*correct, None)], -1)
        deciding += int(np.sum(counts[:, 0] != counts[:, 1]))
        # Signs with equal counts are interchangeable, so the work does not grow with their number.
        kinds, repeats = np.unique(counts, axis=0, return_counts=True)
        totals = rng.multinomial(len(counts), repeats / len(counts), _RESAMPLES) @ kinds
        accuracies.append(totals[:, :2] / totals[:, 2:])
    first, second = geometric_mean(np.stack(accuracies)).T
    low, high = np.quantile(first - second, [0.025, 0.975]).tolist()
    return Difference(low, high, bool(deciding >= _MIN_DECIDING_SIGNS and low * high > 0))
