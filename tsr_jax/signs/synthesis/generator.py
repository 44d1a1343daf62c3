"""Renders one synthetic sample: the sign's face, then its background, the light and the camera.

The processes are those of Cortés et al., section III-B, and others that real photos call for.
Their ranges were set by looking at GTSRB's training images.
"""

from collections.abc import Mapping
from typing import NamedTuple

import dm_pix
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, ScalarLike, UInt8

from tsr_jax.augment import Transform, damage, geometry, light, surface
from tsr_jax.augment.texture import value_noise

# Under this correlation with the clean sign's edges, a sample counts as unreadable.
_MIN_READABILITY = 0.34
_Points = Float[Array, "2 s s"]  # An x and a y for each output pixel.


class Materials(NamedTuple):
    """The generator's inputs: drawings with premultiplied alpha, and `Processes` by name."""

    drawings: UInt8[Array | np.ndarray, "n s s 4"]
    backgrounds: UInt8[Array | np.ndarray, "m b b 3"]
    chances: Mapping[str, ScalarLike]


class _RandomStream:
    """One sample's stream of keys and random numbers. The order of the draws defines the sample."""

    def __init__(self, key: PRNGKeyArray, chances: Mapping[str, ScalarLike]) -> None:
        keys = jax.random.split(key, 24)
        # One draw for all the scalars: each separate draw adds to the compilation.
        numbers = jax.random.uniform(keys[0], (96,))
        self._keys = (keys[index] for index in range(1, len(keys)))
        self._numbers = (numbers[index] for index in range(len(numbers)))
        self._chances = chances

    def key(self) -> PRNGKeyArray:
        return next(self._keys)

    def uniform(self, low: float, high: float) -> Array:
        return low + (high - low) * next(self._numbers)

    def triangular(self, limit: float) -> Array:
        return limit * (next(self._numbers) - next(self._numbers))

    def bernoulli(self, probability: ScalarLike) -> Array:
        return next(self._numbers) < probability

    def enabled(self, process: str) -> Array:
        return self.bernoulli(self._chances[f"synth_{process}"])

    def maybe(self, process: str, transform: Transform, image: Array) -> Array:
        return jnp.where(self.enabled(process), transform(self.key(), image), image)


def generate(
    key: PRNGKeyArray, materials: Materials, index: ScalarLike, *, size: int, view_share: float = 1
) -> Float[Array, "size size 3"]:
    """Renders the drawing at `index`, centre-cropped to `view_share` of each side."""
    rng = _RandomStream(key, materials.chances)
    frame = geometry.pixel_centres(size) * view_share
    distant = rng.enabled("low_resolution")
    points = _sampling_grid(rng, frame, distant)
    sign = geometry.bilinear_sample(materials.drawings, points, index) / 255
    alpha = sign[..., 3:]
    # Beyond its edge the face is white, so that thinning a stroke does not eat the rim.
    clean = sign[..., :3] + 1 - alpha

    face = rng.maybe("morphology", surface.random_morphology, clean)
    mild_face = rng.maybe("paint", surface.random_paint, face)
    face = rng.maybe("fading", surface.random_fading, mild_face)
    face = rng.maybe("dirt", surface.add_dirt, face)
    face = rng.maybe("sticker", surface.add_sticker, face)
    scene = _background(rng, materials, frame, points)
    mild = scene + alpha * (mild_face - scene)

    image = _apply_camera(rng, _apply_lighting(rng, face, scene, alpha), distant)
    # The pictogram counts most: a rim survives almost anything.
    inner = (alpha[..., 0] > 0.99) * jnp.exp(-2 * jnp.sum(points**2, 0))
    unreadable = (_readability(image, clean, inner) < _MIN_READABILITY) & (alpha.max() > 0)
    return jnp.where(unreadable & rng.enabled("filter"), mild, image)


def _sampling_grid(rng: _RandomStream, frame: _Points, distant: Array) -> _Points:
    """Each output pixel's coordinates in the drawing, so that all geometry is one resampling."""
    affine, slanted, odd_crop = map(rng.enabled, ("affine", "perspective", "padding"))
    # A margin of a few pixels takes more of a distant sign's crop.
    usual = jnp.where(distant, rng.triangular(0.14) - 0.13, rng.triangular(0.22))
    fill = jnp.where(odd_crop, rng.uniform(0.48, 1.1), 0.76 + affine * usual)
    max_shift = affine * 0.13 + odd_crop * 0.14
    x, y = ((axis - max_shift * rng.triangular(1)) / fill for axis in frame)
    stretch = jnp.exp(affine * rng.triangular(0.12))
    x, y = x * stretch, y / stretch
    angle = affine * rng.triangular(0.26)
    x, y = x * jnp.cos(angle) - y * jnp.sin(angle), x * jnp.sin(angle) + y * jnp.cos(angle)
    y += (affine * 0.1 + slanted * 0.15) * rng.triangular(1) * x
    depth = 1 + slanted * (rng.triangular(0.13) * x + rng.triangular(0.09) * y)
    ripple = value_noise(rng.key(), frame.shape[1], 5, 2).transpose(2, 0, 1)
    points = jnp.stack([x, y]) / depth
    # Another maker's pictogram is a little larger or narrower inside the same rim.
    swell = rng.triangular(0.18) + jnp.stack([rng.triangular(0.1), rng.triangular(0.1)])
    bulge = swell[:, None, None] * points * jnp.exp(-2.5 * jnp.sum(points**2, 0) ** 2)
    return points + rng.enabled("elastic") * (bulge + rng.uniform(0.02, 0.08) * ripple)


