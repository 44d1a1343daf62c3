"""Least squares from moment matrices, in float64, and its confidence bands."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy import linalg
from jaxtyping import Float

_CHUNK = 8192


class Moments(NamedTuple):
    """Weighted sums over samples. They are all that a fit needs, and those of two sets add up.

    Attributes:
        terms: The sum of `f f'`, where `f` is a sample's terms, and its first term is 1.
        targets: The sum of `f y'`, where `y` is what the sample should give.
    """

    terms: Float[np.ndarray, "p p"]
    targets: Float[np.ndarray, "p k"]

    @classmethod
    def of(
        cls,
        terms: Float[np.ndarray, "n p"],
        targets: Float[np.ndarray, "n k"] | None = None,
        weights: Float[np.ndarray, " n"] | float = 1.0,
    ) -> "Moments":
        both = terms if targets is None else np.concatenate([terms, targets], 1, dtype=np.float32)
        count, column = terms.shape[1], np.broadcast_to(weights, len(terms))[:, None]
        sums = np.zeros((count, both.shape[1]))
        with jax.enable_x64():
            for start in range(0, len(terms), _CHUNK):
                part = jnp.asarray(both[start : start + _CHUNK], jnp.float64)
                sums += np.asarray(part[:, :count].T @ (part * column[start : start + _CHUNK]))
        return cls(sums[:, :count], sums[:, count:])

    @property
    def weight(self) -> float:
        return float(self.terms[0, 0])

    def mixed(self, other: "Moments") -> "Moments":
        """Both sets together. `other` may have further targets, which are zero for this set."""
        added = other.targets.shape[1] - self.targets.shape[1]
        targets = np.pad(self.targets, ((0, 0), (0, added))) + other.targets
        return Moments(self.terms + other.terms, targets)

    def coefficients(self, ridge: float) -> Float[np.ndarray, "p k"]:
        with jax.enable_x64():
            return np.asarray(linalg.cho_solve((self._cholesky(ridge), True), self.targets))

    def band_widths(self, terms: Float[np.ndarray, "n p"], ridge: float) -> Float[np.ndarray, " n"]:
        """The confidence band's width `sqrt(f' M^-1 f)`, over its RMS among the summed samples.

        So 1 is the typical width for a training sample, which follows from the moments alone.
        """
        with jax.enable_x64():
            identity = jnp.eye(len(self.terms))
            whitening = linalg.solve_triangular(self._cholesky(ridge), identity, lower=True)
            usual = jnp.sqrt(jnp.sum(whitening @ self.terms * whitening) / self.weight)
            scaled = np.asarray(whitening.T / usual, np.float32)
        return np.asarray(jnp.linalg.norm(jnp.matmul(terms, scaled, precision="highest"), axis=1))

    def _cholesky(self, ridge: float) -> jax.Array:
        floor = ridge * np.trace(self.terms) / len(self.terms)
        return jnp.linalg.cholesky(self.terms + floor * np.eye(len(self.terms)))
