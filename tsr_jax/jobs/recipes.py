"""The recipes by name. docs/results.md gives the time and the score of each."""

from tsr_jax.errors import TsrError
from tsr_jax.signs.recipe import SignRecipe

DEFAULT = "signs"
RECIPES = {
    "signs": SignRecipe(),
    "signs_long": SignRecipe().override({"image_size": 48, "steps": 5500}),
}


def named_recipe(name: str) -> SignRecipe:
    if name not in RECIPES:
        raise TsrError(f"There is no recipe {name}; choose from {', '.join(RECIPES)}.")
    return RECIPES[name]
