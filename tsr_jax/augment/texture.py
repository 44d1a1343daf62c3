"""Smooth random fields."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray


def value_noise(
    key: PRNGKeyArray, size: int, cells: int, channels: int = 1
) -> Float[Array, "size size channels"]:
    """Values from -1 to 1 that change over about one of `cells` parts of the side."""
    knots = jax.random.uniform(key, (channels, cells + 1, cells + 1), minval=-1)
    weights = jnp.maximum(0, 1 - abs(jnp.linspace(0, cells, size)[:, None] - jnp.arange(cells + 1)))
    return jnp.einsum("yi,cij,xj->yxc", weights, knots, weights)
