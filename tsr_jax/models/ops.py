"""Convolution and pooling, each with a faster path that only a CPU takes."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from tsr_jax.models import winograd

# With fewer channels, Winograd's transforms cost more than its products save.
_MIN_WINOGRAD_CHANNELS = 16
# XLA's own gradients are tens of times slower on maps this narrow, such as ResNet's last.
_MAX_SIDE_FOR_PATCHES = 4
# With so few values in a patch, as in a first layer, XLA's own convolution is slower.
_SMALL_PATCH = 27


def convolve(
    images: Float[Array, "n h w c"], kernel: Float[Array, "k k c o"], *, stride: int = 1
) -> Float[Array, "n h/stride w/stride o"]:
    """Convolves with a kernel of odd size, padded with zeros equally on each side."""
    size = len(kernel)
    if (
        _on_cpu(images)
        and (size, stride) == (3, 1)
        and min(kernel.shape[2:]) >= _MIN_WINOGRAD_CHANNELS
        and all(side % winograd.TILE == 0 for side in images.shape[1:3])
    ):
        return winograd.conv3x3(images, kernel)
    is_narrow = min(images.shape[1:3]) <= _MAX_SIDE_FOR_PATCHES * (stride**2 if size == 3 else 1)
    is_thin = size**2 * images.shape[-1] <= _SMALL_PATCH
    if _on_cpu(images) and (size == 1 or is_narrow or is_thin):
        return _convolve_by_patches(images, kernel, stride)
    return lax.conv_general_dilated(
        images,
        kernel,
        window_strides=(stride, stride),
        padding=[(size // 2, size // 2)] * 2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )


def max_pool(images: Float[Array, "n h w c"]) -> Float[Array, "n h/2 w/2 c"]:
    """Takes the maximum of each 2x2 block. An odd last row or column is dropped."""
    if _on_cpu(images) and all(side % 2 == 0 for side in images.shape[1:3]):
        return _pool_by_slices(images)
    return nn.max_pool(images, (2, 2), (2, 2))


def space_to_depth(images: Float[Array, "n h w c"], side: int) -> Float[Array, "n h/side w/side d"]:
    """Moves each square of pixels into the channels of one."""
    count, height, width, _ = images.shape
    squares = images.reshape(count, height // side, side, width // side, -1)
    return squares.swapaxes(2, 3).reshape(count, height // side, width // side, -1)


def depth_to_space(images: Float[Array, "n h w c"]) -> Float[Array, "n 2*h 2*w c/4"]:
    """Undoes `space_to_depth` for squares of two."""
    count, height, width, _ = images.shape
    squares = images.reshape(count, height, width, 2, -1)
    return squares.swapaxes(2, 3).reshape(count, 2 * height, 2 * width, -1)


def upsample2x(images: Float[Array, "n h w c"]) -> Float[Array, "n 2*h 2*w c"]:
    return images.repeat(2, 1).repeat(2, 2)


def _on_cpu(images: Array) -> bool:
    return jax.default_backend() == "cpu" and images.dtype == jnp.float32


def _convolve_by_patches(images: Array, kernel: Array, stride: int) -> Array:
    size, (height, width) = len(kernel), images.shape[1:3]
    padded = jnp.pad(images, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])
    shifted = [
        padded[:, y : y + height : stride, x : x + width : stride]
        for y in range(size)
        for x in range(size)
    ]
    return jnp.concatenate(shifted, -1) @ kernel.reshape(-1, kernel.shape[-1])


def _corners(images: Array) -> list[Array]:
    return [images[:, row::2, column::2] for row in range(2) for column in range(2)]


@jax.custom_vjp
def _pool_by_slices(images: Array) -> Array:
    """XLA's own pooling gradient is a serial scatter on a CPU; this one is a comparison."""
    a, b, c, d = _corners(images)
    return jnp.maximum(jnp.maximum(a, b), jnp.maximum(c, d))


def _pool_forward(images: Array) -> tuple[Array, Array]:
    # The first of equal values wins, as in XLA: flat areas would otherwise count four times.
    a, b, c, d = _corners(images)
    top, bottom = jnp.maximum(a, b), jnp.maximum(c, d)
    winner = jnp.where(top >= bottom, jnp.where(a >= b, 0.0, 1.0), jnp.where(c >= d, 2.0, 3.0))
    return jnp.maximum(top, bottom), winner


def _pool_backward(winner: Array, cotangent: Array) -> tuple[Array]:
    count, height, width, channels = cotangent.shape
    corner = jnp.arange(4.0).reshape(2, 1, 2, 1)
    spread = jnp.where(winner[:, :, None, :, None] == corner, cotangent[:, :, None, :, None], 0)
    return (spread.reshape(count, 2 * height, 2 * width, channels),)


_pool_by_slices.defvjp(_pool_forward, _pool_backward)
