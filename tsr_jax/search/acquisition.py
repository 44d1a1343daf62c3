"""Expected improvement, and the point where it is highest. Call these under `jax.enable_x64()`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import norm
from jaxtyping import Array, Float, Scalar, ScalarLike
from scipy import optimize
from scipy.stats import qmc

from tsr_jax.search.gaussian_process import Hyperparameters, Observations, posterior

# Below this many standard deviations, five terms of the series are good to 1e-9.
_TAIL = -20.0
_GLOBAL_SAMPLES, _LOCAL_SAMPLES, _RESTARTS = 1024, 256, 6


def log_expected_improvement(
    mean: Float[Array, " k"], stddev: Float[Array, " k"], best: ScalarLike
) -> Float[Array, " k"]:
    """The logarithm of `E[max(best - f, 0)]`, for a normal `f`.

    The plain form, `stddev * (pdf(z) + z * cdf(z))`, is zero from z = -38 on and gives a search no
    gradient to follow. In the tail we take `pdf(z) * (1/z^2 - 3/z^4 + 15/z^6 - ...)` in logarithms.
    """
    z = (best - mean) / stddev
    near, far = jnp.maximum(z, _TAIL), jnp.minimum(z, _TAIL)
    plain = jnp.log(norm.pdf(near) + near * norm.cdf(near))
    series = jnp.polyval(jnp.array([945.0, -105, 15, -3, 1, 0]), far**-2)
    return jnp.log(stddev) + jnp.where(z > _TAIL, plain, norm.logpdf(far) + jnp.log(series))


@jax.jit
def log_acquisition(
    points: Float[Array, "k d"],
    hyper: Hyperparameters,
    observations: Observations,
    best: ScalarLike,
) -> Float[Array, " k"]:
    mean, stddev = posterior(hyper, observations, points)
    return log_expected_improvement(mean, stddev, best)


@jax.jit
@jax.value_and_grad
def _negative_acquisition(points: Float[Array, "k d"], *arguments: object) -> Scalar:
    return -log_acquisition(points, *arguments).sum()


def ranked_candidates(
    hyper: Hyperparameters,
    observations: Observations,
    best: float,
    incumbent: Float[np.ndarray, " d"],
    rng: np.random.Generator,
) -> Float[np.ndarray, "k d"]:
    """Points of the unit cube, highest acquisition first: samples, and L-BFGS-B's maxima."""
    radius = 10 ** rng.uniform(-3, -0.7, (_LOCAL_SAMPLES, 1))
    offsets = radius * rng.standard_normal((_LOCAL_SAMPLES, len(incumbent)))
    nearby = np.clip(incumbent + offsets, 0, 1)
    points = np.concatenate([qmc.Sobol(len(incumbent), seed=rng).random(_GLOBAL_SAMPLES), nearby])
    scores = np.asarray(log_acquisition(points, hyper, observations, best))
    # Only one restart is local, or all would converge on the peak beside the incumbent.
    far, close = np.argsort(-scores[:_GLOBAL_SAMPLES]), np.argsort(-scores[_GLOBAL_SAMPLES:])
    starts = np.concatenate([points[far[: _RESTARTS - 1]], nearby[close[:1]]])

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        points = flat.reshape(starts.shape)
        value, gradient = jax.device_get(_negative_acquisition(points, hyper, observations, best))
        return value, gradient.ravel()

    peaks = optimize.minimize(
        cost, starts.ravel(), jac=True, bounds=optimize.Bounds(0, 1), options={"maxfun": 80}
    ).x.reshape(starts.shape)
    scores = np.concatenate([log_acquisition(peaks, hyper, observations, best), scores])
    return np.concatenate([peaks, points])[np.argsort(-scores, kind="stable")]
