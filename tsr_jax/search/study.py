"""The file that holds a search: what it was asked to do, and each trial that has ended."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Float

from tsr_jax import storage
from tsr_jax.search.space import Point, Range, Space

FORMAT_VERSION = 1
# Keeps the logarithm finite, and a last few mistakes from weighing more than all the others.
_ERROR_FLOOR = 2e-3
# Less than one example in any likely validation set.
_TIE_BREAK = 1e-6


@dataclasses.dataclass(frozen=True)
class Trial:
    """A trial that has ended.

    Attributes:
        score: From 0 to 1, higher being better, or `None` if the trial failed.
        loss: Breaks ties between scores, lower being better.
    """

    number: int
    point: Point
    score: float | None
    loss: float | None
    seconds: float

    @property
    def cost(self) -> float:
        """What is minimised: the log error, so that broken trials do not flatten good ones."""
        if self.score is None:
            return math.nan
        loss = self.loss or 0.0
        return math.log(1 - self.score + _ERROR_FLOOR + _TIE_BREAK * loss / (1 + abs(loss)))


def score_at(cost: Float[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
    """The inverse of `Trial.cost`."""
    return 1 + _ERROR_FLOOR - math.e**cost


@dataclasses.dataclass(frozen=True)
class Study:
    """A search's record. `terms` are the settings that must match for trials to be comparable."""

    space: Space
    terms: dict[str, Any]
    trials: tuple[Trial, ...] = ()

    def with_trial(self, trial: Trial) -> Self:
        trials = sorted([*self.trials, trial], key=lambda each: each.number)
        return dataclasses.replace(self, trials=tuple(trials))

    def write(self, path: Path) -> None:
        fields = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}
        storage.write_text(path, json.dumps(fields, indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        with storage.versioned(path.read_bytes(), path, FORMAT_VERSION) as fields:
            space = Space([Range(**each) for each in fields["space"]["ranges"]])
            return cls(space, fields["terms"], tuple(Trial(**each) for each in fields["trials"]))
