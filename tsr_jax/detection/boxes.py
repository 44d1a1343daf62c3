"""The geometry of boxes, as left, top, right and bottom. It serves NumPy and JAX arrays alike."""

from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

ArrayT = TypeVar("ArrayT", np.ndarray, Array)
_EPS = 1e-7


def sizes(boxes: ArrayT) -> ArrayT:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: ArrayT) -> ArrayT:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: ArrayT) -> ArrayT:
    return sizes(boxes)[..., 0] * sizes(boxes)[..., 1]


def intersection(one: ArrayT, other: ArrayT) -> ArrayT:
    """The area that two boxes share. They broadcast against each other."""
    xp = (one if isinstance(one, jax.Array) else other).__array_namespace__()
    low, high = xp.maximum(one[..., :2], other[..., :2]), xp.minimum(one[..., 2:], other[..., 2:])
    sides = xp.maximum(high - low, 0)
    return sides[..., 0] * sides[..., 1]


def iou(one: ArrayT, other: ArrayT) -> ArrayT:
    shared = intersection(one, other)
    return shared / (areas(one) + areas(other) - shared + _EPS)


def ciou(one: Float[Array, "... 4"], other: Float[Array, "... 4"]) -> Float[Array, "..."]:
    """Complete IoU: IoU less penalties for distance and aspect ratio (Zheng et al., 2020)."""
    overlap = iou(one, other)
    hull = jnp.maximum(one[..., 2:], other[..., 2:]) - jnp.minimum(one[..., :2], other[..., :2])
    distance = jnp.sum((centres(one) - centres(other)) ** 2, -1) / (jnp.sum(hull**2, -1) + _EPS)
    slants = [jnp.arctan(x[..., 0] / (x[..., 1] + 1e-3)) for x in (sizes(one), sizes(other))]
    shape = (2 / jnp.pi * (slants[0] - slants[1])) ** 2
    return overlap - distance - shape * jax.lax.stop_gradient(shape / (1 - overlap + shape + _EPS))


def nms(
    boxes: Float[Array, "n 4"], valid: Bool[Array, " n"], *, max_iou: float
) -> Bool[Array, " n"]:
    """Greedy non-maximum suppression of boxes that are given best first, whatever their classes."""
    hides = jnp.triu(iou(boxes[:, None], boxes) > max_iou, 1)
    return jax.lax.fori_loop(0, len(boxes), lambda i, kept: kept & ~(kept[i] & hides[i]), valid)
