"""Looks for harm in a round, without any label from the new country's pool."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from tsr_jax.signs.adaptation.learner import Look
from tsr_jax.signs.adaptation.selection import Decision

# Standard errors by which a fall must pass what is tolerated. The worst of many needs more.
_DOUBT, _DOUBT_OF_THE_WORST = 2, 3
_CLASS_TOLERANCE = 0.25


class Check(NamedTuple):
    """The share of some images that was named rightly, before and after."""

    name: str
    images: int
    before: float
    after: float
    is_harmful: bool


def without_the_pool(
    start: Look, candidate: Look, is_drawn: Bool[np.ndarray, " classes"], tolerance: float
) -> list[Check]:
    """Drawings may rename the crops of their classes. Those of undrawn ones must mostly hold."""
    old, new = start.verdicts, candidate.verdicts
    sure = old.acceptable & ~is_drawn[old.label]
    # Some of these are garbage, or signs that now have a class of their own.
    signs = sure & (new.fate != Decision.NO_KNOWN_SIGN)
    names = _names(start, candidate, signs, max(tolerance, _CLASS_TOLERANCE))
    return _on_known_images(start, candidate, tolerance) + names


def with_the_pool(baseline: Look, candidate: Look, tolerance: float) -> list[Check]:
    """Compares with the last model that saw no pool, so that small losses cannot add up."""
    checks = _on_known_images(baseline, candidate, tolerance)
    old, new, truth = baseline.reference.right, candidate.reference.right, baseline.reference.truth
    by_class = [
        compare(
            f"generated {baseline.model.classes[label]}, the class that lost most",
            *(old[truth == label], new[truth == label]),
            *(max(tolerance, _CLASS_TOLERANCE), _DOUBT_OF_THE_WORST),
        )
        for label in np.unique(truth)
    ]
    checks += sorted(by_class, key=lambda x: (not x.is_harmful, x.after - x.before))[:1]
    return checks + _names(baseline, candidate, baseline.verdicts.acceptable, tolerance)


def compare(
    name: str,
    before: Bool[np.ndarray, " n"],
    after: Bool[np.ndarray, " n"],
    tolerance: float,
    doubt: float = _DOUBT,
) -> Check:
    """A sign test on the images whose answer changed."""
    lost, gained = int(np.sum(before & ~after)), int(np.sum(after & ~before))
    is_harmful = lost - gained > tolerance * len(before) + doubt * math.sqrt(lost + gained)
    return Check(name, len(before), float(before.mean()), float(after.mean()), is_harmful)


def _names(
    before: Look, after: Look, sure: Bool[np.ndarray, " n"], tolerance: float
) -> list[Check]:
    same = before.verdicts.label[sure] == after.verdicts.label[sure]
    name = "sure crops that keep their name"
    return [compare(name, np.ones_like(same), same, tolerance)] if sure.any() else []


def _on_known_images(start: Look, candidate: Look, tolerance: float) -> list[Check]:
    """Checks the classes that both models have."""
    checks = []
    for name, old, new in (
        ("generated samples", start.reference, candidate.reference),
        ("labelled crops", start.labelled, candidate.labelled),
    ):
        if (shared := (old.truth >= 0) & (old.truth < len(start.model.classes))).any():
            checks.append(compare(name, old.right[shared], new.right[shared], tolerance))
    return checks
