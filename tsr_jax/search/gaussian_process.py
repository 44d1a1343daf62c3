"""A GPJax Gaussian process on the unit cube: Matérn 5/2, a length scale for each axis, and noise.

Call all of this under `jax.enable_x64()`.
"""

import math
from typing import NamedTuple, Self

import gpjax
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar
from scipy import optimize

JITTER = 1e-10
_PAD_MULTIPLE = 64


class Hyperparameters(NamedTuple):
    """For values of zero mean and unit variance."""

    length_scales: Float[np.ndarray | Array, " d"]
    signal_stddev: Float[np.ndarray | Array, ""]
    noise_stddev: Float[np.ndarray | Array, ""]


# The logarithm of each is given a normal prior and bounds: (median, stddev, low, high). A handful
# of noisy trials cannot tell noise from detail, and would otherwise be fitted as either.
_LENGTH_SCALE_PRIOR = (0.6, 1.0, 0.02, 30.0)
_SIGNAL_PRIOR = (1.0, 1.5, 0.03, 100.0)
_NOISE_PRIOR = (0.05, 3.0, 1e-4, 2.0)


class Observations(NamedTuple):
    """Points and values, padded so that one compilation serves 64 trials.

    The padding lies so far from everything else that the kernel between them is exactly zero.
    """

    points: Float[np.ndarray, "rows d"]
    values: Float[np.ndarray, " rows"]
    padding: int

    @classmethod
    def padded(cls, points: Float[np.ndarray, "n d"], values: Float[np.ndarray, " n"]) -> Self:
        rows = _PAD_MULTIPLE * math.ceil(len(points) / _PAD_MULTIPLE)
        padding = rows - len(points)
        far = np.outer(1e5 * np.arange(1, padding + 1), np.ones(points.shape[1]))
        return cls(np.concatenate([points, far]), np.pad(values, (0, padding)), padding)


def _condition(
    hyper: Hyperparameters, observations: Observations
) -> "gpjax.conditioning.ExactPosterior":
    kernel = gpjax.kernels.Matern52(
        lengthscale=hyper.length_scales, variance=hyper.signal_stddev**2
    )
    prior = gpjax.gps.Prior(kernel, gpjax.mean_functions.Zero(), jitter=JITTER)
    model = prior * gpjax.likelihoods.Gaussian(obs_stddev=hyper.noise_stddev)
    data = gpjax.Dataset(jnp.asarray(observations.points), observations.values[:, None])
    return model.condition(data)


@jax.jit
def posterior(
    hyper: Hyperparameters, observations: Observations, points: Float[Array, "k d"]
) -> tuple[Float[Array, " k"], Float[Array, " k"]]:
    """The mean and the standard deviation of the function itself, without the noise."""
    predictive = _condition(hyper, observations)(points, covariance="diagonal")
    return predictive.mean, jnp.sqrt(jnp.maximum(predictive.variance, JITTER))


def log_marginal_likelihood(hyper: Hyperparameters, observations: Observations) -> Scalar:
    """The log marginal likelihood, less what the padding adds to it."""
    variance = hyper.signal_stddev**2 + hyper.noise_stddev**2 + JITTER
    of_padding = -0.5 * observations.padding * jnp.log(2 * jnp.pi * variance)
    return _condition(hyper, observations).log_marginal_likelihood - of_padding


def fit(observations: Observations) -> Hyperparameters:
    """The MAP hyperparameters, by L-BFGS-B from a low-noise start and a high-noise one."""
    rows = [_LENGTH_SCALE_PRIOR] * observations.points.shape[1] + [_SIGNAL_PRIOR, _NOISE_PRIOR]
    medians, stddevs, lows, highs = np.transpose(rows)
    centres = np.log(medians)

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = jax.device_get(_negative_log_likelihood(logs, observations))
        z = (logs - centres) / stddevs
        return value + 0.5 * z @ z, gradient + z / stddevs

    bounds = optimize.Bounds(np.log(lows), np.log(highs))
    starts = [np.append(centres[:-1], math.log(noise)) for noise in (0.01, 0.5)]
    results = [
        optimize.minimize(cost, start, jac=True, bounds=bounds, options={"maxfun": 60})
        for start in starts
    ]
    return _unpack(np.exp(min(results, key=lambda result: result.fun).x))


def _unpack(vector: np.ndarray | Array) -> Hyperparameters:
    return Hyperparameters(vector[:-2], vector[-2], vector[-1])


@jax.jit
@jax.value_and_grad
def _negative_log_likelihood(logs: Array, observations: Observations) -> Scalar:
    return -log_marginal_likelihood(_unpack(jnp.exp(logs)), observations)
