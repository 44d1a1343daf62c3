"""Checks whether a round has made the model worse, without any label from the pool."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from tsr_jax.signs.adaptation.learner import PoolOutputs
from tsr_jax.signs.adaptation.selection import Decision

# Standard errors by which a drop must exceed the tolerance. The worst of many classes needs more.
_Z, _Z_WORST_CLASS = 2, 3
_CLASS_TOLERANCE = 0.25


class Check(NamedTuple):
    """The accuracy on some images, before and after a round."""

    name: str
    images: int
    before: float
    after: float
    is_harmful: bool


def check_supervised(
    start: PoolOutputs,
    student: PoolOutputs,
    is_drawn: Bool[np.ndarray, " classes"],
    tolerance: float,
) -> list[Check]:
    """Checks round 0. Drawn classes' crops may change label, and the others' mostly must not."""
    old, new = start.pseudo_labels, student.pseudo_labels
    sure = old.acceptable & ~is_drawn[old.label]
    # Some of these are garbage, or signs that now have a class of their own.
    signs = sure & (new.decision != Decision.NO_KNOWN_SIGN)
    names = _label_agreement(start, student, signs, max(tolerance, _CLASS_TOLERANCE))
    return _on_known_images(start, student, tolerance) + names


def check_student(baseline: PoolOutputs, student: PoolOutputs, tolerance: float) -> list[Check]:
    """Checks a student against the last supervised model, so that small losses cannot add up."""
    checks = _on_known_images(baseline, student, tolerance)
    old, new = baseline.reference.correct, student.reference.correct
    truth = baseline.reference.truth
    by_class = [
        sign_test(
            f"generated {baseline.model.classes[label]}, the class that lost most",
            *(old[truth == label], new[truth == label]),
            *(max(tolerance, _CLASS_TOLERANCE), _Z_WORST_CLASS),
        )
        for label in np.unique(truth)
    ]
    checks += sorted(by_class, key=lambda x: (not x.is_harmful, x.after - x.before))[:1]
    sure = baseline.pseudo_labels.acceptable
    return checks + _label_agreement(baseline, student, sure, tolerance)


def sign_test(
    name: str,
    before: Bool[np.ndarray, " n"],
    after: Bool[np.ndarray, " n"],
    tolerance: float,
    z: float = _Z,
) -> Check:
    """A sign test on the images whose answer changed."""
    lost, gained = int(np.sum(before & ~after)), int(np.sum(after & ~before))
    is_harmful = lost - gained > tolerance * len(before) + z * math.sqrt(lost + gained)
    return Check(name, len(before), float(before.mean()), float(after.mean()), is_harmful)


def _label_agreement(
    before: PoolOutputs, after: PoolOutputs, sure: Bool[np.ndarray, " n"], tolerance: float
) -> list[Check]:
    same = before.pseudo_labels.label[sure] == after.pseudo_labels.label[sure]
    name = "sure crops that keep their name"
    return [sign_test(name, np.ones_like(same), same, tolerance)] if sure.any() else []


def _on_known_images(start: PoolOutputs, student: PoolOutputs, tolerance: float) -> list[Check]:
    """Checks the classes that both models have."""
    checks = []
    for name, old, new in (
        ("generated samples", start.reference, student.reference),
        ("labelled crops", start.labelled, student.labelled),
    ):
        if (shared := (old.truth >= 0) & (old.truth < len(start.model.classes))).any():
            checks.append(sign_test(name, old.correct[shared], new.correct[shared], tolerance))
    return checks
