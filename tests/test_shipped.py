import pytest
from absl import flags

from tests.test_docs import ROOT, examples
from tsr_jax.cli import settings, train
from tsr_jax.jobs import recipes
from tsr_jax.jobs.loading import read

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
    changes = settings.given_settings(values, *recipes.RECIPES.values())
    recipe = recipes.choose(named, values.data, values.drawings)
    assert recipe.override(changes) == type(recipe)().override(card.recipe)
    assert card.parent == (values.init and read(values.init.removeprefix("runs/")).card.identity)
