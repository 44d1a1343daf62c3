"""One synthetic sample, in the order of the real thing: the sign, its scene, the light, the camera.

The processes are those of Cortés et al., section III-B, and others that real photos call for.
Their ranges were set by looking at GTSRB's training images.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, ScalarLike

from tsr_jax.augment import damage, geometry, light, surface
from tsr_jax.augment.texture import smooth_noise

# Under this correlation with the clean sign's edges, a sample counts as unreadable.
_MIN_READABLE = 0.34


class Materials(NamedTuple):
    """What the generator keeps on the device.

    Attributes:
        drawings: uint8 `n s s 4`, with premultiplied alpha.
        backgrounds: uint8 `m b b 3`.
        chances: `Processes`, by name.
    """

    drawings: Any
    backgrounds: Any
    chances: Mapping[str, Any]


class _Dice:
    """Deals out one sample's random numbers, and decides which processes it gets."""

    def __init__(self, key: PRNGKeyArray, chances: Mapping[str, Any]) -> None:
        keys = jax.random.split(key, 24)
        # One draw for all the scalars: each separate draw adds to the compilation.
        numbers = jax.random.uniform(keys[0], (96,))
        self._keys = (keys[index] for index in range(1, len(keys)))
        self._numbers = (numbers[index] for index in range(len(numbers)))
        self._chances = chances

    def key(self) -> PRNGKeyArray:
        return next(self._keys)

    def between(self, low: float, high: float) -> Array:
        return low + (high - low) * next(self._numbers)

    def around_zero(self, most: float) -> Array:
        return most * (next(self._numbers) - next(self._numbers))

    def wants(self, process: str) -> Array:
        return jnp.asarray(next(self._numbers) < self._chances[f"synth_{process}"])

    def maybe(
        self, process: str, change: Callable[[PRNGKeyArray, Array], Array], image: Array
    ) -> Array:
        return jnp.where(self.wants(process), change(self.key(), image), image)


def generate(
    key: PRNGKeyArray,
    materials: Materials,
    drawing: ScalarLike,
    *,
    size: int,
    view_share: float = 1,
) -> Float[Array, "size size 3"]:
    """Makes the middle `view_share` of a crop of the drawing at an index."""
    dice = _Dice(key, materials.chances)
    frame = geometry.pixel_centres(size) * view_share
    distant = dice.wants("low_resolution")
    points = _onto_sign(dice, frame, distant)
    sign = geometry.sample(materials.drawings, points, drawing) / 255
    alpha = sign[..., 3:]
    # Beyond its edge the face is white, so that thinning a stroke does not eat the rim.
    clean = sign[..., :3] + 1 - alpha

    face = dice.maybe("morphology", surface.random_morphology, clean)
    face = dice.maybe("paint", surface.random_paint, face)
    mild_face = face
    face = dice.maybe("fading", surface.random_fading, face)
    face = dice.maybe("dirt", surface.add_dirt, face)
    face = dice.maybe("sticker", surface.add_sticker, face)
    scene = _scene(dice, materials.backgrounds, frame, points)
    mild = scene + alpha * (mild_face - scene)

    image = _photograph(dice, _light(dice, face, scene, alpha), distant)
    # The pictogram counts most: a rim survives almost anything.
    inner = (alpha[..., 0] > 0.99) * jnp.exp(-2 * jnp.sum(points**2, 0))
    unreadable = (_readability(image, clean, inner) < _MIN_READABLE) & (alpha.max() > 0)
    return jnp.where(unreadable & dice.wants("filter"), mild, image)


def _onto_sign(dice: _Dice, frame: Float[Array, "2 s s"], distant: Array) -> Float[Array, "2 s s"]:
    """Where each pixel falls on the drawing, so that all geometry is one resampling."""
    affine, slanted, odd_crop = (dice.wants(name) for name in ("affine", "perspective", "padding"))
    # A margin of a few pixels takes more of a distant sign's crop.
    usual = jnp.where(distant, dice.around_zero(0.14) - 0.13, dice.around_zero(0.22))
    fill = jnp.where(odd_crop, dice.between(0.48, 1.1), 0.76 + affine * usual)
    stray = affine * 0.13 + odd_crop * 0.14
    x, y = ((axis - stray * dice.around_zero(1)) / fill for axis in frame)
    stretch = jnp.exp(affine * dice.around_zero(0.12))
    x, y = x * stretch, y / stretch
    angle = affine * dice.around_zero(0.26)
    x, y = x * jnp.cos(angle) - y * jnp.sin(angle), x * jnp.sin(angle) + y * jnp.cos(angle)
    y += (affine * 0.1 + slanted * 0.15) * dice.around_zero(1) * x
    depth = 1 + slanted * (dice.around_zero(0.13) * x + dice.around_zero(0.09) * y)
    ripple = smooth_noise(dice.key(), frame.shape[1], 5, 2).transpose(2, 0, 1)
    points = jnp.stack([x, y]) / depth
    # Another maker's pictogram is a little larger or narrower inside the same rim.
    swell = dice.around_zero(0.18) + jnp.stack([dice.around_zero(0.1), dice.around_zero(0.1)])
    bulge = swell[:, None, None] * points * jnp.exp(-2.5 * jnp.sum(points**2, 0) ** 2)
    return points + dice.wants("elastic") * (bulge + dice.between(0.02, 0.08) * ripple)


