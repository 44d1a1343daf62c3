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
_SPREAD_OUT, _NEARBY, _CLIMBS = 1024, 256, 6


def log_expected_improvement(
    mean: Float[Array, " k"], stddev: Float[Array, " k"], best: ScalarLike
) -> Float[Array, " k"]:
    """The logarithm of `E[max(best - f, 0)]`, for a normal `f`.

    The plain form, `stddev * (pdf(z) + z * cdf(z))`, is zero from z = -38 on and gives a search no
    slope to follow. In the tail we take `pdf(z) * (1/z^2 - 3/z^4 + 15/z^6 - ...)` in logarithms.
    """
    z = (best - mean) / stddev
    near, far = jnp.maximum(z, _TAIL), jnp.minimum(z, _TAIL)
    plain = jnp.log(norm.pdf(near) + near * norm.cdf(near))
    series = jnp.polyval(jnp.array([945.0, -105, 15, -3, 1, 0]), far**-2)
    return jnp.log(stddev) + jnp.where(z > _TAIL, plain, norm.logpdf(far) + jnp.log(series))


@jax.jit
def log_acquisition(
    points: Float[Array, "k d"], hyper: Hyperparameters, seen: Observations, best: ScalarLike
) -> Float[Array, " k"]:
    mean, stddev = posterior(hyper, seen, points)
    return log_expected_improvement(mean, stddev, best)


@jax.jit
@jax.value_and_grad
def _negative_total(points: Array, *belief: object) -> Scalar:
    return -log_acquisition(points, *belief).sum()


def ranked_candidates(
    hyper: Hyperparameters,
    seen: Observations,
    best: float,
    leader: Float[np.ndarray, " d"],
    rng: np.random.Generator,
) -> Float[np.ndarray, "k d"]:
    """Points of the unit cube, highest acquisition first, led by the peaks that L-BFGS-B finds."""
    reach = 10 ** rng.uniform(-3, -0.7, (_NEARBY, 1))
    nearby = np.clip(leader + reach * rng.standard_normal((_NEARBY, len(leader))), 0, 1)
    points = np.concatenate([qmc.Sobol(len(leader), seed=rng).random(_SPREAD_OUT), nearby])
    heights = np.asarray(log_acquisition(points, hyper, seen, best))
    # The leader's own hill would otherwise take every climb.
    far, close = np.argsort(-heights[:_SPREAD_OUT]), np.argsort(-heights[_SPREAD_OUT:])
    starts = np.concatenate([points[far[: _CLIMBS - 1]], nearby[close[:1]]])

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = jax.device_get(
            _negative_total(flat.reshape(starts.shape), hyper, seen, best)
        )
        return value, slope.ravel()

    peaks = optimize.minimize(
        cost, starts.ravel(), jac=True, bounds=optimize.Bounds(0, 1), options={"maxfun": 80}
    ).x.reshape(starts.shape)
    heights = np.concatenate([log_acquisition(peaks, hyper, seen, best), heights])
    return np.concatenate([peaks, points])[np.argsort(-heights, kind="stable")]
