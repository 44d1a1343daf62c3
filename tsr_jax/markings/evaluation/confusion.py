"""Confusion counts of a binary decision, which add up over routes."""

import dataclasses
import operator
from typing import Self

import numpy as np
from jaxtyping import Bool

from tsr_jax.markings.scans.scan import HALF, Scan


@dataclasses.dataclass(frozen=True)
class ConfusionCounts:
    """The numbers of true, of predicted and of actual positives."""

    true_positives: int = 0
    predicted: int = 0
    actual: int = 0

    @classmethod
    def of(cls, predicted: Bool[np.ndarray, "*n"], actual: Bool[np.ndarray, "*n"]) -> Self:
        return cls(*(int(np.count_nonzero(x)) for x in (predicted & actual, predicted, actual)))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(operator.add, dataclasses.astuple(self), dataclasses.astuple(other)))

    @property
    def mistakes(self) -> int:
        return self.predicted + self.actual - 2 * self.true_positives

    @property
    def precision(self) -> float | None:
        return self.true_positives / self.predicted if self.predicted else None

    @property
    def recall(self) -> float | None:
        return self.true_positives / self.actual if self.actual else None

    @property
    def f1(self) -> float | None:
        total = self.predicted + self.actual
        return 2 * self.true_positives / total if total else None

    def to_dict(self, name: str) -> dict[str, float | None]:
        return {f"{name}_{x}": getattr(self, x) for x in ("precision", "recall", "f1")}


def pixel_confusion(
    scan: Scan, coverage: np.ndarray, rows: np.ndarray | slice = slice(None)
) -> ConfusionCounts:
    truth = scan.paint[rows]
    is_known = np.isfinite(truth) & scan.is_measured[rows, None]
    return ConfusionCounts.of((coverage[rows] >= HALF) & is_known, (truth >= HALF) & is_known)
