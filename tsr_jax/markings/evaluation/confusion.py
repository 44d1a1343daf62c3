"""Counts of hits and misses, which add up over routes."""

import dataclasses
from typing import Any, Self

import numpy as np


@dataclasses.dataclass(frozen=True)
class ConfusionCounts:
    hits: int = 0
    claimed: int = 0
    actual: int = 0

    @classmethod
    def of(cls, claimed: Any, actual: Any) -> Self:
        return cls(*(int(np.count_nonzero(x)) for x in (claimed & actual, claimed, actual)))

    def __add__(self, other: Self) -> "ConfusionCounts":
        return ConfusionCounts(
            self.hits + other.hits, self.claimed + other.claimed, self.actual + other.actual
        )

    @property
    def mistakes(self) -> int:
        return self.claimed + self.actual - 2 * self.hits

    @property
    def precision(self) -> float | None:
        return self.hits / self.claimed if self.claimed else None

    @property
    def recall(self) -> float | None:
        return self.hits / self.actual if self.actual else None

    @property
    def f1(self) -> float | None:
        return 2 * self.hits / (self.claimed + self.actual) if self.claimed + self.actual else None

    def to_dict(self, name: str) -> dict[str, float | None]:
        return {f"{name}_{x}": getattr(self, x) for x in ("precision", "recall", "f1")}
