"""What printing, age and weather do to a sign's face."""

import functools

import dm_pix
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from tsr_jax.augment.geometry import pixel_centres
from tsr_jax.augment.light import adjust_chroma, adjust_gain, wash_out
from tsr_jax.augment.texture import value_noise


def random_morphology(
    key: PRNGKeyArray, image: Float[Array, "h w c"], *, max_amount: float = 0.6
) -> Float[Array, "h w c"]:
    """Goes part of the way to an erosion or a dilation: strokes grow bolder or thinner."""
    height, width, _ = image.shape
    # Whole rows and columns are taken, which is faster than slices of a padded image.
    neighbours = [image] + [
        image.take((np.arange(side) + step).clip(0, side - 1), axis, mode="clip")
        for axis, side in enumerate((height, width))
        for step in (-1, 1)
    ]
    dilated, eroded = (functools.reduce(x, neighbours) for x in (jnp.maximum, jnp.minimum))
    amount = jax.random.uniform(key, minval=-max_amount, maxval=max_amount)
    return image + abs(amount) * (jnp.where(amount > 0, dilated, eroded) - image)


def random_fading(key: PRNGKeyArray, image: Float[Array, "h w 3"]) -> Float[Array, "h w 3"]:
    """Bleaches the colours. Red goes first, and turns orange or pink on the way."""
    bleach, overall, yellowing = jax.random.uniform(key, (3,))
    redness = jnp.clip(image[..., :1] - image[..., 1:].max(-1, keepdims=True), 0, 1)
    pale = jnp.array([0.95, 0.85, 0.85]) - yellowing * jnp.array([0, 0.1, 0.55])
    image = image + bleach**2 * jnp.minimum(1.3 * redness, 0.95) * (pale - image)
    return wash_out(image, 0.45 * overall**2, 0.8)


def random_paint(key: PRNGKeyArray, image: Float[Array, "h w 3"]) -> Float[Array, "h w 3"]:
    """Shifts the coloured parts only, since no two makers or cameras agree on red and blue."""
    draws = jax.random.uniform(key, (5,), minval=-1)
    chroma = jnp.ptp(image, -1, keepdims=True)
    image = adjust_gain(adjust_chroma(image, 0.9 + 0.3 * draws[3]), 1 + 0.4 * chroma * draws[4])
    return jnp.clip(dm_pix.adjust_brightness(image, 0.14 * chroma * draws[:3]), 0, 1)


def add_dirt(key: PRNGKeyArray, image: Float[Array, "s s 3"]) -> Float[Array, "s s 3"]:
    """Adds grime, and small light or dark blots such as mud and snow."""
    field_key, draw_key = jax.random.split(key)
    grime, blot = jnp.unstack(value_noise(field_key, len(image), 12, 2), axis=-1)
    depth, rarity, shade, *tint = jax.random.uniform(draw_key, (6,))
    image = adjust_gain(image, 1 - 0.3 * depth * (1 + grime[..., None]))
    cover = jnp.clip(8 * (blot - 0.55 - 0.4 * rarity), 0, 1)[..., None]
    return image + cover * (0.8 * shade + 0.2 * jnp.array(tint) - image)


def add_sticker(key: PRNGKeyArray, image: Float[Array, "s s 3"]) -> Float[Array, "s s 3"]:
    """Adds a small patch of any colour near the middle, where people stick things."""
    draws = jax.random.uniform(key, (8,))
    shift_x, shift_y, side, aspect, shade = draws[:5]
    x, y = pixel_centres(len(image))
    across, down = abs(x - 0.7 * shift_x + 0.35) * (0.6 + 0.7 * aspect), abs(y - shift_y + 0.5)
    distance = jnp.maximum(across, down)
    cover = jnp.clip((0.07 + 0.15 * side - distance) * len(image) / 2 + 0.5, 0, 1)[..., None]
    return image + cover * (0.65 * shade + 0.35 * draws[5:] - image)
