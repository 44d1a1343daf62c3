import pytest

from tsr_jax import TsrError
from tsr_jax.jobs.registry import RECIPES
from tsr_jax.signs.recipe import SignRecipe


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_flat_names_are_unique_and_rebuild_the_recipe(recipe):
    assert len(list(recipe.leaves())) == len(recipe.to_dict())
    assert type(recipe)().override(recipe.to_dict()) == recipe


def test_override_reaches_nested_settings():
    recipe = SignRecipe().override({"steps": 7, "m2": 0, "split_seed": 3})
    assert (recipe.training.steps, recipe.objective.m2, recipe.split_seed) == (7, 0.0, 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stepz": 1}, "did you mean steps"),
        ({"steps": 0}, "from 1 to"),
        ({"steps": 1.5}, "type int"),
        ({"steps": True}, "type int"),
        ({"learning_rate": float("nan")}, "finite"),
        ({"learning_rate": float("inf")}, "finite"),
        ({"m1": 0.0}, "m1"),
        ({"m2": -0.1}, "m2"),
        ({"network": "vgg"}, "compact, resnet18, alexnet"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(TsrError, match=message):
        SignRecipe().override(settings)
