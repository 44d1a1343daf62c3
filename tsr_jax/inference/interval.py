"""A confidence interval for accuracy when the examples come in groups."""

import numpy as np
from jaxtyping import Bool, Int
from scipy import special


def accuracy_interval(
    correct: Bool[np.ndarray, " n"], groups: Int[np.ndarray, " n"], level: float = 0.95
) -> tuple[float, float]:
    """Korn and Graubard's interval: Clopper and Pearson's, at the effective sample size.

    Frames of one sign are right or wrong together, so thirty of them are worth about one. The
    spread between groups measures that. Where all are right or all wrong there is no spread, and
    each group counts as one example.
    """
    _, index, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    count, group_count, share = len(correct), len(sizes), float(correct.mean())
    tail = (1 - level) / 2
    worth = float(group_count)
    if 0 < share < 1 and group_count > 1:
        residuals = np.bincount(index, correct) - share * sizes
        variance = group_count / (group_count - 1) * np.sum(residuals**2) / count**2
        few_groups = (
            special.stdtrit(count - 1, tail) / special.stdtrit(group_count - 1, tail)
        ) ** 2
        worth = min(count, few_groups * share * (1 - share) / max(variance, 1e-300))
    right, wrong = share * worth, (1 - share) * worth
    low = special.betaincinv(right, wrong + 1, tail) if right else 0.0
    high = special.betaincinv(right + 1, wrong, 1 - tail) if wrong else 1.0
    return float(low), float(high)
