"""The settings of training roads, the simulator, retraining and a survey."""

import dataclasses

from tsr_jax.config import Config, setting
from tsr_jax.training.config import NetworkRecipe

DEFAULT_COUNTRY = "fr"
# The `--data` that means routes from the simulator, and the `--checker` that is no model.
SIMULATED, RULES = "simulated", "rules"
_COUNTRY = "fr, de, uk, us, or a country's file."


@dataclasses.dataclass(frozen=True)
class Roads(Config):
    country: str = setting("all", f"For markings: {_COUNTRY} A U-Net also takes all.")
    simulated_km: float = setting(
        300.0, "The simulated road to train on.", within=(0.2, 5000), searchable=False
    )
    simulated_share: float = setting(
        0.5, "Its share of a batch, beside --data.", within=(0, 0.99), run_time=True
    )


class MarkingRecipe(NetworkRecipe):
    roads: Roads


@dataclasses.dataclass(frozen=True)
class Simulation(Config):
    km: float = setting(5.0, "The length of the road.", within=(0.02, 1000))
    seed: int = setting(0, "Sets the road and the instrument.", within=(0, 2**31 - 1))
    pitch_m: float = setting(0.4, "The distance between rows.", within=(0.1, 1.2))
    fault_share: float = setting(0.03, "About the share of faulty segments.", within=(0, 0.15))
    light: str = setting("day", "A night scan has no L.", choices=("day", "night"))


@dataclasses.dataclass(frozen=True)
class Retraining(Config):
    retrain_steps: int = setting(400, "The length of a retraining.", within=(1, 100_000))
    rehearsal_km: float = setting(
        60.0, "The simulated road that it goes over again.", within=(0.2, 5000)
    )


@dataclasses.dataclass(frozen=True)
class Surveying(Config):
    interval_m: float = setting(100.0, "The length of an interval.", within=(1, 100_000))
    threshold: float = setting(
        0.0, "The least R_L that passes; by default the country's.", within=(0, 10_000)
    )
