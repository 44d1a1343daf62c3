"""Sign classification, as the subject of a search."""

from collections.abc import Iterable
from typing import Any

from tsr_jax.errors import TsrError
from tsr_jax.signs import train
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.recipe import HeadConfig, SignRecipe
from tsr_jax.signs.task import SignTask
from tsr_jax.signs.training_data import SignData
from tsr_jax.training.tuning import Reason, refuse_for
from tsr_jax.training.workdir import Workdir


def check_searchable(
    plan: train.Plan[SignRecipe], names: Iterable[str], *, shared_warmup: bool
) -> None:
    """Refuses settings that would change nothing here, or that the start of a trial fixes."""
    recipe = plan.recipe
    reasons = [
        *reasons_of_any_network(recipe.architecture, bool(plan.parent), shared_warmup),
        (recipe.synthesis.to_dict(), not plan.artwork, "needs --drawings"),
        ({"synthetic_share", *recipe.augmentation.to_dict()}, not plan.dataset, "needs --data"),
    ]
    refuse_for(names, reasons)


def reasons_of_any_network(
    architecture: HeadConfig, has_parent: bool, shared_warmup: bool
) -> list[Reason]:
    shape = architecture.to_dict().keys() - {"logit_scale"}
    return [
        ({"m1", "m2", "logit_scale"}, architecture.head != "angular", "needs --head=angular"),
        (shape, has_parent, "is fixed by --init"),
        (shape, shared_warmup, "needs --shared_warmup=0"),
    ]


class SignSubject:
    metric = "accuracy"

    def __init__(self, plan: train.Plan[SignRecipe]) -> None:
        self._plan = plan
        self.data = train.load_data(plan)
        self._by_size = {plan.recipe.architecture.image_size: self.data}
        if not self.data.validation:
            raise TsrError(
                f"{self.data.name} gives no validation images to compare trials on; "
                "add images, or raise --validation_share."
            )
        self.task(plan.recipe)

    def identity(self) -> dict[str, Any]:
        parent = self._plan.parent
        return {"data": self.data.fingerprint()[:16], "init": parent and parent.card.identity}

    def task(self, recipe: SignRecipe) -> SignTask:
        return train.make_task(recipe, self._data_for(recipe), self._plan.parent)

    def train(self, recipe: SignRecipe, workdir: Workdir) -> SignClassifier:
        return train.run_task(self.task(recipe), workdir)

    def _data_for(self, recipe: SignRecipe) -> SignData:
        """Only the size follows a trial, so that all trials are scored on the same images."""
        size = recipe.architecture.image_size
        if size not in self._by_size:
            resized = self._plan.recipe.override({"image_size": size})
            self._by_size[size] = train.load_data(self._plan._replace(recipe=resized))
        return self._by_size[size]
