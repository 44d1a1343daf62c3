"""Fits the gate that keeps an adapted model from naming what the starting one calls `unknown`."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Float

from tsr_jax.inference import open_set
from tsr_jax.signs.adaptation.learner import Known, Look
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.gate import Gate

# Of the real crops that are like their class, the share that a newly taught class may refuse.
_REFUSED_SHARE = 0.1


def gated(start: Look, end: Look, rescue_share: float, *, drawings_are_new: bool) -> SignClassifier:
    """The last model, with the starting one as its gate.

    Of the crops that only the last model names, the surest `rescue_share` keep their name. Known
    signs are the surer ones, so at most that share of the signs of no class can gain one.
    """
    threshold = end.model.threshold
    if rescue_share == 1 or not np.isfinite([start.model.threshold, threshold]).all():
        return end.model
    is_taught = _newly_taught(start, end, drawings_are_new)
    theirs, ours = (open_set.margins(x.pool.logits, x.model.threshold) for x in (start, end))
    disputed = (theirs < 0) & (ours >= 0) & ~is_taught[end.pool.logits.argmax(-1)]
    gate = Gate(
        _passed_by((theirs + ours)[disputed], rescue_share),
        np.where(is_taught, _thresholds_on_real_crops(end), np.inf),
    )
    calibration = open_set.calibration(threshold) | gate.calibration()
    return SignClassifier(
        dataclasses.replace(end.model.stored, calibration=calibration, gate=start.model.stored)
    )


def _passed_by(scores: Float[np.ndarray, " n"], share: float) -> float:
    """What a further score like these reaches with at most that chance: a conformal quantile."""
    rank = int(share * (len(scores) + 1))
    return float(np.sort(scores)[-rank]) if rank else np.inf


def _thresholds_on_real_crops(end: Look) -> Float[np.ndarray, " classes"]:
    """One for all classes, which is lower for a class whose labelled crops need that."""
    top = end.labelled.outputs.logits.max(-1)
    named = end.labelled.right & (top >= end.model.threshold)
    labelled, truth = top[named], end.labelled.truth[named]
    signs = np.concatenate([end.pool.logits[end.verdicts.acceptable].max(-1), labelled])
    usual = np.quantile(signs, _REFUSED_SHARE) if len(signs) else end.model.threshold
    thresholds = np.full(len(end.model.classes), usual, float)
    for label in np.unique(truth):
        thresholds[label] = min(usual, np.quantile(labelled[truth == label], _REFUSED_SHARE))
    return thresholds


def _newly_taught(start: Look, end: Look, drawings_are_new: bool) -> Bool[np.ndarray, " classes"]:
    """New classes, and those whose drawings or labelled crops the starting model mostly missed."""
    count = len(end.model.classes)

    def missed(before: Known, after: Known) -> Bool[np.ndarray, " classes"]:
        named = before.right & (open_set.margins(before.outputs.logits, start.model.threshold) >= 0)
        learnt = np.bincount(after.truth[after.right], minlength=count)
        return 2 * np.bincount(after.truth[after.right & named], minlength=count) < learnt

    is_new = np.arange(count) >= len(start.model.classes)
    by_drawings = drawings_are_new & missed(start.reference, end.reference)
    return np.asarray(is_new | by_drawings | missed(start.labelled, end.labelled))
