"""Layers that give the same result however a batch is divided among devices."""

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
        axis_name: The mapped axis over which the batch is divided, if it is.
        dtype: The type of the activations. Parameters are always float32.
    """

    train: bool = False
    axis_name: str | None = None
    dtype: Any = jnp.float32


def example_keys(key: PRNGKeyArray, count: int, axis_name: str | None) -> PRNGKeyArray:
    """A key for each of this device's examples, set by its place in the whole batch."""
    first = 0 if axis_name is None else lax.axis_index(axis_name) * count
    return jax.vmap(jax.random.fold_in, (None, 0))(key, first + jnp.arange(count))


def scaled(features: int, width: float) -> int:
    """A layer's size in a network `width` times as wide, in whole vector registers."""
    return 8 * max(1, round(features * width / 8))


class BatchNorm(nn.BatchNorm):
    """Flax's, or only its bias if `folding` has moved the rest into a kernel."""

    def __call__(self, x: Array, *args: Any, **kwargs: Any) -> Any:
        if self.is_initializing() or self.has_variable("params", "scale"):
            return super().__call__(x, *args, **kwargs)
        return x + self.get_variable("params", "bias").astype(x.dtype)


def batch_norm(x: Array, mode: Mode, *, initial_scale: float = 1.0) -> Array:
    """Batch normalisation with statistics of the whole batch. Call it in a compact module."""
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
    def __call__(self, x: Float[Array, "n h w c"]) -> Float[Array, "n h/stride w/stride features"]:
        shape = (self.size, self.size, x.shape[-1], self.features)
        # The variance is small because batch norm follows: small weights turn faster.
        init = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
        kernel = self.param("kernel", init, shape)
        return ops.convolve(x, kernel.astype(x.dtype), stride=self.stride)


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
