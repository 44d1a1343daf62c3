"""Convolution as one matrix product (im2col), for the shapes at which XLA's own is slow."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

# XLA's own gradients are tens of times slower on maps this narrow, such as ResNet's last.
_MAX_SIDE = 4
# With so few values in a patch, as in a first layer, XLA's own convolution is slower.
_MAX_PATCH_VALUES = 27


def is_faster(images: Float[Array, "n h w c"], size: int, stride: int) -> bool:
    is_narrow = min(images.shape[1:3]) <= _MAX_SIDE * (stride**2 if size == 3 else 1)
    return size == 1 or is_narrow or size**2 * images.shape[-1] <= _MAX_PATCH_VALUES


def convolve(
    images: Float[Array, "n h w c"], kernel: Float[Array, "k k c o"], stride: int
) -> Float[Array, "n h/stride w/stride o"]:
    size, (height, width) = len(kernel), images.shape[1:3]
    padded = jnp.pad(images, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])
    offsets = np.ndindex(size, size)
    shifted = [padded[:, y : y + height : stride, x : x + width : stride] for y, x in offsets]
    return jnp.concatenate(shifted, -1) @ kernel.reshape(-1, kernel.shape[-1])
