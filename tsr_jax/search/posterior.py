"""The Gaussian process posterior of the trials so far, in the function's own units."""

import jax
import numpy as np
from jaxtyping import Float

from tsr_jax.search import acquisition, gaussian_process
from tsr_jax.search.gaussian_process import Observations


class Posterior:
    """A Gaussian process fitted to values at points of the unit cube.

    Args:
        points: Where the function was tried.
        values: What it gave. One that is not finite counts as the worst of the others.

    Attributes:
        incumbent: The index of the finite trial with the lowest posterior mean. The lowest
            observed value would mostly pick the luckiest.
    """

    def __init__(self, points: Float[np.ndarray, "n d"], values: Float[np.ndarray, " n"]) -> None:
        finite = np.isfinite(values)
        values = np.where(finite, values, values[finite].max())
        self._mean, self._stddev = values.mean(), values.std() if np.ptp(values) else 1.0
        self._points, self._values = points, (values - self._mean) / self._stddev
        self._observations = Observations.padded(points, self._values)
        with jax.enable_x64():
            self.hyperparameters = gaussian_process.fit(self._observations)
        means = self._posterior(self._observations.points)[0][: len(points)]
        self.incumbent = int(np.argmin(np.where(finite, means, np.inf)))
        self._best = float(means[self.incumbent])

    @property
    def noise(self) -> float:
        return float(self.hyperparameters.noise_stddev * self._stddev)

    def predict(self, points: Float[np.ndarray, "k d"]) -> tuple[np.ndarray, np.ndarray]:
        """The function's mean and standard deviation."""
        mean, stddev = self._posterior(points)
        return self._mean + self._stddev * mean, self._stddev * stddev

    def expected_improvement(self, points: Float[np.ndarray, "k d"]) -> Float[np.ndarray, " k"]:
        """The improvement is over the incumbent's posterior mean."""
        with jax.enable_x64():
            logs = acquisition.log_acquisition(
                points, self.hyperparameters, self._observations, self._best
            )
        return self._stddev * np.exp(np.asarray(logs))

    def candidates(
        self, pending: Float[np.ndarray, "p d"], rng: np.random.Generator
    ) -> Float[np.ndarray, "k d"]:
        """Points to try, best first. Pending points count as the mean value (a constant liar)."""
        points = np.concatenate([self._points, pending])
        values = np.pad(self._values, (0, len(pending)))
        observations = Observations.padded(points, values)
        with jax.enable_x64():
            return acquisition.ranked_candidates(
                self.hyperparameters, observations, self._best, points[self.incumbent], rng
            )

    def _posterior(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with jax.enable_x64():
            moments = gaussian_process.posterior(self.hyperparameters, self._observations, points)
            return jax.device_get(moments)
