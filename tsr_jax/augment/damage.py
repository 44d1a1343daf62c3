"""Loss of detail: blur, noise and things in the way."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, ScalarLike

from tsr_jax.augment.geometry import pixel_centres


def blur(
    image: Float[Array, "h w c"], sigma_y_px: ScalarLike, sigma_x_px: ScalarLike
) -> Float[Array, "h w c"]:
    """Gaussian blur as two matrix products, which stay fast when each image has its own width."""

    def weights(size: int, sigma_px: ScalarLike) -> Array:
        distance = jnp.arange(size)[:, None] - jnp.arange(size)
        return jax.nn.softmax(-0.5 * (distance / jnp.maximum(sigma_px, 1e-2)) ** 2)

    height, width, _ = image.shape
    down = jnp.einsum("yh,hwc->ywc", weights(height, sigma_y_px), image)
    return jnp.einsum("xw,ywc->yxc", weights(width, sigma_x_px), down)


def random_blur(
    key: PRNGKeyArray, image: Float[Array, "s s c"], *, max_sigma: float = 0.04
) -> Float[Array, "s s c"]:
    """Blurs each axis by its own amount, up to a share of the side, as focus and shake do."""
    sigma_y_px, sigma_x_px = max_sigma * len(image) * jax.random.uniform(key, (2,))
    return blur(image, sigma_y_px, sigma_x_px)


def add_noise(
    key: PRNGKeyArray, image: Float[Array, "h w c"], *, max_level: float = 0.15
) -> Float[Array, "h w c"]:
    """Adds grain, up to a share of the image's own contrast."""
    level_key, grain_key = jax.random.split(key)
    level = max_level * jax.random.uniform(level_key) * image.std()
    grain = jax.random.uniform(grain_key, (*image.shape[:2], 1), minval=-(3**0.5), maxval=3**0.5)
    return jnp.clip(image + level * grain, 0, 1)


def add_occlusion(
    key: PRNGKeyArray, image: Float[Array, "s s 3"], *, max_side: float = 0.4
) -> Float[Array, "s s 3"]:
    """Covers a tilted rectangle, as a sticker, a leaf or a pole does."""
    centre_x, centre_y, turn, width, aspect, brightness = jax.random.uniform(key, (6,))
    x, y = pixel_centres(len(image))
    x, y = x - 1.6 * centre_x + 0.8, y - 1.6 * centre_y + 0.8
    cos, sin = jnp.cos(jnp.pi * turn), jnp.sin(jnp.pi * turn)
    half_side, stretch = max_side * (0.3 + 0.7 * width), jnp.exp(1.5 * aspect**2)
    covered = (abs(x * cos + y * sin) < half_side * stretch) & (
        abs(y * cos - x * sin) < half_side / stretch
    )
    colour = jnp.minimum(2 * brightness * image.mean((0, 1)), 1)
    return jnp.where(covered[..., None], colour, image)
