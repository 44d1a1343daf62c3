"""The softmax head, and the angular-margin head and loss of Kim, Park and Lee (2023).

The loss combines SphereFace's multiplicative margin (m1) with CosFace's additive one (m2).
Every parameter that belongs to a class has the class on its last axis, in a module named
`CLASS_LAYER`. No head sees a label: the margin is in the loss.
"""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, ScalarLike

from tsr_jax.models.layers import Mode, batch_norm

CLASS_LAYER = "classes"
# The slope of arccos is infinite at 1 and -1.
_MAX_COSINE = 1 - 1e-6


class SoftmaxHead(nn.Module):
    class_count: int

    @nn.compact
    def __call__(self, features: Float[Array, "n d"], mode: Mode) -> Float[Array, "n classes"]:
        init = nn.initializers.normal(0.01)
        return nn.Dense(self.class_count, kernel_init=init, name=CLASS_LAYER)(jnp.float32(features))


class AngularHead(nn.Module):
    """Logits are `scale` times the cosine between the embedding and each class's weights."""

    class_count: int
    scale: float

    @nn.compact
    def __call__(self, features: Float[Array, "n d"], mode: Mode) -> Float[Array, "n classes"]:
        # Features that come from a ReLU would otherwise crowd into one corner of the sphere.
        embeddings = batch_norm(features, mode)
        return self.scale * CosineLayer(self.class_count, name=CLASS_LAYER)(embeddings)


class CosineLayer(nn.Module):
    """A dense layer without bias whose input and weights are L2-normalised."""

    class_count: int

    @nn.compact
    def __call__(self, embeddings: Float[Array, "n d"]) -> Float[Array, "n classes"]:
        shape = (embeddings.shape[-1], self.class_count)
        return cosines(embeddings, self.param("kernel", nn.initializers.normal(0.1), shape))


def cosines(
    embeddings: Float[Array, "n d"], weights: Float[Array, "d classes"]
) -> Float[Array, "n classes"]:
    """Cosine similarities, in float32 whatever the inputs, and zero for a zero vector."""

    def l2_normalise(vectors: Array, axis: int) -> Array:
        vectors = vectors.astype(jnp.float32)
        return vectors * jax.lax.rsqrt(jnp.sum(vectors**2, axis, keepdims=True) + 1e-12)

    return jnp.matmul(l2_normalise(embeddings, -1), l2_normalise(weights, 0), precision="highest")


def logits_and_targets(
    logits: Float[Array, "n k"],
    labels: Int[Array, " n"],
    margin: Mapping[str, Any] | None,
    *,
    with_unknown: bool,
) -> tuple[Array, Array]:
    """Gives the logits and one-hot targets for a cross-entropy. `margin` goes to `margin_logits`.

    `with_unknown` appends a logit fixed at zero, which is the target of the label -1. A sign's
    logit then learns to be above zero, and every logit of an unknown to be below.
    """
    targets = jax.nn.one_hot(labels, logits.shape[-1])
    if margin:
        logits = margin_logits(logits, targets > 0, **margin)
    if with_unknown:
        logits = jnp.pad(logits, ((0, 0), (0, 1)))
        targets = jnp.concatenate([targets, labels[:, None] < 0], -1)
    return logits, targets


def margin_logits(
    logits: Float[Array, "n classes"],
    is_target: Bool[Array, "n classes"],
    *,
    scale: ScalarLike,
    m1: ScalarLike,
    m2: ScalarLike,
) -> Float[Array, "n classes"]:
    """Gives each target `scale * (cos(m1 * theta) - m2)`: SphereFace's m1, and CosFace's m2.

    The cross-entropy of the result is the paper's Eq. 2. Past `m1 * theta = pi` the cosine would
    rise again and reward a worse answer, so it is mirrored there, as in SphereFace.
    """
    target = jnp.sum(logits, -1, where=is_target, keepdims=True) / scale
    angle = m1 * jnp.arccos(jnp.clip(target, -_MAX_COSINE, _MAX_COSINE))
    half_turns = jnp.floor(angle / jnp.pi)
    falling = jnp.cos(angle - half_turns * jnp.pi) - 2 * half_turns
    return jnp.where(is_target, scale * (falling - m2), logits)
