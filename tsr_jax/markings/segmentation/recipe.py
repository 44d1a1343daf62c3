"""The settings of the U-Net, and its named recipe."""

import dataclasses
from typing import ClassVar

from tsr_jax.config import setting
from tsr_jax.markings.recipe import MarkingRecipe, Roads
from tsr_jax.training.config import Training


@dataclasses.dataclass(frozen=True)
class SegmenterRecipe(MarkingRecipe):
    KIND: ClassVar[str] = "marking_segmenter"

    depth: int = setting(4, "The U-Net's halvings.", within=(1, 4))
    width: float = setting(1.0, "Multiplies the network's channels.", within=(0.01, 16))
    roads: Roads = Roads()
    training: Training = Training()


RECIPES = {
    "markings": SegmenterRecipe().override(
        {
            "steps": 4500,
            "batch_size": 16,
            "optimizer": "muon",
            "learning_rate": 6e-3,
            "validations": 2,
        }
    ),
}