def _scene(
    dice: _Dice, backgrounds: Array, frame: Float[Array, "2 s s"], on_sign: Float[Array, "2 s s"]
) -> Float[Array, "s s 3"]:
    """A piece of a background, often with a pole and the edges of other signs on it."""
    span = jnp.exp(dice.between(-1.9, -0.3))
    across, down = (span * axis + (1 - span) * dice.between(-1, 1) for axis in frame)
    points = jnp.stack([across * jnp.sign(dice.between(-1, 1)), down])
    index = jnp.int32(dice.between(0, len(backgrounds) - 1e-3))
    scene = geometry.sample(backgrounds, points, index) / 255

    x, y = on_sign
    pole = (
        (abs(x) < dice.between(0.05, 0.13))
        & (y > dice.between(-2.5, 0.5))
        & (dice.between(0, 1) < 0.6)
    )
    scene = jnp.where(pole[..., None], dice.between(0.1, 0.8), scene)
    board = (abs(x) < 1) & (y > dice.between(1.0, 1.2)) & (dice.between(0, 1) < 0.15)
    scene = jnp.where(board[..., None], 0.85, scene)
    radius = jnp.hypot(x, y + dice.between(1.95, 2.15) * jnp.sign(dice.between(-1, 1)))[..., None]
    neighbour = jnp.where(radius < 0.77, 0.9, jnp.array([0.7, 0.1, 0.1]))
    scene = jnp.where((radius < 1) & (dice.between(0, 1) < 0.2), neighbour, scene)
    return jnp.where(dice.wants("background"), scene, 0.5)


def _light(dice: _Dice, face: Array, scene: Array, alpha: Array) -> Float[Array, "s s 3"]:
    """Lights the sign and the scene apart. Values may pass 1, for the camera to clip."""
    lit, dark, burnt = (dice.wants(name) for name in ("lighting", "darkness", "overexposure"))
    on_face = jnp.exp(lit * dice.between(-1.0, 0.1) + dark * dice.between(-1.7, -0.3))
    on_scene = jnp.exp(lit * dice.between(-1.3, 0.6) + dark * dice.between(-1.6, 0))
    against_the_sky = dark & (dice.between(0, 1) < 0.35)
    scene = jnp.where(against_the_sky, scene + dice.between(0, 1), scene * on_scene)
    on_face *= jnp.where(against_the_sky, dice.between(0.4, 1), 1)
    on_face = jnp.where(burnt, dice.between(1.0, 2.4), on_face)
    uneven = 1 + lit * dice.between(0, 0.35) * smooth_noise(dice.key(), len(face), 3)
    floor = lit * dice.between(0, 0.12)  # No ink is quite black.
    face = (floor + (1 - floor) * face) * uneven * on_face
    image = scene + alpha * (face - scene)
    tint = jnp.stack([dice.around_zero(0.25), dice.around_zero(0.12), dice.around_zero(0.35)])
    haze = jnp.stack([dice.between(0.7, 1), dice.between(0.6, 1), dice.between(0.7, 1.3)])
    image += lit * dice.between(0, 1) ** 3 * 0.7 * jnp.minimum(on_face, 0.4) * haze
    image = dice.maybe("shadow", light.add_shadow, image * jnp.exp(lit * tint))
    image = dice.maybe("highlight", light.add_highlight, image)
    return dice.maybe("occlusion", damage.add_occlusion, image)


def _photograph(dice: _Dice, image: Array, distant: Array) -> Float[Array, "s s 3"]:
    image = dice.maybe("motion", damage.random_motion_blur, image)
    image = dice.maybe("blur", lambda key, x: damage.random_blur(key, x, max_sigma=0.03), image)
    grid = damage.random_sensor_grid(dice.key(), len(image))
    # Fringes are as coarse as the sensor's pixels, so they are worst on a distant sign's digits.
    image = jnp.where(distant, damage.resample(image, grid[0]), image)
    image = jnp.clip(image, 0, 1) ** jnp.exp(dice.wants("lighting") * dice.around_zero(0.5))
    image = dice.maybe("fringes", damage.add_colour_fringes, image)
    image = jnp.where(distant, damage.resample(image, grid[1]), image)
    image = dice.maybe("noise", damage.add_sensor_noise, image)
    image = jnp.round(255 * image) / 255
    return jnp.where(dice.wants("histogram"), light.equalise(image), image)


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
