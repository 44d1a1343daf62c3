"""When the answer is `unknown`: it competes with the classes as one more logit, the threshold.

A logit says how like its class an image is. A probability would only say how much more like that
class than the others, and a 40 is far more like a 60 than like anything else.
"""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float
from scipy import special

UNKNOWN = "unknown"
_THRESHOLD = "unknown_logit"
# With few validation images even the lowest of them is high. Each one missing lowers it a little.
_SLACK_FOR_ONE_IMAGE = 20


def calibrate(rightly_named: Float[np.ndarray, "n classes"], share: float) -> dict[str, float]:
    """Sets the threshold above the top logit of `share` of some rightly named images."""
    if not (len(rightly_named) and share):
        return {}
    top = rightly_named.max(-1)
    slack = min(3, _SLACK_FOR_ONE_IMAGE / len(top)) * max(top.std(), 0.5)
    return {_THRESHOLD: float(np.quantile(top, share) - slack)}


def threshold_of(calibration: Mapping[str, float]) -> float:
    return calibration.get(_THRESHOLD, -np.inf)


def probabilities(logits: Float[np.ndarray, "n k"], threshold: float) -> Float[np.ndarray, "n k+1"]:
    """Those of the classes, and last that of `unknown`."""
    padded = np.pad(logits, ((0, 0), (0, 1)), constant_values=threshold)
    return np.asarray(special.softmax(padded, -1))
