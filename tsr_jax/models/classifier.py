"""A network with a head on it."""

import flax.linen as nn
from jaxtyping import Array, Float

from tsr_jax.models.alexnet import AlexNet
from tsr_jax.models.compact import Compact
from tsr_jax.models.layers import Mode
from tsr_jax.models.resnet import ResNet18

NETWORKS = {"compact": Compact, "resnet18": ResNet18, "alexnet": AlexNet}


class Classifier(nn.Module):
    """Gives float32 logits."""

    network: nn.Module
    head: nn.Module

    def __call__(self, images: Float[Array, "n h w c"], mode: Mode) -> Float[Array, "n classes"]:
        return self.head(self.network(images.astype(mode.dtype), mode), mode)
