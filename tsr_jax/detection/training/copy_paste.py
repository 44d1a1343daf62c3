"""Copy-paste of drawings into a crop, then photometric augmentation, all inside the step."""

import functools

import dm_pix
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from tsr_jax.augment import damage, geometry, light, random_apply, surface
from tsr_jax.augment.texture import value_noise
from tsr_jax.detection.recipe import Camera
from tsr_jax.detection.training.crop_sampler import Crop
from tsr_jax.detection.training.targets import EMPTY

# A drawing is shrunk by this within its square, so that it has room to rotate.
_PADDING = 1.2


def augment_crop(key: PRNGKeyArray, crop: Crop, camera: Camera) -> Crop:
    """Gives the augmented image, from 0 to 1. The pasted drawings' boxes follow the crop's own."""
    paste_key, draw_key, *keys = jax.random.split(key, 6)
    crop = crop._replace(image=crop.image / 255)
    if crop.drawings is not None:
        if camera.dark_paint:
            drawings = _darken(jax.random.fold_in(draw_key, 2), crop.drawings, camera.dark_paint)
            crop = crop._replace(drawings=drawings)
        crop = _paste_all(paste_key, crop)
    transforms = (
        (camera.shadow, light.add_shadow),
        (camera.colour, light.random_colour),
        (camera.exposure, functools.partial(light.random_exposure, strength=0.7)),
        (camera.noise, damage.add_noise),
    )
    draws = jax.random.uniform(draw_key, (len(transforms),))
    image = random_apply(keys, draws, crop.image, transforms)
    if camera.bad_light:
        chance_key, light_key = jax.random.split(jax.random.fold_in(draw_key, 1))
        is_bad = jax.random.uniform(chance_key) < camera.bad_light
        image = jnp.where(is_bad, light.random_bad_light(light_key, image), image)
    return crop._replace(image=image)


def _darken(key: PRNGKeyArray, drawings: Array, chance: float) -> Array:
    """Darkens coloured parts: a real red rim can be as dark as the trees, yet is in the box."""
    draw, depth = jax.random.uniform(key, (2, len(drawings), 1, 1, 1))
    colour = drawings[..., :3].astype(jnp.float32)
    chroma = jnp.ptp(colour, -1, keepdims=True) / 255
    colour = light.adjust_gain(colour, 1 - (draw < chance) * (0.3 + 0.55 * depth) * chroma)
    return jnp.concatenate([colour, drawings[..., 3:]], -1)


def _paste_all(key: PRNGKeyArray, crop: Crop) -> Crop:
    keys = jax.random.split(key, (2, len(crop.drawings)))
    is_decoy = crop.drawn_labels == EMPTY
    faces, extents = jax.vmap(_augment_drawing)(keys[0], crop.drawings / 255, is_decoy)
    low, high = crop.places_xyxy[:, :2], crop.places_xyxy[:, 2:]
    centres, halves = (high + low) / 2, (high - low) / 2
    boxes_xyxy = jnp.tile(centres, 2) + _PADDING * jnp.tile(halves, 2) * extents
    draws = jax.vmap(lambda key: jax.random.uniform(key, (16,)))(keys[1])
    image, ambient = crop.image, crop.image.mean()
    # Every pole and board goes behind every sign.
    for slot in range(len(faces)):
        is_used = crop.drawings[slot, ..., 3].any()
        image = _add_mounting(image, centres[slot], halves[slot], draws[slot, :8], is_used, ambient)
    for slot in range(len(faces)):
        image = _paste(image, faces[slot], centres[slot], halves[slot], draws[slot, 8:], ambient)
    labels = jnp.concatenate([crop.labels, crop.drawn_labels])
    return Crop(image.clip(0, 1), jnp.concatenate([crop.boxes_xyxy, boxes_xyxy]), labels)


