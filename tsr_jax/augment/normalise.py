"""Per-image normalisation, which removes the lighting before a network sees the image."""

import dm_pix
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from tsr_jax.augment.damage import gaussian_blur


def standardise(image: Float[Array, "h w c"]) -> Float[Array, "h w c"]:
    """Gives zero mean and unit variance. The floor of one grey level keeps a flat image flat."""
    return (image - image.mean()) / (image.std() + 1 / 255)


def halved_grey(image: Float[Array, "s s 3"]) -> Float[Array, "s/2 s/2 1"]:
    """Standardised grey values at half the size, without aliasing."""
    half = len(image) // 2
    return standardise(dm_pix.rgb_to_grayscale(image).reshape(half, 2, half, 2, 1).mean((1, 3)))


def with_local_contrast(image: Float[Array, "s s 3"]) -> Float[Array, "s s 4"]:
    """Standardises, and adds a grey channel with local contrast normalisation.

    That channel keeps a pictogram readable in shade, or against a bright sky.
    """
    colour = standardise(image)
    grey, sigma_px = colour.mean(-1, keepdims=True), len(image) / 12
    detail = grey - gaussian_blur(grey, sigma_px, sigma_px)
    contrast = detail * jax.lax.rsqrt(gaussian_blur(detail**2, sigma_px, sigma_px) + 0.01)
    return jnp.concatenate([colour, contrast], -1)
