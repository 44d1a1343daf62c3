"""2x2 max pooling whose gradient is a comparison. XLA's own is a serial scatter on a CPU."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


@jax.custom_vjp
def max_pool(images: Float[Array, "n h w c"]) -> Float[Array, "n h/2 w/2 c"]:
    """The height and width must be even."""
    return _forward(images)[0]  # Under `jit`, the unused argmax is never computed.


def _forward(images: Array) -> tuple[Array, Array]:
    # The first of equal values wins, as in XLA: flat areas would otherwise count four times.
    a, b, c, d = (images[:, row::2, column::2] for row in range(2) for column in range(2))
    top, bottom = jnp.maximum(a, b), jnp.maximum(c, d)
    argmax = jnp.where(top >= bottom, jnp.where(a >= b, 0.0, 1.0), jnp.where(c >= d, 2.0, 3.0))
    return jnp.maximum(top, bottom), argmax


def _backward(argmax: Array, cotangent: Array) -> tuple[Array]:
    count, height, width, channels = cotangent.shape
    corner = jnp.arange(4.0).reshape(2, 1, 2, 1)
    gradient = jnp.where(argmax[:, :, None, :, None] == corner, cotangent[:, :, None, :, None], 0)
    return (gradient.reshape(count, 2 * height, 2 * width, channels),)


max_pool.defvjp(_forward, _backward)
