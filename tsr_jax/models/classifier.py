"""A classifier: a backbone, chosen by name from `NETWORKS`, and a head."""

from typing import Generic, NamedTuple, TypeVar

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from tsr_jax.models.alexnet import AlexNet
from tsr_jax.models.compact import Compact
from tsr_jax.models.layers import Mode
from tsr_jax.models.resnet import ResNet18

NETWORKS = {"compact": Compact, "resnet18": ResNet18, "alexnet": AlexNet}
_Array = TypeVar("_Array")


class Outputs(NamedTuple, Generic[_Array]):
    """Logits `n classes` and the embeddings `n d` behind them: float32, in JAX or NumPy arrays."""

    logits: _Array
    embedding: _Array


class Classifier(nn.Module):
    network: nn.Module
    head: nn.Module

    def __call__(self, images: Float[Array, "n h w c"], mode: Mode) -> Float[Array, "n classes"]:
        return self.outputs(images, mode).logits

    def outputs(self, images: Float[Array, "n h w c"], mode: Mode) -> Outputs[Array]:
        features = self.network(images.astype(mode.dtype), mode)
        return Outputs(self.head(features, mode), features.astype(jnp.float32))
