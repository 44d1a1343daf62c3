"""The settings of self-training."""

import dataclasses

from tsr_jax.config import Config, setting

_SHARE = (0, 1)


@dataclasses.dataclass(frozen=True)
class Adaptation(Config):
    rounds: int = setting(3, "Rounds of learning from the pool.", within=(1, 100))
    selection: str = setting(
        "confidence", "Which crops are taken first.", choices=("confidence", "band", "random")
    )
    pool_share: float = setting(
        1.0, "The share of acceptable crops that the last round takes.", within=_SHARE
    )
    strictness: float = setting(
        0.3,
        "A crop must be nearer to its class than this share of generated samples; 0 for no test.",
        within=(0, 0.9),
    )
    least_lead: float = setting(2.2, "How far a crop's logit must lead; 2.2 is nine to one.")
    tolerance: float = setting(
        0.03, "How far a check may fall before a round is harmful; 1 keeps all.", within=_SHARE
    )
    rescue_share: float = setting(
        0.15,
        "The share of the crops that the starting model calls unknown that may gain a name.",
        within=_SHARE,
        affects_result=False,
    )
