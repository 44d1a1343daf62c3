"""Searches the settings of any kind of network, and trains in full with the ones it chooses."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Generic

from tsr_jax.errors import TsrError
from tsr_jax.search.space import Range
from tsr_jax.search.study import Study, Trial
from tsr_jax.training.kind import D, M, Model, ModelKind, N, NetworkKind, Plan
from tsr_jax.training.restore import read_model
from tsr_jax.training.runner import run_training
from tsr_jax.training.task import Task
from tsr_jax.training.tuning import Tuner, space_of
from tsr_jax.training.tuning_config import Tuning
from tsr_jax.training.workdir import Workdir

_TRIALS_IN_A_RUN = 8
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Tuned:
    """The end of a search.

    Attributes:
        chosen: The trial whose `point` holds the settings to use.
        model: The model that was trained in full with them, unless that was turned off.
    """

    chosen: Trial
    trials: tuple[Trial, ...]
    model: Model | None


class KindObjective(Generic[N, D, M]):
    """The `Objective` of a plan. Every trial is scored on the same examples."""

    def __init__(self, kind: NetworkKind[N, D, M], plan: Plan[N]) -> None:
        self._kind, self._plan, self.metric = kind, plan, kind.metric
        self._loaded: dict[N, D] = {}
        self.data = self._data_for(plan.recipe)
        if not self.data.can_validate:
            raise TsrError(
                f"{self.data.name} gives no validation {kind.examples} with labels to compare "
                "trials on; add some with --data, or raise --validation_share."
            )
        kind.check(plan, self.data)

    def identity(self) -> dict[str, object]:
        parent = self._plan.parent
        return {"data": self.data.fingerprint()[:16], "init": parent and parent.card.identity}

    def task(self, recipe: N) -> Task:
        plan = dataclasses.replace(self._plan, recipe=recipe)
        return self._kind.make_task(plan, self._data_for(recipe))

    def train(self, recipe: N, workdir: Workdir) -> M:
        plan = dataclasses.replace(self._plan, recipe=recipe)
        return run_training(self._kind, plan, workdir, self._data_for(recipe))

    def _data_for(self, recipe: N) -> D:
        settings = recipe.to_dict()
        key = self._plan.recipe.override({x: settings[x] for x in self._kind.data_settings})
        if key not in self._loaded:
            self._loaded[key] = self._kind.load_data(dataclasses.replace(self._plan, recipe=key))
        return self._loaded[key]


def run_tuning(
    kind: ModelKind[N, D, M],
    plan: Plan[N],
    workdir: Workdir,
    ranges: Sequence[Range],
    settings: Mapping[str, object],
    *,
    final: bool,
) -> Tuned:
    """Runs a search, or resumes it or adds trials. `settings` are changes to `Tuning`."""
    if not isinstance(kind, NetworkKind):
        raise TsrError("Only a network can be tuned; choose another --recipe.")
    if [x.name for x in ranges] == ["m1", "m2"] and "m1" not in plan.recipe.to_dict():
        raise TsrError("This recipe has no margins to search; name other settings with --space.")
    space = space_of(plan.recipe, ranges)
    defaults = {} if {"m1", "m2"} >= set(space.names) else {"shared_warmup": 0}
    config = Tuning().override({**defaults, **settings})
    steps = config.trial_steps or -(-plan.recipe.training.steps // _TRIALS_IN_A_RUN)
    config = config.override({"trial_steps": steps})
    for names, applies, reason in kind.unsearchable(plan, config.shared_warmup > 0):
        if applies and (refused := [x for x in space.names if x in names]):
            raise TsrError(f"{refused[0]} cannot be searched here: it {reason}.")
    tuner = Tuner(workdir, plan.recipe, space, config)
    if workdir.search.exists():
        full_run = next((Workdir(x.parent) for x in workdir.path.glob("trial_*/model.json")), None)
        fingerprint = Study.read(workdir.search).terms.get("data", "")
        plan = dataclasses.replace(plan, resumed=full_run, resumed_fingerprint=fingerprint)
    objective = KindObjective(kind, plan)
    with workdir.locked():
        chosen = tuner.run(objective)

        def report(**text: object) -> None:
            from tsr_jax.search.report import write_report  # Matplotlib is slow to import.

            text |= {"metric": kind.metric, "data_name": Path(objective.data.name).name}
            write_report(workdir.report, tuner.study, tuner.search.posterior(), chosen, **text)

        run, model = Workdir(workdir.path / f"trial_{chosen.number}"), None
        if not run.model_file.exists():
            report(final=None, outdated=_holds_another_choice(workdir, chosen))
        if final or run.model_file.exists():
            model = objective.train(plan.recipe.override(chosen.point), run)
            model.stored.export(workdir.model_file)
            report(final=run.path.name, outdated=False)
    return Tuned(chosen, tuner.study.trials, model)


def _holds_another_choice(workdir: Workdir, chosen: Trial) -> bool:
    if not workdir.model_file.exists():
        return False
    outdated = not chosen.point.items() <= read_model(workdir.model_file).card.recipe.items()
    if outdated:
        _log.warning("%s is that of an earlier choice until a full run ends.", workdir.model_file)
    return outdated
