"""A GPJax Gaussian process on the unit cube: Matérn 5/2, a length scale for each axis, and noise.

Call all of this under `jax.enable_x64()`.
"""

import math
from typing import Any, NamedTuple, Self

import gpjax
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar
from scipy import optimize

JITTER = 1e-10
_ROWS_AT_A_TIME = 64


class Hyperparameters(NamedTuple):
    """For values of zero mean and unit spread."""

    length_scales: Any
    signal_stddev: Any
    noise_stddev: Any


# The logarithm of each is given a normal prior and bounds: (median, spread, low, high). A handful
# of noisy trials cannot tell noise from detail, and would otherwise be fitted as either.
_PRIORS = Hyperparameters(
    length_scales=(0.6, 1.0, 0.02, 30.0),
    signal_stddev=(1.0, 1.5, 0.03, 100.0),
    noise_stddev=(0.05, 3.0, 1e-4, 2.0),
)


class Observations(NamedTuple):
    """Points and values, padded so that one compilation serves 64 trials.

    The padding lies so far from everything else that the kernel between them is exactly zero.
    """

    points: Float[np.ndarray, "rows d"]
    values: Float[np.ndarray, " rows"]
    padding: int

    @classmethod
    def padded(cls, points: Float[np.ndarray, "n d"], values: Float[np.ndarray, " n"]) -> Self:
        rows = _ROWS_AT_A_TIME * math.ceil(len(points) / _ROWS_AT_A_TIME)
        padding = rows - len(points)
        far = np.outer(1e5 * np.arange(1, padding + 1), np.ones(points.shape[1]))
        return cls(np.concatenate([points, far]), np.pad(values, (0, padding)), padding)


def _condition(hyper: Hyperparameters, seen: Observations) -> Any:
    kernel = gpjax.kernels.Matern52(
        lengthscale=hyper.length_scales, variance=hyper.signal_stddev**2
    )
    prior = gpjax.gps.Prior(kernel, gpjax.mean_functions.Zero(), jitter=JITTER)
    model = prior * gpjax.likelihoods.Gaussian(obs_stddev=hyper.noise_stddev)
    return model.condition(gpjax.Dataset(jnp.asarray(seen.points), seen.values[:, None]))


@jax.jit
def posterior(
    hyper: Hyperparameters, seen: Observations, points: Float[Array, "k d"]
) -> tuple[Float[Array, " k"], Float[Array, " k"]]:
    """The mean and the standard deviation of the function itself, without the noise."""
    belief = _condition(hyper, seen)(points, covariance="diagonal")
    return belief.mean, jnp.sqrt(jnp.maximum(belief.variance, JITTER))


def log_evidence(hyper: Hyperparameters, seen: Observations) -> Scalar:
    """The log marginal likelihood, less what the padding adds to it."""
    variance = hyper.signal_stddev**2 + hyper.noise_stddev**2 + JITTER
    of_padding = -0.5 * seen.padding * jnp.log(2 * jnp.pi * variance)
    return _condition(hyper, seen).log_marginal_likelihood - of_padding


def fit(seen: Observations) -> Hyperparameters:
    """The likeliest hyperparameters, from a start that trusts the values and one that does not."""
    rows = [_PRIORS.length_scales] * seen.points.shape[1] + list(_PRIORS[1:])
    medians, spreads, lows, highs = np.transpose(rows)
    centres = np.log(medians)

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = jax.device_get(_negative_evidence(logs, seen))
        z = (logs - centres) / spreads
        return value + 0.5 * z @ z, gradient + z / spreads

    bounds = optimize.Bounds(np.log(lows), np.log(highs))
    starts = [np.append(centres[:-1], math.log(noise)) for noise in (0.01, 0.5)]
    results = [
        optimize.minimize(cost, start, jac=True, bounds=bounds, options={"maxfun": 60})
        for start in starts
    ]
    return _unpacked(np.exp(min(results, key=lambda result: result.fun).x))


def _unpacked(vector: Any) -> Hyperparameters:
    return Hyperparameters(vector[:-2], vector[-2], vector[-1])


@jax.jit
@jax.value_and_grad
def _negative_evidence(logs: Array, seen: Observations) -> Scalar:
    return -log_evidence(_unpacked(jnp.exp(logs)), seen)
