"""Error analysis: finds the image conditions behind mistakes, and retunes the generator to them."""

import dataclasses
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from tsr_jax.data.media.image_cache import ImageCache
from tsr_jax.signs.evaluation.scoring import ClassifierScores
from tsr_jax.signs.synthesis.config import Processes

_REMEDIES = {
    "dark": ("synth_darkness",),
    "burnt out": ("synth_overexposure", "synth_highlight"),
    "faded": ("synth_fading",),
    "small": ("synth_low_resolution",),
    "blurred": ("synth_blur", "synth_motion"),
}
_SMALL_PX = 32
_CHUNK = 4096
# A condition is blamed if its error rate is this many times that of the other images.
_BLAME_RATIO = 1.5
_MIN_MISTAKES = 2
_MAX_CHANCE = 0.8
# A class that always fails is drawn this many times more often than one that never does.
_MAX_EXTRA_WEIGHT = 4


class Condition(NamedTuple):
    name: str
    images: int
    error_rate: float | None
    error_rate_elsewhere: float | None
    blamed: bool


@dataclasses.dataclass(frozen=True)
class Diagnosis:
    """The conditions, with the generator's settings and class weights for the next round."""

    conditions: list[Condition]
    settings: dict[str, float]
    class_weights: dict[str, float]


def conditions_of(data: ImageCache) -> dict[str, Bool[np.ndarray, " n"]]:
    """A mask for each condition, measured in the middle of each crop, where the sign is."""
    parts = []
    for start in range(0, len(data), _CHUNK):
        pixels = data.pixels(np.arange(start, min(len(data), start + _CHUNK)))
        margin = pixels.shape[1] // 5
        middle = pixels[:, margin:-margin, margin:-margin] / np.float32(255)
        grey = middle.mean(-1)
        low, high = np.quantile(grey, (0.05, 0.95), axis=(1, 2))
        # A sharp edge is as steep over one pixel as it is high.
        steepest = np.minimum(
            *(np.quantile(abs(np.diff(grey, axis=axis)), 0.97, axis=(1, 2)) for axis in (1, 2))
        )
        parts.append(
            {
                "dark": high < 0.25,
                "burnt out": (middle.min(-1) > 0.96).mean((1, 2)) > 0.2,
                "faded": (high >= 0.25) & (low > 0.55 * high),
                "blurred": steepest < 0.28 * (high - low),
            }
        )
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return found | {"small": data.sides < _SMALL_PX}


def diagnose(scores: ClassifierScores, processes: Processes) -> Diagnosis:
    wrong = ~scores.correct
    chances = processes.to_dict()
    conditions, settings = [], {}
    for name, mask in conditions_of(scores.data).items():
        inside, outside = (float(wrong[m].mean()) if m.any() else None for m in (mask, ~mask))
        is_worse = (inside or 0) >= _BLAME_RATIO * (outside or 0)
        blamed = is_worse and wrong[mask].sum() >= _MIN_MISTAKES
        conditions.append(Condition(name, int(mask.sum()), inside, outside, bool(blamed)))
        for process in _REMEDIES[name] if blamed else ():
            raised = round(min(_MAX_CHANCE, 1.3 * chances[process] + 0.05), 2)
            if raised > chances[process]:
                settings[process] = raised
    # F1, since a class with false positives needs more samples as much as one with misses.
    weights = {
        row.name: round(1 + _MAX_EXTRA_WEIGHT * (1 - row.f1) ** 0.5 / (1 if row.images else 4), 2)
        for row in scores.per_class()
        if row.f1 < 1
    }
    return Diagnosis(conditions, settings, weights)