def _augment_drawing(
    key: PRNGKeyArray, drawing: Float[Array, "s s 4"], is_decoy: Bool[Array, ""]
) -> tuple[Float[Array, "s s 4"], Float[Array, " 4"]]:
    """A weathered and warped drawing, and its box from -1 to 1.

    A decoy has a sign's outline and no face, so that paste artefacts do not signal a sign.
    """
    warp_key, draw_key, noise_key, *keys = jax.random.split(key, 7)
    draws, size = jax.random.uniform(draw_key, (10,)), len(drawing)
    alpha = drawing[..., 3:]
    face = surface.random_paint(keys[0], drawing[..., :3] + 1 - alpha)
    wear = ((0.3, surface.random_fading), (0.4, surface.add_dirt), (0.15, damage.add_occlusion))
    face = random_apply(keys[1:], draws[:3], face, wear)
    noise = value_noise(noise_key, size, 4, 2)
    blank = draws[3] * (0.7 + draws[4] * (draws[5:8] - 0.5)) + 0.5 * draws[8] ** 2 * noise[..., 1:]
    face = jnp.where(is_decoy, blank.clip(0, 1), face)
    face = light.adjust_gain(face, 1 + 0.3 * draws[9] * noise[..., :1])

    homography = geometry.random_homography(
        warp_key, max_rotation_deg=12, max_zoom=0, max_shift=0, max_skew=0.08
    ) @ geometry.centre_homography(_PADDING)
    warped = geometry.warp(jnp.concatenate([face * alpha, alpha], -1), homography, size)
    x, y = geometry.pixel_centres(size)
    solid = warped[..., 3] > 0.5
    low = [jnp.min(axis, initial=0, where=solid) - 1 / size for axis in (x, y)]
    high = [jnp.max(axis, initial=0, where=solid) + 1 / size for axis in (x, y)]
    return warped, jnp.stack([*low, *high])


def _add_mounting(
    image: Array, centre: Array, half: Array, draws: Array, is_used: Array, ambient: Array
) -> Array:
    """Adds a pole, and perhaps a board behind the sign or a plate under it."""
    x, y = ((jnp.arange(len(image)) + 0.5 - centre[axis]) / half[axis] for axis in range(2))

    def mask(across: Array, down: Array) -> Array:
        """The soft mask of a rectangle, from each column's and row's distance inside it."""
        columns = jnp.clip(0.5 + 0.6 * across * half[0], 0, 1)
        rows = jnp.clip(0.5 + 0.6 * down * half[1], 0, 1)
        return is_used * (rows[:, None] * columns)[..., None]

    pole = mask(0.05 + 0.08 * draws[0] - abs(x), y + 1.3 * draws[1] - 0.3) * (draws[2] < 0.7)
    image += pole * (2 * ambient * (0.2 + 0.6 * draws[3]) - image)
    backing = mask(1.1 + 0.5 * draws[4] - abs(x), 1.2 + 0.8 * draws[5] - abs(y - 0.5 * draws[5]))
    board = backing * (draws[6] < 0.12)
    return image + board * (jnp.minimum(2.5 * ambient * draws[7] ** 0.5, 1) - image)


def _paste(
    image: Array, face: Array, centre: Array, half: Array, draws: Array, ambient: Array
) -> Array:
    """Lights a face, then scales, blurs and places it by one matrix for each axis."""
    gain = jnp.exp(-1.9 * draws[0] ** 2 + 0.9 * (draws[1] < 0.15)) * (0.5 + ambient)
    haze = 0.02 + 0.35 * draws[2] ** 3
    tint = jnp.exp(0.3 * (draws[3] - 0.5) * jnp.array([1, 0, -1.3]))
    colour, alpha = face[..., :3], face[..., 3:]
    colour = light.adjust_gain(dm_pix.adjust_brightness(colour, haze * alpha), gain * tint)
    face = jnp.concatenate([jnp.minimum(colour, alpha), alpha], -1)

    def weights(axis: int) -> Array:
        pitch = 2 * _PADDING * half[axis] / len(face)
        sigma = jnp.maximum(0.35 + 0.55 * draws[4] + 0.9 * draws[5 + axis] ** 4, 0.55 * pitch)
        knots = centre[axis] + pitch * (jnp.arange(len(face)) + 0.5 - len(face) / 2)
        distance = (jnp.arange(len(image))[:, None] + 0.5 - knots) / sigma
        # Cut off, since products with denormal numbers are very slow on a CPU.
        gaussian = jnp.where(abs(distance) < 4, jnp.exp(-0.5 * distance**2), 0)
        return gaussian * pitch / (sigma * (2 * jnp.pi) ** 0.5)

    placed = jnp.einsum("yh,hwc,xw->yxc", weights(1), face, weights(0))
    return image * (1 - jnp.minimum(placed[..., 3:], 1)) + placed[..., :3]
