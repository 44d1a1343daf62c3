"""The recipes by name. docs/results.md gives the time and the score of each."""

from tsr_jax.errors import TsrError
from tsr_jax.signs.recipe import SignRecipe

_GENERATED = SignRecipe().override(
    {"optimizer": "muon", "learning_rate": 6e-3, "batch_size": 128, "view_share": 0.82, "m2": 0.15}
)
RECIPES = {
    "signs": SignRecipe(),
    "signs_long": SignRecipe().override(
        {"image_size": 48, "steps": 5500, "checkpoint_every": 1100}
    ),
    "demo": _GENERATED.override({"steps": 900, "validations": 1, "checkpoint_every": 450}),
    "drawings": _GENERATED.override({"steps": 5000, "validations": 1, "checkpoint_every": 500}),
}
# What `tune` searches unless it is told otherwise.
MARGIN_SPACE = "m1=0.9:1.6,m2=0:0.6"
# What a round of `refine` changes in the model's own recipe.
REFINEMENT = {"steps": 400, "learning_rate": 1e-3, "validations": 2, "freeze": ""}


def choose(name: str | None, data: object, drawings: object) -> SignRecipe:
    """The named recipe or, without a name, the one for what there is to train on."""
    if name is None:
        name = "drawings" if drawings is not None else "signs" if data is not None else "demo"
    if name not in RECIPES:
        raise TsrError(f"There is no recipe {name}; choose from {', '.join(RECIPES)}.")
    return RECIPES[name]
