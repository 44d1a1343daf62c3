"""The registry of model kinds, and of their recipes by name. It imports no NumPy or JAX."""

import importlib

from tsr_jax.training.config import Recipe

RECIPES: dict[str, Recipe] = {}
# The package of each kind, by the name that its recipes and stored models give it.
PACKAGES: dict[str, str] = {}


def register(package: str) -> None:
    """Adds a kind; see `training/kind.py`. A later one is asked first if it recognises data."""
    recipes: dict[str, Recipe] = importlib.import_module(f"{package}.recipe").RECIPES
    RECIPES.update(recipes)
    PACKAGES.update({recipe.KIND: package for recipe in recipes.values()})


register("tsr_jax.signs")
register("tsr_jax.signs.polynomial")
register("tsr_jax.detection")
register("tsr_jax.markings.segmentation")
register("tsr_jax.markings.consistency")
