"""Loss of detail: blur, noise, low resolution and occlusion."""

import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, ScalarLike

from tsr_jax.augment.geometry import pixel_centres
from tsr_jax.augment.texture import value_noise


def gaussian_blur(
    image: Float[Array, "h w c"], sigma_y_px: ScalarLike, sigma_x_px: ScalarLike
) -> Float[Array, "h w c"]:
    """Blurs by two matrix products, with the kernel renormalised at the edges.

    `dm_pix.gaussian_blur` is a depthwise convolution, 50 to 100 times slower on a CPU.
    """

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
    return gaussian_blur(image, sigma_y_px, sigma_x_px)


def add_noise(
    key: PRNGKeyArray, image: Float[Array, "h w c"], *, max_level: float = 0.15
) -> Float[Array, "h w c"]:
    """Adds grey uniform noise, up to a share of the image's own contrast."""
    level_key, grain_key = jax.random.split(key)
    level = max_level * jax.random.uniform(level_key) * image.std()
    grain = jax.random.uniform(grain_key, (*image.shape[:2], 1), minval=-(3**0.5), maxval=3**0.5)
    return jnp.clip(image + level * grain, 0, 1)


def add_occlusion(
    key: PRNGKeyArray, image: Float[Array, "s s 3"], *, max_side: float = 0.4
) -> Float[Array, "s s 3"]:
    """Covers a tilted rectangle, as a sticker, a leaf or a pole does."""
    centre_x, centre_y, rotation, width, aspect, brightness = jax.random.uniform(key, (6,))
    x, y = pixel_centres(len(image))
    x, y = x - 1.6 * centre_x + 0.8, y - 1.6 * centre_y + 0.8
    cos, sin = jnp.cos(jnp.pi * rotation), jnp.sin(jnp.pi * rotation)
    half_side, stretch = max_side * (0.3 + 0.7 * width), jnp.exp(1.5 * aspect**2)
    along, across = abs(x * cos + y * sin), abs(y * cos - x * sin)
    covered = (along < half_side * stretch) & (across < half_side / stretch)
    colour = jnp.minimum(2 * brightness * image.mean((0, 1)), 1)
    return jnp.where(covered[..., None], colour, image)


def random_motion_blur(
    key: PRNGKeyArray, image: Float[Array, "s s c"], *, max_length: float = 0.18
) -> Float[Array, "s s c"]:
    """Smears along a line, up to a share of the side long, and mostly near horizontal."""
    length, slope, side = jax.random.uniform(key, (3,))
    angle = jnp.pi / 2 * slope**1.5 * jnp.sign(side - 0.5)
    size = len(image)
    radius = max(1, round(max_length * size / 2))
    y, x = jnp.mgrid[-radius : radius + 1, -radius : radius + 1]
    along, across = x * jnp.cos(angle) + y * jnp.sin(angle), y * jnp.cos(angle) - x * jnp.sin(angle)
    half_px = (0.3 + 0.7 * length) * max_length * size / 2
    kernel = jnp.clip(half_px + 0.5 - abs(along), 0, 1) * jnp.clip(1 - abs(across), 0, 1)
    kernel /= kernel.sum()
    # With the channels inside the rows, a CPU works on whole rows instead of three values.
    step = image.shape[-1]
    rows = jnp.pad(image, ((radius, radius), (radius, radius), (0, 0)), "edge")
    rows = rows.reshape(len(rows), -1)
    offsets = itertools.product(range(2 * radius + 1), repeat=2)
    taps = (kernel[i, j] * rows[i : i + size, j * step : (j + size) * step] for i, j in offsets)
    return jax.lax.optimization_barrier(sum(taps)).reshape(image.shape)


def random_downscale(
    key: PRNGKeyArray, size: int, *, min_px: int = 21, max_px: int = 32
) -> tuple[Float[Array, "size size"], Float[Array, "size size"]]:
    """Two matrices for `resample`: down to a few pixels, kept at the top left, and back up."""
    count = jax.random.randint(key, (), min(min_px, size), min(max_px, size) + 1)
    coarse = jnp.arange(size)[:, None]
    distance = (jnp.arange(size) + 0.5) * count / size - 0.5 - coarse
    weights = jnp.where(coarse < count, jnp.exp(-0.5 * (distance / 0.42) ** 2), 0) + 1e-12
    return weights / weights.sum(1, keepdims=True), (weights / weights.sum(0)).T


def resample(image: Float[Array, "s s c"], matrix: Float[Array, "s s"]) -> Float[Array, "s s c"]:
    """Applies one interpolation matrix to the rows and to the columns."""
    return jnp.einsum("yh,hwc,xw->yxc", matrix, image, matrix)


def add_sensor_noise(
    key: PRNGKeyArray, image: Float[Array, "s s 3"], *, max_level: float = 0.2
) -> Float[Array, "s s 3"]:
    """Adds coarse, coloured speckle, up to a share of the image's own contrast."""
    level_key, speckle_key = jax.random.split(key)
    speckle = value_noise(speckle_key, len(image), 20, 4)
    # Less in the dark parts, or a bright sky would drown a sign that stands against it.
    local = 0.15 + 1.5 * image.mean(-1, keepdims=True) / (image.max() + 1e-6)
    level = max_level * jax.random.uniform(level_key) * 2.5 * image.std() * local
    return jnp.clip(image + level * (0.8 * speckle[..., 3:] + 0.6 * speckle[..., :3]), 0, 1)


def add_colour_fringes(key: PRNGKeyArray, image: Float[Array, "h w 3"]) -> Float[Array, "h w 3"]:
    """Adds the false colours that Bayer demosaicing leaves along fine strokes."""
    row_phase, column_phase, amount = jax.random.uniform(key, (3,))
    rows, columns = jnp.indices(image.shape[:2])
    site = (rows + (row_phase > 0.5)) % 2 + (columns + (column_phase > 0.5)) % 2
    mosaic = (site[..., None] == jnp.arange(3)).astype(image.dtype)

    def interpolate(x: Array) -> Array:
        x = jnp.pad(x, ((1, 1), (1, 1), (0, 0)), "reflect")
        x = x[:-2] + 2 * x[1:-1] + x[2:]
        return x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]

    error = interpolate(image * mosaic) / jnp.array([4, 8, 4]) - image
    # Cameras rebuild brightness better than colour.
    fringes = error - 0.6 * error.mean(-1, keepdims=True)
    return jnp.clip(image + (0.4 + 0.9 * amount) * fringes, 0, 1)
