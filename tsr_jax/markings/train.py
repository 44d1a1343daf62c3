"""Trains a U-Net or a checker in a workdir, alone or as the subject of a search."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file

from tsr_jax.config import changes
from tsr_jax.errors import TsrError
from tsr_jax.inference.card import Card
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.consistency.task import CheckerTask
from tsr_jax.markings.datasets import training_data
from tsr_jax.markings.datasets.training_data import OF_ROUTES
from tsr_jax.markings.probing import probe_of
from tsr_jax.markings.recipe import MarkingRecipe, SegmenterRecipe
from tsr_jax.markings.segmentation.segmenter import Segmenter
from tsr_jax.markings.segmentation.task import SegmenterTask
from tsr_jax.parallel import devices
from tsr_jax.training import optimizers, runs
from tsr_jax.training.tuning import refuse_for
from tsr_jax.training.workdir import Workdir


class Plan(NamedTuple):
    """`begun_on` is the data fingerprint of a run or search that is resumed."""

    recipe: MarkingRecipe
    data: str | None
    parent: StoredModel | None
    begun_on: str = ""
    resumed: Card | None = None


def train(plan: Plan, workdir: Workdir) -> Segmenter | Checker:
    devices.check_batch_size(plan.recipe.training.batch_size)
    workdir.check_free_for(plan.recipe)
    resumed = workdir.read_card() if workdir.card.exists() else None
    subject = MarkingSubject(plan._replace(resumed=resumed))
    if workdir.seen.exists() and subject.has_seen(load_file(workdir.seen)):
        subject.adopt_fingerprint(workdir.begun_on())
    return subject.train(plan.recipe, workdir)


def check_searchable(plan: Plan, names: Iterable[str], *, shared_warmup: bool) -> None:
    is_fixed = bool(plan.parent) or shared_warmup
    shape = plan.recipe.ARCHITECTURE, is_fixed, "is fixed by --init or a shared warm-up"
    refuse_for(names, [shape, ({"simulated_share"}, not plan.data, "needs --data")])


class MarkingSubject:
    metric = "f1"

    def __init__(self, plan: Plan) -> None:
        self._parent = parent = plan.parent
        shape = {name: plan.recipe.to_dict()[name] for name in plan.recipe.ARCHITECTURE}
        if parent and (changed := changes(parent.card.recipe, shape)):
            raise TsrError(f"{parent.path} has {changed}; leave out that flag.")
        self._resumed = plan.resumed
        self.data = training_data.load(
            plan.recipe, plan.data, parent.card if parent else plan.resumed
        )
        self.adopt_fingerprint(plan.begun_on)
        if parent and parent.card.classes != self.data.classes:
            raise TsrError(f"{parent.path} knows another country's lines; leave out --init.")

    def has_seen(self, seen: Mapping[str, np.ndarray]) -> bool:
        """Whether a run with these digests had the same scans, besides its parent's."""
        inherited = self._parent.seen["train"] if self._parent else seen["train"][:0]
        own = self.data.seen | {"train": np.union1d(self.data.seen["train"], inherited)}
        return all(np.array_equal(x, seen[part]) for part, x in own.items())

    def adopt_fingerprint(self, stored: str) -> None:
        """Lets a checker resume whose fingerprint is of tokens, if it is of the same country."""
        is_of_routes = (x.startswith(OF_ROUTES) for x in (self.data.fingerprint, stored))
        same_country = not self._resumed or self._resumed.preprocessing == self.data.preprocessing
        if stored and list(is_of_routes) == [True, False] and same_country:
            whole = self._resumed.data_fingerprint if self._resumed else stored
            self.data = self.data._replace(fingerprint=whole)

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
