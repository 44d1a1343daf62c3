"""Short runs of one task under many recipes, which share what can be shared and save nothing."""

import contextlib
import dataclasses
import logging
import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax

from tsr_jax.errors import TsrError
from tsr_jax.parallel import devices
from tsr_jax.training import loop
from tsr_jax.training.config import NetworkRecipe
from tsr_jax.training.step import TrainState, TrainStep, compile_step, initial_state
from tsr_jax.training.task import Task

_log = logging.getLogger(__name__)


class AbandonedError(Exception):
    """A trial was told to stop before its end."""


@dataclasses.dataclass
class WarmUp:
    """The first steps of a recipe. Whichever worker needs them first trains them for all."""

    recipe: NetworkRecipe
    steps: int
    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)
    state: TrainState | None = None


class _Compiled(NamedTuple):
    settings: dict[str, object]
    task: Task
    step: TrainStep


class TrialRunner:
    """One worker's trials. It compiles again only when a setting that is compiled in changes."""

    def __init__(
        self,
        make_task: Callable[[NetworkRecipe], Task],
        warm_up: WarmUp,
        stopping: Callable[[], bool],
    ) -> None:
        self._make_task, self._warm_up, self._stopping = make_task, warm_up, stopping
        self._compiled: _Compiled | None = None

    def __call__(self, recipe: NetworkRecipe) -> Mapping[str, float] | None:
        """The validation metrics at the end, or `None` if it diverged or did not fit in memory."""
        try:
            state = self._train(recipe, self._start(recipe), recipe.training.steps)
            validation = state and self._compile(recipe).task.validate(state.ema)
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            _log.warning("A trial ran out of memory.")
            return None
        if validation and loop.is_finite(dict(validation.metrics)):
            return validation.metrics
        _log.warning("A trial diverged.")
        return None

    def _start(self, recipe: NetworkRecipe) -> TrainState:
        shared = self._warm_up
        if not shared.steps:
            return self._fresh(recipe)
        with shared.lock:
            if shared.state is None:
                fresh = self._fresh(shared.recipe)
                shared.state = self._train(shared.recipe, fresh, shared.steps)
            if shared.state is None:
                raise TsrError(
                    "The shared warm-up diverged; try a lower --learning_rate in a new --workdir."
                )
            return shared.state

    def _fresh(self, recipe: NetworkRecipe) -> TrainState:
        return initial_state(self._compile(recipe).task, recipe.training)

    def _train(self, recipe: NetworkRecipe, state: TrainState, end_step: int) -> TrainState | None:
        config, step = recipe.training, self._compile(recipe).step
        updates = loop.updates(self._make_task(recipe), config, step, state, end_step)
        with contextlib.closing(updates):
            for update in updates:
                if self._stopping():
                    raise AbandonedError
                checking = update.step % config.log_every == 0
                if checking and not loop.is_finite(devices.unreplicate(update.metrics)):
                    return None
        state = devices.unreplicate(update.state)
        return state if loop.is_finite(state) else None

    def _compile(self, recipe: NetworkRecipe) -> _Compiled:
        settings = {f.name: value for f, value in recipe.leaves() if not f.metadata["run_time"]}
        if self._compiled is None or self._compiled.settings != settings:
            task = self._make_task(recipe)
            self._compiled = _Compiled(settings, task, compile_step(task, recipe.training))
        return self._compiled
