"""The settings of the polynomial classifier."""

import dataclasses
from typing import ClassVar

from tsr_jax.config import setting
from tsr_jax.signs.recipe import Holdout
from tsr_jax.signs.synthesis.config import Processes
from tsr_jax.training.config import Recipe


@dataclasses.dataclass(frozen=True)
class PolynomialRecipe(Holdout, Recipe):
    """The sizes are those of Hillebrand et al., sections 2.1 and 3.1."""

    KIND: ClassVar[str] = "polynomial_sign_classifier"

    components: int = setting(25, "The polynomial's principal components.", within=(1, 80))
    samples_per_class: int = setting(
        500,
        "The polynomial's virtual samples of a class, and the most that its photos weigh.",
        within=(1, 20_000),
    )
    ridge: float = setting(1e-3, "Shrinks the polynomial's coefficients.", within=(1e-9, 1))
    view_share: float = setting(0.7, "The middle part of a crop's side.", within=(0.5, 1))
    seed: int = setting(0, "Sets the virtual samples.", within=(0, 2**31 - 2))
    processes: Processes = Processes()


RECIPES = {"polynomial": PolynomialRecipe()}
