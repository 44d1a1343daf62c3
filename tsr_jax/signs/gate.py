"""The open-set gate: the model that an adaptation started from helps to decide on `unknown`.

Self-training raises the logits of whatever it takes for a class, look-alikes included, so no
threshold on them tells the two apart. The starting model never saw those pseudo-labels.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from tsr_jax.inference.open_set import margins

_RESCUE, _OF_CLASS = "rescue_logit", "class_logit/"


class Gate(NamedTuple):
    """What a crop must reach to get a name, unless the starting model names it too.

    Attributes:
        rescue: The minimum sum of both models' margins over their thresholds.
        by_class: For the adapted model's logit alone, in a class that the adaptation learnt
            anew. There, the starting model counts only if it agrees. Infinite for other classes.
    """

    rescue: float
    by_class: Float[np.ndarray, " classes"]

    @classmethod
    def of(cls, calibration: Mapping[str, float], class_count: int) -> Self:
        by_class = [calibration.get(f"{_OF_CLASS}{x}", np.inf) for x in range(class_count)]
        return cls(calibration.get(_RESCUE, np.inf), np.array(by_class))

    def calibration(self) -> dict[str, float]:
        by_class = {f"{_OF_CLASS}{x}": value for x, value in enumerate(self.by_class)}
        values = {_RESCUE: self.rescue, **by_class}
        return {name: float(value) for name, value in values.items() if np.isfinite(value)}

    def apply(
        self,
        logits: Float[np.ndarray, "n k"],
        threshold: float,
        start_logits: Float[np.ndarray, "n j"],
        start_threshold: float,
    ) -> Float[np.ndarray, "n k"]:
        """Lowers all of a refused crop's logits under the threshold, and changes no class's rank.

        The starting model's classes are the first of the adapted model's.
        """
        label = logits.argmax(-1)
        ours, theirs = margins(logits, threshold), margins(start_logits, start_threshold)
        has_say = np.isinf(self.by_class[label]) | (start_logits.argmax(-1) == label)
        together = np.where(has_say, np.maximum(theirs, theirs + ours - self.rescue), -np.inf)
        allowed = np.maximum(together, logits.max(-1) - self.by_class[label])
        return np.asarray(logits - np.maximum(ours - allowed, 0)[:, None], logits.dtype)
