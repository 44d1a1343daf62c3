"""Searches a recipe's settings for any kind of model: asks, trains, records, and asks again."""

import concurrent.futures
import contextlib
import dataclasses
import logging
import math
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import jax

from tsr_jax.config import Config, changes
from tsr_jax.errors import TsrError
from tsr_jax.parallel import devices
from tsr_jax.search.optimiser import BayesianSearch, RandomSearch, Suggestion
from tsr_jax.search.space import Range, Space
from tsr_jax.search.study import Study, Trial
from tsr_jax.training.config import NetworkRecipe
from tsr_jax.training.interruption import StoppedError, deferred_signals
from tsr_jax.training.progress import progress_bar
from tsr_jax.training.task import Task
from tsr_jax.training.trials import AbandonedError, TrialRunner, WarmUp
from tsr_jax.training.tuning_config import Tuning
from tsr_jax.training.workdir import Workdir

_log = logging.getLogger(__name__)


class Objective(Protocol):
    """What a search maximises: a task for any recipe, on fixed data.

    Attributes:
        metric: The validation metric to raise, from 0 to 1. One named `loss` breaks ties.
    """

    metric: str

    def identity(self) -> dict[str, object]:
        """What identifies the data and the starting model. A search resumes only with the same."""

    def task(self, recipe: Any) -> Task:
        """A task with validation data, made without compiling anything."""


def space_of(recipe: Config, ranges: Sequence[Range]) -> Space:
    """Checks ranges against a recipe's settings, and puts them in its order."""
    fields = {field.name: field for field, _ in recipe.leaves()}
    # Every batch must divide among the devices, and every image size is a cache of the data.
    multiples = {"batch_size": math.lcm(8, jax.device_count()), "image_size": 8}
    checked = []
    for each in ranges:
        recipe.check_names([each.name])
        field = fields[each.name]
        if not isinstance(field.default, int | float):
            raise TsrError(f"{each.name} is not a number; run a search for each of its values.")
        if not field.metadata["searchable"]:
            raise TsrError(f"{each.name} cannot be searched: trials could not be compared by it.")
        whole = isinstance(field.default, int)
        checked.append(dataclasses.replace(each, multiple_of=whole * multiples.get(each.name, 1)))
        for bound in (0, 1):
            recipe.override({each.name: checked[-1].from_unit(bound)})
    return Space(sorted(checked, key=lambda each: list(fields).index(each.name)))


class Tuner:
    """A search in a workdir. Making one only checks that the workdir is free for it."""

    def __init__(
        self, workdir: Workdir, recipe: NetworkRecipe, space: Space, config: Tuning
    ) -> None:
        self._workdir, self._recipe, self._config = workdir, recipe, config
        self._groups = devices.device_groups(config.workers)
        devices.check_batch_size(recipe.training.batch_size)
        self.study = Study(space, recipe.terms() | config.terms())
        self._stored(self.study)
        sampler = BayesianSearch if config.sampler == "bayesian" else RandomSearch
        self.search = sampler(space, seed=recipe.training.seed, first=recipe.to_dict())
        self._lock, self._started = threading.Lock(), 0

    def run(self, objective: Objective) -> Trial:
        """Runs the trials that are missing, and gives the chosen one. Hold the workdir's lock."""
        terms = self.study.terms | objective.identity()
        wanted = dataclasses.replace(self.study, terms=terms)
        self.study = self._stored(wanted) or wanted
        self.study.write(self._workdir.search)
        for trial in self.study.trials:
            self.search.tell(Suggestion(trial.number, trial.point), trial.cost)
        self._started = len(self.study.trials)
        if self._started:
            _log.info("%d trials are done already.", self._started)
        if self._started < self._config.trials:
            self._run_workers(objective)
        best = self.search.best()
        if best is None:
            raise TsrError(
                f"All {len(self.study.trials)} trials failed; try a lower --learning_rate or "
                "another --space in a new --workdir."
            )
        return next(trial for trial in self.study.trials if trial.number == best.number)

    def _stored(self, wanted: Study) -> Study | None:
        path = self._workdir.path
        if not self._workdir.search.exists():
            if not self._workdir.is_free():
                raise TsrError(f"{path} is not empty and holds no search; choose a new --workdir.")
            return None
        stored = Study.read(self._workdir.search)
        theirs, ours = ({"space": str(each.space), **each.terms} for each in (stored, wanted))
        if changed := changes(theirs, ours, self._recipe, self._config):
            raise TsrError(
                f"{path} holds another search ({changed}), and its trials stay; "
                "repeat its command to resume, or choose a new --workdir."
            )
        return stored

    def _run_workers(self, objective: Objective) -> None:
        config, failed = self._config, threading.Event()
        short = self._recipe.override({"steps": config.trial_steps})
        warm_up = WarmUp(short, int(config.shared_warmup * config.trial_steps))
        _log.info(
            "Searching %s with trials of %d steps, of which the first %d are shared.",
            *(self.study.space, config.trial_steps, warm_up.steps),
        )

        def work(group: devices.Group) -> None:
            runner = TrialRunner(objective.task, warm_up, lambda: bool(signals) or failed.is_set())
            with devices.confined_to(group), contextlib.suppress(AbandonedError):
                while not signals and (suggestion := self._ask()):
                    began = time.perf_counter()
                    # A seed for each trial, so that the noise that is learnt is the true one.
                    seed = (short.training.seed + suggestion.number) % 2**31
                    metrics = runner(short.override({**suggestion.point, "seed": seed}))
                    self._record(suggestion, metrics or {}, objective, time.perf_counter() - began)
                    bar.update()

        with (
            deferred_signals() as signals,
            progress_bar("Searching", "trial", self._started, config.trials) as bar,
            concurrent.futures.ThreadPoolExecutor(len(self._groups)) as pool,
        ):
            workers = [pool.submit(work, group) for group in self._groups]
            try:
                for worker in concurrent.futures.as_completed(workers):
                    worker.result()
            finally:
                failed.set()
        if signals:
            raise StoppedError(f"after {len(self.study.trials)} trials", signals[0])

    def _ask(self) -> Suggestion | None:
        with self._lock:
            self._started += 1
            return self.search.ask() if self._started <= self._config.trials else None

    def _record(
        self,
        suggestion: Suggestion,
        metrics: Mapping[str, float],
        objective: Objective,
        seconds: float,
    ) -> None:
        score = metrics[objective.metric] if metrics else None
        trial = Trial(*suggestion, score, metrics.get("loss"), round(seconds, 2))
        with self._lock:
            self.study = self.study.with_trial(trial)
            self.study.write(self._workdir.search)
            self.search.tell(suggestion, trial.cost)
        where = " ".join(f"{name}={value}" for name, value in trial.point.items())
        outcome = "failed" if score is None else f"{objective.metric} {score:.4f}"
        _log.info("Trial %d, %s: %s", trial.number, where, outcome)
