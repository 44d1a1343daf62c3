"""Fits the gate that keeps an adapted model from naming what the starting one calls `unknown`."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Float

from tsr_jax.inference import open_set
from tsr_jax.signs.adaptation.learner import LabelledOutputs, PoolOutputs
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.gate import Gate

# The share of a newly learnt class's accepted real crops that its threshold may refuse.
_REFUSED_SHARE = 0.1


def with_gate(
    start: PoolOutputs, end: PoolOutputs, rescue_share: float, *, drawings_are_new: bool
) -> SignClassifier:
    """The last model, with the starting one as its gate.

    Of the crops that only the last model names, the most confident `rescue_share` keep their name.
    Known signs score higher, so at most that share of out-of-distribution signs can gain one.
    """
    threshold = end.model.threshold
    if rescue_share == 1 or not np.isfinite([start.model.threshold, threshold]).all():
        return end.model
    is_learnt = _newly_learnt(start, end, drawings_are_new)
    theirs, ours = (open_set.margins(x.pool.logits, x.model.threshold) for x in (start, end))
    disputed = (theirs < 0) & (ours >= 0) & ~is_learnt[end.pool.logits.argmax(-1)]
    gate = Gate(
        _conformal_quantile((theirs + ours)[disputed], rescue_share),
        np.where(is_learnt, _thresholds_on_real_crops(end), np.inf),
    )
    calibration = open_set.calibration(threshold) | gate.calibration()
    return SignClassifier(
        dataclasses.replace(end.model.stored, calibration=calibration, gate=start.model.stored)
    )


def _conformal_quantile(scores: Float[np.ndarray, " n"], share: float) -> float:
    """The conformal quantile, which a new score reaches with a probability of at most `share`."""
    rank = int(share * (len(scores) + 1))
    return float(np.sort(scores)[-rank]) if rank else np.inf


def _thresholds_on_real_crops(end: PoolOutputs) -> Float[np.ndarray, " classes"]:
    """A logit threshold common to all classes, lowered where a class's labelled crops need it."""
    top = end.labelled.outputs.logits.max(-1)
    named = end.labelled.correct & (top >= end.model.threshold)
    labelled, truth = top[named], end.labelled.truth[named]
    signs = np.concatenate([end.pool.logits[end.pseudo_labels.acceptable].max(-1), labelled])
    usual = np.quantile(signs, _REFUSED_SHARE) if len(signs) else end.model.threshold
    thresholds = np.full(len(end.model.classes), usual, float)
    for label in np.unique(truth):
        thresholds[label] = min(usual, np.quantile(labelled[truth == label], _REFUSED_SHARE))
    return thresholds


def _newly_learnt(
    start: PoolOutputs, end: PoolOutputs, drawings_are_new: bool
) -> Bool[np.ndarray, " classes"]:
    """New classes, and those whose drawings or labelled crops the starting model mostly missed."""
    count = len(end.model.classes)

    def missed(before: LabelledOutputs, after: LabelledOutputs) -> Bool[np.ndarray, " classes"]:
        margins = open_set.margins(before.outputs.logits, start.model.threshold)
        named = before.correct & (margins >= 0)
        learnt = np.bincount(after.truth[after.correct], minlength=count)
        return 2 * np.bincount(after.truth[after.correct & named], minlength=count) < learnt

    is_new = np.arange(count) >= len(start.model.classes)
    by_drawings = drawings_are_new & missed(start.reference, end.reference)
    return np.asarray(is_new | by_drawings | missed(start.labelled, end.labelled))
