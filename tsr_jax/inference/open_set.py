"""When the answer is `unknown`: it competes with the classes as one more logit, the threshold.

A logit says how like its class an image is. A probability would only say how much more like that
class than the others, and a 40 is far more like a 60 than like anything else.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from tsr_jax.data.class_names import class_indices

UNKNOWN = "unknown"
_THRESHOLD = "unknown_logit"
_CANDIDATES = 50
# Where too few images vouch for any threshold, it goes this many spreads under the lowest one.
_SLACK = 2


def calibrate(
    logits: Float[np.ndarray, "n classes"], groups: Int[np.ndarray, " n"], max_share: float
) -> dict[str, float]:
    """Finds the highest threshold that, with 95% confidence, rejects at most a share of signs.

    A plain quantile would trust the images as if no two showed the same sign, and reject more.
    """
    from tsr_jax.inference.interval import accuracy_interval  # `predict` must not wait for SciPy.

    if not (len(logits) and max_share):
        return {}
    top = logits.max(-1)
    for threshold in np.quantile(top, np.linspace(max_share, 0, _CANDIDATES)):
        if accuracy_interval(top >= threshold, groups)[0] >= 1 - max_share:
            return calibration(threshold)
    return calibration(top.min() - _SLACK * max(top.std(), 0.5))


def calibration(threshold: float) -> dict[str, float]:
    return {_THRESHOLD: float(threshold)}


def threshold_of(stored: Mapping[str, float]) -> float:
    return stored.get(_THRESHOLD, -np.inf)


def or_as_trained(threshold: float) -> float:
    """Without a fitted threshold, zero, where training puts `unknown`."""
    return threshold if np.isfinite(threshold) else 0


def margins(logits: Float[np.ndarray, "n k"], threshold: float) -> Float[np.ndarray, " n"]:
    """How far the likeliest class is above the threshold."""
    return np.asarray(logits.max(-1) - threshold)


def is_answer(
    logits: Float[np.ndarray, "n k"], threshold: float, classes: Sequence[str]
) -> Bool[np.ndarray, " n"]:
    """Where `predict` says `unknown`: under the threshold, or for a taught class of that name."""
    is_taught = class_indices(classes, [UNKNOWN]) >= 0
    return np.asarray((logits.max(-1) < threshold) | is_taught[logits.argmax(-1)])


def probabilities(logits: Float[np.ndarray, "n k"], threshold: float) -> Float[np.ndarray, "n k+1"]:
    """Those of the classes, and last that of `unknown`."""
    padded = np.pad(logits.astype(float), ((0, 0), (0, 1)), constant_values=threshold)
    return np.asarray(np.exp(padded - np.logaddexp.reduce(padded, -1, keepdims=True)), logits.dtype)
