"""The registry of model kinds, and of their recipes by name. It imports no NumPy or JAX."""

import importlib

from tsr_jax.training.config import Recipe

RECIPES: dict[str, Recipe] = {}
# The package of each kind, by the name that its recipes and stored models give it.
PACKAGES: dict[str, str] = {}


def register(package: str) -> None:
    """Adds a kind; see `training/kind.py`. A later one is asked first if it recognises data."""
    recipes: dict[str, Recipe] = importlib.import_module(f"{package}.recipe").RECIPES
    types = {name: type(x) for each in RECIPES.values() for name, x in each.to_dict().items()}
    settings = (x for each in recipes.values() for x in each.to_dict().items())
    clashes = {name for name, x in settings if types.get(name, type(x)) is not type(x)}
    if clashes := clashes | (recipes.keys() & RECIPES.keys()):
        raise ValueError(f"{package}: another kind has a recipe or flag {clashes}; rename yours.")
    RECIPES.update(recipes)
    PACKAGES.update({recipe.KIND: package for recipe in recipes.values()})


register("tsr_jax.signs")
register("tsr_jax.signs.polynomial")
register("tsr_jax.detection")
register("tsr_jax.markings.segmentation")
register("tsr_jax.markings.consistency")
