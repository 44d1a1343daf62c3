"""Convolution, pooling and resizing. Only this module chooses between `cpu/` and plain XLA."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from tsr_jax.models.cpu import im2col, pooling, winograd


def convolve(
    images: Float[Array, "n h w c"], kernel: Float[Array, "k k c o"], stride: int, *, cpu_path: bool
) -> Float[Array, "n h/stride w/stride o"]:
    """Convolves with a kernel of odd size, padded with zeros equally on each side."""
    if cpu_path and _on_cpu(images):
        if winograd.is_faster(images, kernel, stride):
            return winograd.conv3x3(images, kernel)
        if im2col.is_faster(images, len(kernel), stride):
            return im2col.convolve(images, kernel, stride)
    strides, padding = (stride, stride), [(len(kernel) // 2, len(kernel) // 2)] * 2
    layout = "NHWC", "HWIO", "NHWC"
    return lax.conv_general_dilated(images, kernel, strides, padding, dimension_numbers=layout)


def max_pool(images: Float[Array, "n h w c"], *, cpu_path: bool) -> Float[Array, "n h/2 w/2 c"]:
    """Takes the maximum of each 2x2 block. An odd last row or column is dropped."""
    if cpu_path and _on_cpu(images) and all(side % 2 == 0 for side in images.shape[1:3]):
        return pooling.max_pool(images)
    return nn.max_pool(images, (2, 2), (2, 2))


def space_to_depth(images: Float[Array, "n h w c"], side: int) -> Float[Array, "n h/side w/side d"]:
    """The same as `dm_pix.space_to_depth`, which takes five times as long on a frame."""
    count, height, width, _ = images.shape
    squares = images.reshape(count, height // side, side, width // side, -1)
    return squares.swapaxes(2, 3).reshape(count, height // side, width // side, -1)


def upsample2x(images: Float[Array, "n h w c"]) -> Float[Array, "n 2*h 2*w c"]:
    return images.repeat(2, 1).repeat(2, 2)


def _on_cpu(images: Array) -> bool:
    return jax.default_backend() == "cpu" and images.dtype == jnp.float32
