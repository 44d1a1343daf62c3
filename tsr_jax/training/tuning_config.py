"""The settings of a search over a recipe."""

import dataclasses

from tsr_jax.config import Config, setting

# What `tune` searches unless it is told otherwise.
MARGIN_SPACE = "m1=0.9:1.7,m2=0:0.6"


@dataclasses.dataclass(frozen=True)
class Tuning(Config):
    trials: int = setting(
        50, "Trials in all; raise it later to add more.", within=(1, 2000), affects_result=False
    )
    trial_steps: int = setting(0, "Steps in a trial; by default, an eighth of --steps.")
    shared_warmup: float = setting(
        0.5,
        "The share of a trial that is trained once for all; 0 unless only margins vary.",
        within=(0, 0.9),
    )
    sampler: str = setting("bayesian", "How points are picked.", choices=("bayesian", "random"))
    workers: int = setting(
        1, "Trials at once, each on a device of its own.", within=(1, 1024), affects_result=False
    )