def _background(
    rng: _RandomStream, materials: Materials, frame: _Points, on_sign: _Points
) -> Float[Array, "s s 3"]:
    """A random crop of a background, often with a pole and the edges of other signs on it."""
    span = jnp.exp(rng.uniform(-1.9, -0.3))
    across, down = (span * axis + (1 - span) * rng.uniform(-1, 1) for axis in frame)
    points = jnp.stack([across * jnp.sign(rng.uniform(-1, 1)), down])
    index = jnp.int32(rng.uniform(0, len(materials.backgrounds) - 1e-3))
    scene = geometry.bilinear_sample(materials.backgrounds, points, index) / 255

    x, y = on_sign
    pole = (abs(x) < rng.uniform(0.05, 0.13)) & (y > rng.uniform(-2.5, 0.5)) & rng.bernoulli(0.6)
    scene = jnp.where(pole[..., None], rng.uniform(0.1, 0.8), scene)
    board = (abs(x) < 1) & (y > rng.uniform(1.0, 1.2)) & rng.bernoulli(0.15)
    scene = jnp.where(board[..., None], 0.85, scene)
    radius = jnp.hypot(x, y + rng.uniform(1.95, 2.15) * jnp.sign(rng.uniform(-1, 1)))[..., None]
    neighbour = jnp.where(radius < 0.77, 0.9, jnp.array([0.7, 0.1, 0.1]))
    scene = jnp.where((radius < 1) & rng.bernoulli(0.2), neighbour, scene)
    return jnp.where(rng.enabled("background"), scene, 0.5)


def _apply_lighting(
    rng: _RandomStream, face: Array, scene: Array, alpha: Array
) -> Float[Array, "s s 3"]:
    """Lights the sign and the scene separately. Values may pass 1, for the camera to clip."""
    lit, dark, overexposed = map(rng.enabled, ("lighting", "darkness", "overexposure"))
    face_gain = jnp.exp(lit * rng.uniform(-1.0, 0.1) + dark * rng.uniform(-1.7, -0.3))
    scene_gain = jnp.exp(lit * rng.uniform(-1.3, 0.6) + dark * rng.uniform(-1.6, 0))
    backlit = dark & rng.bernoulli(0.35)
    sky = dm_pix.adjust_brightness(scene, rng.uniform(0, 1))
    scene = jnp.where(backlit, sky, light.adjust_gain(scene, scene_gain))
    face_gain *= jnp.where(backlit, rng.uniform(0.4, 1), 1)
    face_gain = jnp.where(overexposed, rng.uniform(1.0, 2.4), face_gain)
    uneven = 1 + lit * rng.uniform(0, 0.35) * value_noise(rng.key(), len(face), 3)
    floor = lit * rng.uniform(0, 0.12)  # No ink is quite black.
    face = light.adjust_gain(light.wash_out(face, floor, 1), uneven * face_gain)
    image = scene + alpha * (face - scene)
    tint = jnp.stack([rng.triangular(0.25), rng.triangular(0.12), rng.triangular(0.35)])
    haze = jnp.stack([rng.uniform(0.7, 1), rng.uniform(0.6, 1), rng.uniform(0.7, 1.3)])
    haze *= lit * rng.uniform(0, 1) ** 3 * 0.7 * jnp.minimum(face_gain, 0.4)
    image = light.adjust_gain(dm_pix.adjust_brightness(image, haze), jnp.exp(lit * tint))
    image = rng.maybe("shadow", light.add_shadow, image)
    image = rng.maybe("highlight", light.add_highlight, image)
    return rng.maybe("occlusion", damage.add_occlusion, image)


def _apply_camera(rng: _RandomStream, image: Array, distant: Array) -> Float[Array, "s s 3"]:
    image = rng.maybe("motion", damage.random_motion_blur, image)
    image = rng.maybe("blur", lambda key, x: damage.random_blur(key, x, max_sigma=0.03), image)
    downscale, upscale = damage.random_downscale(rng.key(), len(image))
    # Fringes are as coarse as the sensor's pixels, so they are worst on a distant sign's digits.
    image = jnp.where(distant, damage.resample(image, downscale), image)
    image = dm_pix.adjust_gamma(image, jnp.exp(rng.enabled("lighting") * rng.triangular(0.5)))
    image = rng.maybe("fringes", damage.add_colour_fringes, image)
    image = jnp.where(distant, damage.resample(image, upscale), image)
    image = rng.maybe("noise", damage.add_sensor_noise, image)
    image = jnp.round(255 * image) / 255
    return jnp.where(rng.enabled("histogram"), light.equalise_histogram(image), image)


def _readability(image: Array, clean: Array, weight: Float[Array, "s s"]) -> Array:
    """The weighted correlation of the sample's edges with the clean sign's."""
    step = max(1, len(image) // 24)

    def edges(picture: Array) -> Array:
        grey = picture.mean(-1)
        down = (grey[step:] - grey[:-step]) * jnp.minimum(weight[step:], weight[:-step])
        across = (grey.T[step:] - grey.T[:-step]) * jnp.minimum(weight.T[step:], weight.T[:-step])
        return jnp.stack([down, across])

    ours, ideal = edges(image), edges(clean)
    return jnp.sum(ours * ideal) * jax.lax.rsqrt(jnp.sum(ours**2) * jnp.sum(ideal**2) + 1e-9)
