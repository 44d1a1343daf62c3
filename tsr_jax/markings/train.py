"""Trains a U-Net or a checker in a workdir, alone or as the subject of a search."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from tsr_jax.config import changes
from tsr_jax.errors import TsrError
from tsr_jax.markings import training_data
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.consistency.task import CheckerTask
from tsr_jax.markings.probing import probe_of
from tsr_jax.markings.recipe import SIMULATED, MarkingRecipe, SegmenterRecipe
from tsr_jax.markings.segmentation.segmenter import Segmenter
from tsr_jax.markings.segmentation.task import SegmenterTask
from tsr_jax.training import devices, optimizers, runs
from tsr_jax.training.card import Card
from tsr_jax.training.stored import StoredModel
from tsr_jax.training.tuning import refuse_for
from tsr_jax.training.workdir import Workdir


class Plan(NamedTuple):
    recipe: MarkingRecipe
    data: str | None
    parent: StoredModel | None


def train(plan: Plan, workdir: Workdir) -> Segmenter | Checker:
    devices.check_batch_size(plan.recipe.training.batch_size)
    workdir.check_free_for(plan.recipe)
    resumed = workdir.read_card() if workdir.card.exists() else None
    return MarkingSubject(plan, resumed).train(plan.recipe, workdir)


def check_searchable(plan: Plan, names: Iterable[str], *, shared_warmup: bool) -> None:
    is_fixed = bool(plan.parent) or shared_warmup
    shape = plan.recipe.ARCHITECTURE, is_fixed, "is fixed by --init or a shared warm-up"
    refuse_for(names, [shape, ({"simulated_share"}, not plan.data, "needs --data")])


class MarkingSubject:
    metric = "f1"

    def __init__(self, plan: Plan, resumed: Card | None = None) -> None:
        self._parent = parent = plan.parent
        shape = {name: plan.recipe.to_dict()[name] for name in plan.recipe.ARCHITECTURE}
        if parent and (changed := changes(parent.card.recipe, shape)):
            raise TsrError(f"{parent.path} has {changed}; leave out that flag.")
        earlier = parent.card if parent else resumed
        self.data = training_data.load(plan.recipe, plan.data, earlier)
        if resumed and self._is_on_the_same_roads(resumed):
            self.data = self.data._replace(fingerprint=resumed.data_fingerprint)
        if parent and parent.card.classes != self.data.classes:
            raise TsrError(f"{parent.path} knows another country's lines; leave out --init.")

    def _is_on_the_same_roads(self, card: Card) -> bool:
        """The recipe fixes a checker's simulated roads, however their segments are identified."""
        is_simulated = card.trained_on["data"] == self.data.name == SIMULATED
        return (
            is_simulated
            and bool(card.preprocessing)
            and card.preprocessing == self.data.preprocessing
        )

    def identity(self) -> dict[str, Any]:
        parent = self._parent
        return {"data": self.data.fingerprint[:16], "init": parent and parent.card.identity}

    def task(self, recipe: MarkingRecipe) -> SegmenterTask | CheckerTask:
        start, data = self._parent.variables if self._parent else None, self.data
        if isinstance(recipe, SegmenterRecipe):
            return SegmenterTask(recipe, data.examples, start)
        return CheckerTask(recipe, data.examples, len(data.classes), start)

    def train(self, recipe: MarkingRecipe, workdir: Workdir) -> Segmenter | Checker:
        task, data = self.task(recipe), self.data
        optimizers.check_freeze(recipe.training, task.fresh)
        described = data.classes, data.preprocessing, data.summary, data.fingerprint
        card, seen = Card(recipe.KIND, recipe.to_dict(), *described), data.seen
        if self._parent:
            card, seen = self._parent.as_parent_of(card, seen)
        fit = functools.partial(runs.best_of, task, recipe.training, workdir, probe_of(card))
        with runs.finished(workdir, card, recipe, seen, fit) as stored:
            stored.check_code(probe_of(card))
            return Segmenter(stored) if isinstance(recipe, SegmenterRecipe) else Checker(stored)
