"""Pure functions on one image with values in [0, 1]. Random ones take the key first."""

from collections.abc import Callable, Sequence

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

Transform = Callable[[PRNGKeyArray, Array], Array]


def random_apply(
    keys: Sequence[Array], draws: Array, image: Array, transforms: Sequence[tuple[float, Transform]]
) -> Array:
    """Applies each `(probability, transform)` whose uniform draw is below its probability."""
    for key, draw, (probability, transform) in zip(keys, draws, transforms, strict=True):
        if probability:
            image = jnp.where(draw < probability, transform(key, image), image)
    return image
