"""The settings of the training loop, and the base classes of recipes."""

import dataclasses
import math
from typing import ClassVar, NamedTuple

from tsr_jax.config import Config, setting

_POSITIVE = (1, math.inf)


class Hyperparams(NamedTuple):
    """The settings that reach the compiled step as arguments, where they are traced scalars."""

    seed: int
    steps: int
    warmup_steps: int
    learning_rate: float
    weight_decay: float
    average_decay: float


@dataclasses.dataclass(frozen=True)
class Training(Config):
    steps: int = setting(
        2500, "Updates in the whole run.", within=(1, 2**31 - 1), run_time=True, searchable=False
    )
    batch_size: int = setting(64, "Examples in a step, over all devices.", within=(2, 2**20))
    seed: int = setting(
        0,
        "Sets the weights, order and augmentation.",
        within=(0, 2**31 - 1),
        run_time=True,
        searchable=False,
    )
    optimizer: str = setting("adamw", "The optimiser.", choices=("adamw", "muon", "sgd"))
    learning_rate: float = setting(3e-3, "The peak of the schedule.", run_time=True)
    schedule: str = setting(
        "linear", "What follows the warm-up.", choices=("linear", "cosine", "constant")
    )
    warmup_share: float = setting(
        0.1, "The share of steps spent warming up.", within=(0, 0.9), run_time=True
    )
    weight_decay: float = setting(0.05, "Decoupled decay of the kernels.", run_time=True)
    average_decay: float = setting(
        0.98, "Decay of the weights' EMA; 0 for none.", within=(0, 0.99999), run_time=True
    )
    freeze: str = setting(
        "", "Layers that stay as they are, such as network or network/Conv_0,network/Conv_1."
    )
    precision: str = setting(
        "auto",
        "Mixed precision: the type of the activations; auto is bfloat16 where it is native.",
        choices=("auto", "float32", "bfloat16"),
    )
    validations: int = setting(
        5, "Validations, evenly spaced over the run.", within=_POSITIVE, searchable=False
    )
    log_every: int = setting(
        25, "Steps between lines of metrics.", within=_POSITIVE, affects_result=False
    )
    checkpoint_every: int = setting(
        500, "Steps between checkpoints.", within=_POSITIVE, affects_result=False
    )
    keep_checkpoints: int = setting(
        3, "Recent checkpoints kept beside the best.", within=_POSITIVE, affects_result=False
    )
    profile_steps: int = setting(
        0,
        "Steps to trace into profile/, for JAX's profiler.",
        within=(0, 1000),
        affects_result=False,
    )

    @property
    def hyperparams(self) -> Hyperparams:
        warmup_steps = int(self.warmup_share * self.steps)
        rates = self.learning_rate, self.weight_decay, self.average_decay
        return Hyperparams(self.seed, self.steps, warmup_steps, *rates)

    def validates_at(self, step: int) -> bool:
        return step * self.validations // self.steps > (step - 1) * self.validations // self.steps


class Recipe(Config):
    """All the settings of a run. `KIND` names the kind of model, and is stored in its card."""

    KIND: ClassVar[str]


class NetworkRecipe(Recipe):
    """Each subclass declares `training` again, last: stored searches rest on the fields' order."""

    training: Training
