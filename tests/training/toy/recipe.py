import dataclasses

from tsr_jax.config import setting
from tsr_jax.training.config import NetworkRecipe, Training


@dataclasses.dataclass(frozen=True)
class LineRecipe(NetworkRecipe):
    KIND = "toy_line"

    l2: float = setting(0.0, "Pulls the slope towards zero.", run_time=True)
    training: Training = Training(
        steps=60, batch_size=16, optimizer="sgd", learning_rate=0.1, weight_decay=0.0, validations=1
    )


RECIPES = {"line": LineRecipe()}
