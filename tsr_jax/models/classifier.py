"""A network with a head on it."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from tsr_jax.models.alexnet import AlexNet
from tsr_jax.models.compact import Compact
from tsr_jax.models.layers import Mode
from tsr_jax.models.resnet import ResNet18

NETWORKS = {"compact": Compact, "resnet18": ResNet18, "alexnet": AlexNet}


class Outputs(NamedTuple):
    """Logits, and the embeddings from which they follow, both in float32."""

    logits: Any
    embedding: Any


class Classifier(nn.Module):
    network: nn.Module
    head: nn.Module

    def __call__(self, images: Float[Array, "n h w c"], mode: Mode) -> Float[Array, "n classes"]:
        return self.outputs(images, mode).logits

    def outputs(self, images: Float[Array, "n h w c"], mode: Mode) -> Outputs:
        features = self.network(images.astype(mode.dtype), mode)
        return Outputs(self.head(features, mode), features.astype(jnp.float32))
