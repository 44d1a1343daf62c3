"""The settings of a checker, and its named recipes."""

import dataclasses
from typing import ClassVar

from tsr_jax.config import setting
from tsr_jax.markings.recipe import DEFAULT_COUNTRY, MarkingRecipe, Roads
from tsr_jax.training.config import Training


@dataclasses.dataclass(frozen=True)
class CheckerRecipe(MarkingRecipe):
    KIND: ClassVar[str] = "marking_checker"

    attention_heads: int = setting(1, "A checker's heads; 0 for the LSTM.", within=(0, 8))
    roads: Roads = Roads(country=DEFAULT_COUNTRY, simulated_km=600)
    training: Training = Training()


_CHECKER = CheckerRecipe().override(
    {
        "steps": 2400,
        "batch_size": 128,
        "learning_rate": 6e-3,
        "checkpoint_every": 1200,
        "validations": 2,
        "log_every": 200,
    }
)
RECIPES = {"checker": _CHECKER, "checker_lstm": _CHECKER.override({"attention_heads": 0})}
