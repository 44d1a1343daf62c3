"""The settings of the training loop."""

import dataclasses
import math

from tsr_jax.config import Config, setting

_POSITIVE = (1, math.inf)


@dataclasses.dataclass(frozen=True)
class Training(Config):
    steps: int = setting(2500, "Updates in the whole run.", within=(1, 2**31 - 1))
    batch_size: int = setting(64, "Examples in a step, over all devices.", within=(2, 2**20))
    seed: int = setting(0, "Sets the weights, order and augmentation.", within=(0, 2**31 - 1))
    optimizer: str = setting("adamw", "The optimiser.", choices=("adamw", "muon", "sgd"))
    learning_rate: float = setting(3e-3, "The peak of the schedule.")
    schedule: str = setting(
        "linear", "What follows the warm-up.", choices=("linear", "cosine", "constant")
    )
    warmup_share: float = setting(0.1, "The share of steps spent warming up.", within=(0, 0.9))
    weight_decay: float = setting(0.05, "Decoupled decay of the kernels.")
    average_decay: float = setting(
        0.98, "Decay of the weight average; 0 for none.", within=(0, 0.99999)
    )
    freeze: str = setting(
        "", "Layers that stay as they are, such as network or network/Conv_0,network/Conv_1."
    )
    precision: str = setting(
        "auto",
        "The type of the activations; auto takes bfloat16 where the device has it.",
        choices=("auto", "float32", "bfloat16"),
    )
    validations: int = setting(5, "Validations, evenly spaced over the run.", within=_POSITIVE)
    log_every: int = setting(
        25, "Steps between lines of metrics.", within=_POSITIVE, affects_result=False
    )
    checkpoint_every: int = setting(
        500, "Steps between checkpoints.", within=_POSITIVE, affects_result=False
    )
    keep_checkpoints: int = setting(
        3, "Recent checkpoints kept beside the best.", within=_POSITIVE, affects_result=False
    )

    def validates_at(self, step: int) -> bool:
        return step * self.validations // self.steps > (step - 1) * self.validations // self.steps
