"""A polynomial classifier's sufficient statistics, and the parameters that they solve to."""

import dataclasses
from typing import Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from tsr_jax.arrays import Variables
from tsr_jax.models.polynomial import quadratic_terms
from tsr_jax.signs.least_squares import Moments
from tsr_jax.signs.polynomial.recipe import PolynomialRecipe


@dataclasses.dataclass(frozen=True)
class PolynomialFit:
    """A PCA whitening, and the moments of signs and of garbage in that space.

    Attributes:
        cut: The threshold on the sign filter's output, under which an image is garbage.
    """

    mean: Float[np.ndarray, " pixels"]
    axes: Float[np.ndarray, "pixels components"]
    signs: Moments
    garbage: Moments
    cut: float = 0.5

    @classmethod
    def begin(cls, vectors: Float[np.ndarray, "n pixels"], components: int) -> Self:
        """Fits the PCA to these signs. The moments start empty."""
        variances, axes = jnp.linalg.eigh(jnp.cov(vectors, rowvar=False))
        # Where the images span fewer dimensions than that, the other axes hold only rounding.
        spreads = np.sqrt(np.maximum(variances, 1e-4 * variances.max() + 1e-8))
        scaled = np.asarray(axes / spreads)[:, ::-1][:, :components].copy()
        nothing = Moments.of(np.asarray(quadratic_terms(np.zeros((0, components)))))
        return cls(vectors.mean(0), scaled, nothing, nothing)

    @classmethod
    def of(cls, variables: Variables) -> Self:
        params, kept = variables["params"], variables["moments"]
        signs = Moments(kept["signs"], kept["classes"])
        garbage = Moments(kept["garbage"], kept["classes"][:, :0])
        return cls(params["mean"], params["axes"], signs, garbage, float(kept["cut"][0]))

    def terms(self, vectors: Float[np.ndarray, "n pixels"]) -> Float[np.ndarray, "n terms"]:
        return np.asarray(quadratic_terms((vectors - self.mean) @ self.axes))

    def mixed(
        self,
        terms: Float[np.ndarray, "n terms"],
        labels: Int[np.ndarray, " n"],
        class_count: int,
        weights: Float[np.ndarray, " n"] | float = 1.0,
    ) -> Self:
        """Retrains by adding moments. A label of -1 is garbage."""
        sign, weights = labels >= 0, np.broadcast_to(weights, len(labels))
        targets = labels[sign, None] == np.arange(class_count)
        signs = self.signs.mixed(Moments.of(terms[sign], targets, weights[sign]))
        garbage = self.garbage.mixed(Moments.of(terms[~sign], None, weights[~sign]))
        return dataclasses.replace(self, signs=signs, garbage=garbage)

    def sign_filter(self, ridge: float) -> Float[np.ndarray, " terms"]:
        """Estimates 1 for a sign and 0 for garbage, as if both were equally common."""
        signs, garbage = (each.terms / each.weight for each in (self.signs, self.garbage))
        return Moments(signs + garbage, signs[:, :1]).coefficients(ridge)[:, 0]

    def variables(self, recipe: PolynomialRecipe) -> Variables:
        sign_filter = self.sign_filter(recipe.ridge)
        params = {
            "mean": self.mean,
            "axes": self.axes,
            "classes": self.signs.coefficients(recipe.ridge),
            "filter": np.concatenate([sign_filter[:1] - self.cut, sign_filter[1:]]),
        }
        return {
            "params": {name: value.astype(np.float32) for name, value in params.items()},
            "moments": {
                "signs": self.signs.terms,
                "classes": self.signs.targets,
                "garbage": self.garbage.terms,
                "cut": np.array([self.cut]),
            },
        }
