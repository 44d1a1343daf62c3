"""The tables of Cortés et al.: Algorithm 1, Eq. 7, and Figures 10 and 11."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from tsr_jax.signs.comparison import bootstrap
from tsr_jax.signs.comparison.results import DatasetResults

Mean = Callable[[np.ndarray], np.ndarray]
MEANS: dict[str, Mean] = {
    "arithmetic": lambda shares: shares.mean(0),
    "geometric": bootstrap.geometric_mean,
}


class Pair(NamedTuple):
    """A model against a rival, on the classes that both know.

    Attributes:
        classes: How many of those the data sets show.
        score: The geometric mean of the model's accuracies on the data sets, Eq. 6.
        by_data: Both models' accuracies on each data set that shows such a class.
    """

    classes: int
    images: int
    score: float
    rival_score: float
    by_data: dict[str, tuple[float, float]]
    difference: bootstrap.Difference

    @property
    def cell(self) -> float:
        """Eq. 7: the score if it is at least the rival's, and otherwise the shortfall."""
        return self.score if self.score >= self.rival_score else self.score - self.rival_score

    def reversed(self) -> "Pair":
        by_data = {name: (theirs, ours) for name, (ours, theirs) in self.by_data.items()}
        scores = self.rival_score, self.score
        return Pair(self.classes, self.images, *scores, by_data, self.difference.reversed())


class SignMatrix(NamedTuple):
    """Accuracy by class and model, NaN where there is none, with each model's means of it."""

    rows: dict[str, Float[np.ndarray, " models"]]
    means: dict[str, Float[np.ndarray, " models"]]


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """Several models' answers on several data sets.

    Attributes:
        knows: Which of the classes each model has.
    """

    models: Sequence[str]
    classes: Sequence[str]
    knows: Bool[np.ndarray, "models classes"]
    data: Sequence[DatasetResults]
    split: str = "test"

    @functools.cached_property
    def counts(self) -> Int[np.ndarray, "models data classes 2"]:
        """The numbers of correct and wrong predictions. Zero where a model lacks the class."""
        counts = np.zeros((len(self.models), len(self.data), len(self.classes), 2), int)
        for model, (index, answers) in itertools.product(range(len(counts)), enumerate(self.data)):
            wrong = (~answers.right[model]).astype(int)
            np.add.at(counts[model, index], (answers.labels, wrong), 1)
        return counts * self.knows[:, None, :, None]

    @functools.cached_property
    def pairs(self) -> dict[tuple[str, str], Pair | None]:
        """Every model against every model. `None` where no data set shows a class of both."""
        pairs = {}
        for i, j in itertools.combinations_with_replacement(range(len(self.models)), 2):
            pair = self._pair(i, j)
            pairs[self.models[j], self.models[i]] = pair and pair.reversed()
            pairs[self.models[i], self.models[j]] = pair
        return pairs

    def wins(self) -> dict[str, int]:
        """How many rivals each model beats by more than chance, with the most first."""
        wins = dict.fromkeys(self.models, 0)
        for (model, _), pair in self.pairs.items():
            wins[model] += bool(pair and pair.difference.is_real and pair.difference.low > 0)
        return dict(sorted(wins.items(), key=lambda item: -item[1]))

    def own_domain(self) -> SignMatrix:
        """Each model on the data sets that it was trained on."""
        own = np.stack([answers.own for answers in self.data], -1)
        return self._by_sign(own[..., None], MEANS["arithmetic"])

    def common(self, mean: str) -> SignMatrix:
        """The classes that every model knows, with the named mean over the data sets."""
        return self._by_sign(self.knows.all(0), MEANS[mean])

    def _pair(self, i: int, j: int) -> Pair | None:
        shared = self.knows[i] & self.knows[j]
        outcomes = {
            x.name: bootstrap.PairedOutcomes(x.right[[i, j]][:, chosen], x.groups[chosen])
            for x in self.data
            if (chosen := shared[x.labels]).any()
        }
        if not outcomes:
            return None
        accuracies = np.stack([outcome.correct.mean(1) for outcome in outcomes.values()])
        images = self.counts[i].sum((0, 2)) * shared
        score, rival_score = bootstrap.geometric_mean(accuracies).tolist()
        by_data = dict(zip(outcomes, map(tuple, accuracies.tolist()), strict=True))
        difference = bootstrap.difference(list(outcomes.values()))
        classes = int(np.count_nonzero(images))
        return Pair(classes, int(images.sum()), score, rival_score, by_data, difference)

    def _by_sign(self, used: np.ndarray, mean: Mean) -> SignMatrix:
        totals = self.counts.sum(-1) * used
        accuracies = np.where(totals, self.counts[..., 0] / np.maximum(totals, 1), np.nan)
        cells = _nanmean(mean, accuracies)
        shown = np.flatnonzero(totals.any((0, 1))).tolist()
        return SignMatrix(
            {self.classes[label]: cells[:, label] for label in shown},
            {name: _nanmean(each, cells) for name, each in MEANS.items()},
        )


def _nanmean(mean: Mean, values: np.ndarray) -> np.ndarray:
    """The mean along axis 1, ignoring NaN."""

    def of_line(line: np.ndarray) -> float:
        known = line[~np.isnan(line)]
        return float(mean(known)) if len(known) else np.nan

    return np.apply_along_axis(of_line, 1, values)
