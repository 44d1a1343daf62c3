"""Layers that give the same result however a batch is sharded over devices."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, PRNGKeyArray

from tsr_jax.models import ops


@dataclasses.dataclass(frozen=True)
class Mode:
    """How a network is being run.

    Attributes:
        train: Whether to use batch statistics and dropout.
        axis_name: The mapped axis over which the batch is sharded, if it is.
        dtype: The type of the activations. Parameters are always float32.
        cpu_path: Whether to use the kernels of `models.cpu` when the backend is a CPU. Turn it
            off for an export: the jaxpr then has XLA's plain convolutions and pools everywhere.
    """

    train: bool = False
    axis_name: str | None = None
    dtype: jax.typing.DTypeLike = jnp.float32
    cpu_path: bool = True


def example_keys(key: PRNGKeyArray, count: int, axis_name: str | None) -> PRNGKeyArray:
    """A key for each of this device's examples, folded from its index in the global batch."""
    first = 0 if axis_name is None else lax.axis_index(axis_name) * count
    return jax.vmap(jax.random.fold_in, (None, 0))(key, first + jnp.arange(count))


def scaled(features: int, width: float) -> int:
    """Applies the width multiplier, and rounds to a multiple of 8 to fill vector registers."""
    return 8 * max(1, round(features * width / 8))


class BatchNorm(nn.BatchNorm):
    """Flax's batch norm, or only its bias once the rest has been folded into a kernel."""

    def __call__(self, x: Array, *args: Any, **kwargs: Any) -> Array:
        if self.is_initializing() or self.has_variable("params", "scale"):
            return super().__call__(x, *args, **kwargs)
        return x + self.get_variable("params", "bias").astype(x.dtype)


def batch_norm(x: Array, mode: Mode, *, initial_scale: float = 1.0) -> Array:
    """Batch norm, synchronised across devices. Call it in a compact module."""
    return BatchNorm(
        use_running_average=not mode.train,
        momentum=0.9,
        axis_name=mode.axis_name,
        dtype=mode.dtype,
        scale_init=nn.initializers.constant(initial_scale),
    )(x)


class Conv(nn.Module):
    """A square convolution without bias."""

    features: int
    size: int = 3
    stride: int = 1

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], mode: Mode) -> Float[Array, "n h2 w2 features"]:
        shape = (self.size, self.size, x.shape[-1], self.features)
        # The variance is small because batch norm follows: small weights turn faster.
        init = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
        kernel = self.param("kernel", init, shape)
        return ops.convolve(x, kernel.astype(x.dtype), self.stride, cpu_path=mode.cpu_path)


def conv_bn(
    x: Array, mode: Mode, features: int, size: int = 3, stride: int = 1, *, pooled: bool = False
) -> Array:
    """Convolution, an optional 2x2 max pool, and batch norm. Call it in a compact module."""
    x = Conv(features, size, stride)(x, mode)
    return batch_norm(ops.max_pool(x, cpu_path=mode.cpu_path) if pooled else x, mode)


class Dropout(nn.Module):
    """Dropout whose mask for an example does not depend on the device that holds it."""

    rate: float

    @nn.compact
    def __call__(self, x: Float[Array, "n ..."], mode: Mode) -> Float[Array, "n ..."]:
        if not mode.train:
            return x
        keys = example_keys(self.make_rng("dropout"), len(x), mode.axis_name)
        keep = jax.vmap(lambda key: jax.random.bernoulli(key, 1 - self.rate, x.shape[1:]))(keys)
        return jnp.where(keep, x / (1 - self.rate), 0)
