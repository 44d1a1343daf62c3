"""From stored pixels to the network's input, with or without augmentation."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from tsr_jax.augment import damage, geometry, light, normalise, random_apply
from tsr_jax.signs.recipe import Architecture, Augmentation

_NORMALISATIONS = {
    "local_contrast": normalise.with_local_contrast,
    "halved_grey": normalise.halved_grey,
}


@dataclasses.dataclass(frozen=True)
class Preprocessing:
    """A model stores this, and so keeps its meaning when our defaults change.

    Attributes:
        stored_size: The side to which the host stretches a decoded image.
        image_size: The side of the network's input.
        view_share: The centre crop: the share of each side that the network sees. The rest is a
            margin into which augmentation can move.
        normalisation: A key of `_NORMALISATIONS`.
    """

    stored_size: int
    image_size: int
    view_share: float
    normalisation: str

    @classmethod
    def of(cls, architecture: Architecture) -> Self:
        size = architecture.image_size
        return cls(size * 5 // 4, size, architecture.view_share, "local_contrast")

    @classmethod
    def grey(cls, view_share: float) -> Self:
        """The 17x17 grey values of Hillebrand et al."""
        return cls(40, 34, view_share, "halved_grey")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one input to the network."""
        image = jax.ShapeDtypeStruct((self.image_size, self.image_size, 3), jnp.float32)
        return tuple(jax.eval_shape(self.normalise, image).shape)

    def normalise(self, image: Float[Array, "size size 3"]) -> Float[Array, "size size c"]:
        return _NORMALISATIONS[self.normalisation](image)

    def eval_transform(
        self, pixels: UInt8[Array, "stored stored 3"]
    ) -> Float[Array, "size size c"]:
        homography = geometry.centre_homography(self.view_share)
        return self.normalise(geometry.warp(pixels / 255, homography, self.image_size))

    def train_transform(
        self, key: PRNGKeyArray, pixels: UInt8[Array, "stored stored 3"], config: Augmentation
    ) -> Float[Array, "size size 3"]:
        """The augmented image, not yet normalised."""
        transforms = (
            (config.occlusion, damage.add_occlusion),
            (config.shadow, light.add_shadow),
            (config.highlight, light.add_highlight),
            (config.colour, light.random_colour),
            (config.exposure, light.random_exposure),
            (config.blur, damage.random_blur),
            (config.noise, damage.add_noise),
        )
        warp_key, draw_key, *keys = jax.random.split(key, 2 + len(transforms))
        homography = geometry.centre_homography(self.view_share) @ geometry.random_homography(
            warp_key,
            max_rotation_deg=18 * config.viewpoint,
            max_zoom=0.22 * config.viewpoint,
            max_shift=0.1 * config.viewpoint,
            max_skew=0.12 * config.viewpoint,
        )
        image = geometry.warp(pixels / 255, homography, self.image_size)
        draws = jax.random.uniform(draw_key, (len(transforms),))
        return random_apply(keys, draws, image, transforms)
