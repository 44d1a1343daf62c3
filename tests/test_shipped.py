import pytest
from absl import flags

from tests.test_docs import ROOT, examples
from tsr_jax.cli import settings, train
from tsr_jax.jobs.loading import read
from tsr_jax.jobs.registry import RECIPES
from tsr_jax.jobs.training import choose_recipe

COMMANDS = {
    next(x for x in words if x.startswith("--workdir")).rpartition("/")[2]: words
    for _, words in examples(ROOT / "docs/models.md")
}


@pytest.mark.parametrize("name", ["signs_drawn", "signs", "detector", "markings", "checker_fr"])
def test_the_manual_gives_the_command_that_made_it(name):
    values, card = flags.FlagValues(), read(name).card
    train.define_flags(values)
    values(COMMANDS[name])
    has_boxes = values.data == "gtsdb"
    named = values.recipe or ("detector" if has_boxes else "drawings")
    changes = settings.given_settings(values, *RECIPES.values())
    recipe = choose_recipe(named, values.data, {})
    assert recipe.override(changes) == type(recipe)().override(card.recipe)
    assert card.parent == (values.init and read(values.init.removeprefix("runs/")).card.identity)
