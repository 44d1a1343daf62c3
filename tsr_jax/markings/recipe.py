"""The settings of the U-Net, the checkers, the simulator and a survey."""

import dataclasses
from typing import ClassVar

from tsr_jax.config import Config, setting
from tsr_jax.training.config import Training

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


@dataclasses.dataclass(frozen=True)
class SegmenterRecipe(Config):
    KIND: ClassVar[str] = "marking_segmenter"
    ARCHITECTURE: ClassVar = ("depth", "width")

    depth: int = setting(4, "The U-Net's halvings.", within=(1, 4))
    width: float = setting(1.0, "Multiplies the network's channels.", within=(0.01, 16))
    roads: Roads = Roads()
    training: Training = Training()


@dataclasses.dataclass(frozen=True)
class CheckerRecipe(Config):
    KIND: ClassVar[str] = "marking_checker"
    ARCHITECTURE: ClassVar = ("attention_heads",)

    attention_heads: int = setting(1, "A checker's heads; 0 for the LSTM.", within=(0, 8))
    roads: Roads = Roads(country=DEFAULT_COUNTRY, simulated_km=600)
    training: Training = Training()


MarkingRecipe = SegmenterRecipe | CheckerRecipe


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
