"""The quadratic classifier of Hillebrand et al., with its sign-or-garbage filter."""

from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from tsr_jax.models.classifier import Outputs

# Turns estimates of probability into logits. A difference of 0.22 gives odds of nine to one.
_LOGIT_SCALE = 10.0
# Subtracted from every logit of what the filter calls garbage (no sign). Ranks stay the same.
GARBAGE_PENALTY = 1000.0


def quadratic_terms(components: Float[ArrayLike, "n d"]) -> Float[Array, "n terms"]:
    """One, each component, and each product of two: 351 terms for 25 components."""
    linear = jnp.pad(jnp.asarray(components), ((0, 0), (1, 0)), constant_values=1)
    left, right = np.triu_indices(linear.shape[1])
    return linear[:, left] * linear[:, right]


def logits(params: Mapping[str, Array], terms: Float[ArrayLike, "n terms"]) -> Float[Array, "n k"]:
    """The filter's output is negative for garbage."""
    estimates = jnp.matmul(terms, params["classes"], precision="highest")
    is_garbage = jnp.matmul(terms, params["filter"], precision="highest") < 0
    return _LOGIT_SCALE * jnp.clip(estimates, -10, 10) - GARBAGE_PENALTY * is_garbage[:, None]


def outputs(params: Mapping[str, Array], images: Float[Array, "n h w 1"]) -> Outputs[Array]:
    """The embedding is the principal components."""
    centred = images.reshape(len(images), -1) - params["mean"]
    components = jnp.matmul(centred, params["axes"], precision="highest")
    return Outputs(logits(params, quadratic_terms(components)), components)
