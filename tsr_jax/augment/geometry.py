"""Changes of viewpoint, composed into one resampling. Nothing here mirrors an image.

A homography is a 3x3 matrix from output to source coordinates (x, y, 1), where both images span
-1 to 1 from edge to edge.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, ScalarLike, Shaped


def pixel_centres(size: int) -> Float[Array, "2 size size"]:
    """The x and y coordinates of a square image's pixels."""
    axis = (jnp.arange(size) + 0.5) * (2 / size) - 1
    return jnp.stack(jnp.meshgrid(axis, axis))


def centre_homography(share: float) -> Float[Array, "3 3"]:
    """The homography of a centre crop to `share` of each side."""
    return jnp.diag(jnp.array([share, share, 1.0]))


def random_homography(
    key: PRNGKeyArray,
    *,
    max_rotation_deg: float,
    max_zoom: float,
    max_shift: float,
    max_skew: float,
) -> Float[Array, "3 3"]:
    """Draws a rotation, a zoom, a shift as a share of the side, and a skew.

    The skew is a stretch, a shear and a perspective tilt. Each is triangular about zero.
    """
    draws = jax.random.uniform(key, (2, 8))
    rotation, zoom, shift_x, shift_y, stretch, shear, tilt_x, tilt_y = draws[0] - draws[1]
    angle = jnp.deg2rad(max_rotation_deg) * rotation
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    scale_x = jnp.exp(max_zoom * zoom + max_skew * stretch)
    scale_y = jnp.exp(max_zoom * zoom - max_skew * stretch)
    shear *= max_skew
    return jnp.array(
        [
            [scale_x * cos, scale_y * (shear * cos - sin), 2 * max_shift * shift_x],
            [scale_x * sin, scale_y * (shear * sin + cos), 2 * max_shift * shift_y],
            [max_skew * tilt_x, max_skew * tilt_y, 1.0],
        ]
    )


def warp(
    image: Float[Array, "h w c"], homography: Float[Array, "3 3"], size: int
) -> Float[Array, "size size c"]:
    """Resamples bilinearly. Beyond the edge, the edge pixels are repeated."""
    x, y = pixel_centres(size)
    # Not a matrix product, which accelerators round to fewer bits than coordinates need.
    across, down, depth = (row[0] * x + row[1] * y + row[2] for row in homography)
    return bilinear_sample(image[None], jnp.stack([across / depth, down / depth]), 0)


def bilinear_sample(
    images: Shaped[Array | np.ndarray, "n h w c"],
    points: Float[Array, "2 size size"],
    index: ScalarLike,
) -> Float[Array, "size size c"]:
    """Reads one image of a stack bilinearly at points (x, y), without copying the image."""
    _, height, width, channels = images.shape
    column = jnp.clip((points[0] + 1) * (width / 2) - 0.5, 0, width - 1)
    row = jnp.clip((points[1] + 1) * (height / 2) - 0.5, 0, height - 1)
    left, top = jnp.minimum(jnp.floor(column), width - 2), jnp.minimum(jnp.floor(row), height - 2)
    rightward, downward = (column - left)[..., None], (row - top)[..., None]
    first = (top * width + left).astype(jnp.int32) + index * (height * width)
    pixels = images.reshape(-1, channels)
    a, b, c, d = (
        jnp.take(pixels, first + i, 0, mode="clip").astype(jnp.float32)
        for i in (0, 1, width, width + 1)
    )
    upper, lower = a + (b - a) * rightward, c + (d - c) * rightward
    return upper + (lower - upper) * downward
