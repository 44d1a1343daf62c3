"""Paints drawings into a crop, and photographs it again. All of this runs inside the step."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from tsr_jax.augment import damage, geometry, light, surface
from tsr_jax.augment.texture import smooth_noise
from tsr_jax.detection.recipe import Camera
from tsr_jax.detection.training.crop_sampler import Crop
from tsr_jax.detection.training.targets import EMPTY

# A drawing is shrunk by this within its square, so that it has room to turn.
_ROOM = 1.2


def photograph(key: PRNGKeyArray, cut: Crop, camera: Camera) -> Crop:
    """Gives the finished image, from 0 to 1, with the drawings' boxes after its own."""
    paint_key, dice_key, *keys = jax.random.split(key, 6)
    cut = cut._replace(image=cut.image / 255)
    if cut.drawings is not None:
        if camera.dark_paint:
            drawings = _darken(jax.random.fold_in(dice_key, 2), cut.drawings, camera.dark_paint)
            cut = cut._replace(drawings=drawings)
        cut = _paint(paint_key, cut)
    image = cut.image
    changes: tuple[tuple[float, Callable[[PRNGKeyArray, Array], Array]], ...] = (
        (camera.shadow, light.add_shadow),
        (camera.colour, light.random_colour),
        (camera.exposure, functools.partial(light.random_exposure, strength=0.7)),
        (camera.noise, damage.add_noise),
    )
    dice = jax.random.uniform(dice_key, (len(changes),))
    for (chance, change), change_key, die in zip(changes, keys, dice, strict=True):
        if chance:
            image = jnp.where(die < chance, change(change_key, image), image)
    if camera.bad_light:
        die_key, light_key = jax.random.split(jax.random.fold_in(dice_key, 1))
        is_bad = jax.random.uniform(die_key) < camera.bad_light
        image = jnp.where(is_bad, light.random_bad_light(light_key, image), image)
    return cut._replace(image=image)


def _darken(key: PRNGKeyArray, drawings: Array, chance: float) -> Array:
    """A real red rim can be as dark as the trees behind it, and is part of the box all the same."""
    die, depth = jax.random.uniform(key, (2, len(drawings), 1, 1, 1))
    colour = drawings[..., :3].astype(jnp.float32)
    chroma = jnp.ptp(colour, -1, keepdims=True) / 255
    colour *= 1 - (die < chance) * (0.3 + 0.55 * depth) * chroma
    return jnp.concatenate([colour, drawings[..., 3:]], -1)


def _paint(key: PRNGKeyArray, cut: Crop) -> Crop:
    keys = jax.random.split(key, (2, len(cut.drawings)))
    faces, extents = jax.vmap(_face)(keys[0], cut.drawings / 255, cut.drawn_labels == EMPTY)
    centres, halves = (cut.places_xyxy[:, 2:] + sign * cut.places_xyxy[:, :2] for sign in (1, -1))
    centres, halves = centres / 2, halves / 2
    found = jnp.tile(centres, 2) + _ROOM * jnp.tile(halves, 2) * extents
    dice = jax.vmap(lambda key: jax.random.uniform(key, (16,)))(keys[1])
    image, ambient = cut.image, cut.image.mean()
    # Every pole and board goes behind every sign.
    for slot in range(len(faces)):
        is_used = cut.drawings[slot, ..., 3].any()
        image = _mount(image, centres[slot], halves[slot], dice[slot, :8], is_used, ambient)
    for slot in range(len(faces)):
        image = _put(image, faces[slot], centres[slot], halves[slot], dice[slot, 8:], ambient)
    labels = jnp.concatenate([cut.labels, cut.drawn_labels])
    return Crop(image.clip(0, 1), jnp.concatenate([cut.boxes_xyxy, found]), labels)


