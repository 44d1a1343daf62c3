"""Photometric augmentation: light and colour, on dm-pix."""

import dm_pix
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, Scalar

from tsr_jax.augment.geometry import pixel_centres


def adjust_gain(image: Float[Array, "h w c"], gain: ArrayLike) -> Float[Array, "h w c"]:
    """Multiplies the light, by a scalar or for each channel or pixel. Nothing is clipped."""
    return jnp.asarray(dm_pix.adjust_gamma(image, 1, gain=gain, assume_in_bounds=True))


def adjust_chroma(image: Float[Array, "h w 3"], factor: Scalar) -> Float[Array, "h w 3"]:
    """Scales the saturation at constant luma. dm-pix's HSV one would pale a red rim into white."""
    luma = dm_pix.rgb_to_grayscale(image)
    return jnp.asarray(dm_pix.adjust_brightness(factor * (image - luma), luma))


def wash_out(image: Float[Array, "h w 3"], amount: Scalar, grey: float) -> Float[Array, "h w 3"]:
    """Lowers the contrast by the share `amount`, and moves the mean that far towards `grey`."""
    flatter = dm_pix.adjust_contrast(image, 1 - amount)
    return jnp.asarray(dm_pix.adjust_brightness(flatter, amount * (grey - image.mean((0, 1)))))


def random_colour(
    key: PRNGKeyArray, image: Float[Array, "h w 3"], *, strength: float = 1.0
) -> Float[Array, "h w 3"]:
    """Shifts the saturation and the white balance, too little to turn one colour into another."""
    saturation_key, balance_key = jax.random.split(key)
    saturation = jnp.exp(strength * jax.random.uniform(saturation_key, minval=-0.7, maxval=0.4))
    balance = jnp.exp(strength * jax.random.uniform(balance_key, (3,), minval=-0.1, maxval=0.1))
    return adjust_gain(adjust_chroma(image, saturation), balance).clip(0, 1)


def random_exposure(
    key: PRNGKeyArray, image: Float[Array, "h w 3"], *, strength: float = 1.0
) -> Float[Array, "h w 3"]:
    """Changes the gamma and the gain, so that some images burn out and some sink into the dark."""
    gamma, gain = jnp.exp(strength * 0.6 * jax.random.uniform(key, (2,), minval=-1))
    return jnp.clip(dm_pix.adjust_gamma(image, gamma, gain=gain), 0, 1)


def add_shadow(
    key: PRNGKeyArray, image: Float[Array, "s s 3"], *, max_depth: float = 0.7
) -> Float[Array, "s s 3"]:
    """Darkens a straight band with soft edges: a pole, a branch or, if wide, a building."""
    rotation, offset, width, softness, depth = jax.random.uniform(key, (5,))
    x, y = pixel_centres(len(image))
    angle = 2 * jnp.pi * rotation
    along = x * jnp.cos(angle) + y * jnp.sin(angle) - (1.4 * offset - 0.7)
    inside = jnp.minimum(along, 0.15 + 2 * width**2 - along)
    shade = jnp.clip(0.5 + inside / (0.05 + 0.4 * softness), 0, 1)
    return adjust_gain(image, 1 - max_depth * depth * shade[..., None])


def add_highlight(
    key: PRNGKeyArray, image: Float[Array, "s s 3"], *, max_strength: float = 0.6
) -> Float[Array, "s s 3"]:
    """Adds a Gaussian spot of glare, which is weaker in a dark image."""
    centre_x, centre_y, spread, strength = jax.random.uniform(key, (4,))
    x, y = pixel_centres(len(image))
    distance2 = (x - 1.4 * centre_x + 0.7) ** 2 + (y - 1.4 * centre_y + 0.7) ** 2
    glare = max_strength * strength * jnp.exp(-distance2 / (2 * (0.1 + 0.4 * spread) ** 2))
    glare *= jnp.minimum(1, 3 * image.mean())
    return jnp.minimum(dm_pix.adjust_brightness(image, glare[..., None]), 1)


def equalise_histogram(image: Float[Array, "h w 3"], *, levels: int = 16) -> Float[Array, "h w 3"]:
    """Applies a tone curve that makes the shades about equally common."""
    unit = (image - image.min()) / (jnp.ptp(image) + 1e-6)
    bins = jnp.minimum(jnp.floor(unit.mean(-1) * levels), levels - 1)
    shares = jnp.mean(bins.ravel() == jnp.arange(levels)[:, None], 1)
    # Term by term, which XLA fuses. A sum over an axis would store an image for each level.
    return jnp.asarray(sum(x * jnp.clip(unit * levels - i, 0, 1) for i, x in enumerate(shares)))


def random_bad_light(key: PRNGKeyArray, image: Float[Array, "h w 3"]) -> Float[Array, "h w 3"]:
    """Mostly underexposes to a few grey levels above a tinted veil; otherwise overexposes."""
    draw_key, tint_key = jax.random.split(key)
    haze, light, kind, excess = jax.random.uniform(draw_key, (4,))
    veil = (0.05 + 0.2 * haze**3) * jnp.exp(0.12 * jax.random.normal(tint_key, (3,)))
    dim = jnp.round(255 * dm_pix.adjust_brightness(adjust_gain(image, 0.1 * 5**light), veil)) / 255
    return jnp.where(kind < 0.8, dim, adjust_gain(image, 1.3 + excess)).clip(0, 1)
