"""Changes of light and colour."""

import dm_pix
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from tsr_jax.augment.geometry import pixel_centres


def random_colour(
    key: PRNGKeyArray, image: Float[Array, "h w 3"], *, strength: float = 1.0
) -> Float[Array, "h w 3"]:
    """Shifts the saturation and the white balance, too little to turn one colour into another."""
    saturation_key, balance_key = jax.random.split(key)
    grey = dm_pix.rgb_to_grayscale(image, keep_dims=True)
    saturation = jnp.exp(strength * jax.random.uniform(saturation_key, minval=-0.7, maxval=0.4))
    balance = jnp.exp(strength * jax.random.uniform(balance_key, (3,), minval=-0.1, maxval=0.1))
    return jnp.clip((grey + (image - grey) * saturation) * balance, 0, 1)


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
    turn, offset, width, softness, depth = jax.random.uniform(key, (5,))
    x, y = pixel_centres(len(image))
    along = x * jnp.cos(2 * jnp.pi * turn) + y * jnp.sin(2 * jnp.pi * turn) - (1.4 * offset - 0.7)
    inside = jnp.minimum(along, 0.15 + 2 * width**2 - along)
    shade = jnp.clip(0.5 + inside / (0.05 + 0.4 * softness), 0, 1)
    return image * (1 - max_depth * depth * shade)[..., None]


def add_highlight(
    key: PRNGKeyArray, image: Float[Array, "s s 3"], *, max_strength: float = 0.6
) -> Float[Array, "s s 3"]:
    """Adds a Gaussian spot of glare."""
    centre_x, centre_y, spread, strength = jax.random.uniform(key, (4,))
    x, y = pixel_centres(len(image))
    distance2 = (x - 1.4 * centre_x + 0.7) ** 2 + (y - 1.4 * centre_y + 0.7) ** 2
    glare = max_strength * strength * jnp.exp(-distance2 / (2 * (0.1 + 0.4 * spread) ** 2))
    return jnp.minimum(image + glare[..., None] * jnp.minimum(1, 3 * image.mean()), 1)


def equalise(image: Float[Array, "h w 3"], *, levels: int = 16) -> Float[Array, "h w 3"]:
    """Histogram normalisation: a tone curve that makes the shades about equally common."""
    spread = (image - image.min()) / (jnp.ptp(image) + 1e-6)
    bins = jnp.minimum(jnp.floor(spread.mean(-1) * levels), levels - 1)
    shares = jnp.mean(bins.ravel() == jnp.arange(levels)[:, None], 1)
    # Term by term, which XLA fuses. A sum over an axis would store an image for each level.
    return jnp.asarray(sum(x * jnp.clip(spread * levels - i, 0, 1) for i, x in enumerate(shares)))


def random_bad_light(key: PRNGKeyArray, image: Float[Array, "h w 3"]) -> Float[Array, "h w 3"]:
    """Dusk or a low sun, which leave a few levels above a tinted veil, or else a burnt-out view."""
    dice_key, tint_key = jax.random.split(key)
    dice, tint = jax.random.uniform(dice_key, (4,)), jax.random.normal(tint_key, (3,))
    veil = (0.05 + 0.2 * dice[0] ** 3) * jnp.exp(0.12 * tint)
    dim = jnp.round(255 * (veil + 0.1 * 5 ** dice[1] * image)) / 255
    return jnp.where(dice[2] < 0.8, dim, (1.3 + dice[3]) * image).clip(0, 1)