def _face(
    key: PRNGKeyArray, drawing: Float[Array, "s s 4"], is_decoy: Bool[Array, ""]
) -> tuple[Float[Array, "s s 4"], Float[Array, " 4"]]:
    """A worn and turned drawing, and its box from -1 to 1.

    A decoy has a sign's outline and no face, so that being painted in does not make a sign.
    """
    view_key, dice_key, noise_key, *keys = jax.random.split(key, 7)
    dice, size = jax.random.uniform(dice_key, (10,)), len(drawing)
    alpha = drawing[..., 3:]
    face = surface.random_paint(keys[0], drawing[..., :3] + 1 - alpha)
    wear = ((0.3, surface.random_fading), (0.4, surface.add_dirt), (0.15, damage.add_occlusion))
    for (chance, change), change_key, die in zip(wear, keys[1:], dice[:3], strict=True):
        face = jnp.where(die < chance, change(change_key, face), face)
    noise = smooth_noise(noise_key, size, 4, 2)
    blank = dice[3] * (0.7 + dice[4] * (dice[5:8] - 0.5)) + 0.5 * dice[8] ** 2 * noise[..., 1:]
    face = jnp.where(is_decoy, blank.clip(0, 1), face) * (1 + 0.3 * dice[9] * noise[..., :1])

    view = geometry.random_homography(
        view_key, max_rotation_deg=12, max_zoom=0, max_shift=0, max_skew=0.08
    ) @ geometry.centre_homography(_ROOM)
    turned = geometry.warp(jnp.concatenate([face * alpha, alpha], -1), view, size)
    x, y = geometry.pixel_centres(size)
    solid = turned[..., 3] > 0.5
    low = [jnp.min(axis, initial=0, where=solid) - 1 / size for axis in (x, y)]
    high = [jnp.max(axis, initial=0, where=solid) + 1 / size for axis in (x, y)]
    return turned, jnp.stack([*low, *high])


def _mount(
    image: Array, centre: Array, half: Array, dice: Array, is_used: Array, ambient: Array
) -> Array:
    """Adds a pole, and perhaps a board behind the sign or a plate under it."""
    x, y = ((jnp.arange(len(image)) + 0.5 - centre[axis]) / half[axis] for axis in range(2))

    def cover(across: Array, down: Array) -> Array:
        """From how far inside each column and row are."""
        soft = [
            jnp.clip(0.5 + 0.6 * inside * h, 0, 1)
            for inside, h in zip((across, down), half, strict=True)
        ]
        return is_used * (soft[1][:, None] * soft[0])[..., None]

    pole = cover(0.05 + 0.08 * dice[0] - abs(x), y + 1.3 * dice[1] - 0.3) * (dice[2] < 0.7)
    image += pole * (2 * ambient * (0.2 + 0.6 * dice[3]) - image)
    backing = cover(1.1 + 0.5 * dice[4] - abs(x), 1.2 + 0.8 * dice[5] - abs(y - 0.5 * dice[5]))
    board = backing * (dice[6] < 0.12)
    return image + board * (jnp.minimum(2.5 * ambient * dice[7] ** 0.5, 1) - image)


def _put(
    image: Array, face: Array, centre: Array, half: Array, dice: Array, ambient: Array
) -> Array:
    """Lights a face, then scales, blurs and places it by one matrix for each axis."""
    gain = jnp.exp(-1.9 * dice[0] ** 2 + 0.9 * (dice[1] < 0.15)) * (0.5 + ambient)
    haze = 0.02 + 0.35 * dice[2] ** 3
    tint = jnp.exp(0.3 * (dice[3] - 0.5) * jnp.array([1, 0, -1.3]))
    colour = jnp.minimum((face[..., :3] + haze * face[..., 3:]) * gain * tint, face[..., 3:])
    face = jnp.concatenate([colour, face[..., 3:]], -1)

    def weights(axis: int) -> Array:
        pitch = 2 * _ROOM * half[axis] / len(face)
        sigma = jnp.maximum(0.35 + 0.55 * dice[4] + 0.9 * dice[5 + axis] ** 4, 0.55 * pitch)
        knots = centre[axis] + pitch * (jnp.arange(len(face)) + 0.5 - len(face) / 2)
        distance = (jnp.arange(len(image))[:, None] + 0.5 - knots) / sigma
        # Cut off, since products with denormal numbers are very slow on a CPU.
        bell = jnp.where(abs(distance) < 4, jnp.exp(-0.5 * distance**2), 0)
        return bell * pitch / (sigma * (2 * jnp.pi) ** 0.5)

    placed = jnp.einsum("yh,hwc,xw->yxc", weights(1), face, weights(0))
    return image * (1 - jnp.minimum(placed[..., 3:], 1)) + placed[..., :3]
