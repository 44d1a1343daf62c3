"""The geometry of boxes, as left, top, right and bottom. It serves NumPy and JAX arrays alike."""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

Boxes = TypeVar("Boxes", bound=Any)
_TINY = 1e-7


def sizes(boxes: Boxes) -> Boxes:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Boxes) -> Boxes:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Boxes) -> Boxes:
    return sizes(boxes)[..., 0] * sizes(boxes)[..., 1]


def shared_area(one: Boxes, other: Boxes) -> Boxes:
    """Boxes broadcast against each other."""
    xp = (one if isinstance(one, jax.Array) else other).__array_namespace__()
    low, high = xp.maximum(one[..., :2], other[..., :2]), xp.minimum(one[..., 2:], other[..., 2:])
    sides = xp.maximum(high - low, 0)
    return sides[..., 0] * sides[..., 1]


def iou(one: Boxes, other: Boxes) -> Boxes:
    shared = shared_area(one, other)
    return shared / (areas(one) + areas(other) - shared + _TINY)


def complete_iou(one: Float[Array, "... 4"], other: Float[Array, "... 4"]) -> Float[Array, "..."]:
    """IoU, less penalties for the centres' distance and for another shape (Zheng et al., 2020)."""
    overlap = iou(one, other)
    hull = jnp.maximum(one[..., 2:], other[..., 2:]) - jnp.minimum(one[..., :2], other[..., :2])
    distance = jnp.sum((centres(one) - centres(other)) ** 2, -1) / (jnp.sum(hull**2, -1) + _TINY)
    slants = [jnp.arctan(x[..., 0] / (x[..., 1] + 1e-3)) for x in (sizes(one), sizes(other))]
    shape = (2 / jnp.pi * (slants[0] - slants[1])) ** 2
    return overlap - distance - shape * jax.lax.stop_gradient(shape / (1 - overlap + shape + _TINY))


def nms(
    boxes: Float[Array, "n 4"], is_real: Bool[Array, " n"], *, max_iou: float
) -> Bool[Array, " n"]:
    """Greedy non-maximum suppression of boxes that are given best first, whatever their classes."""
    beats = jnp.triu(iou(boxes[:, None], boxes) > max_iou, 1)
    return jax.lax.fori_loop(0, len(boxes), lambda i, kept: kept & ~(kept[i] & beats[i]), is_real)
