"""The training loop."""

import collections
import contextlib
import functools
import itertools
import logging
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import PyTree

from tsr_jax.data.batches import BatchSpec
from tsr_jax.errors import TsrError
from tsr_jax.inference import probe
from tsr_jax.parallel import cluster, devices
from tsr_jax.training import checkpoints
from tsr_jax.training.config import Training
from tsr_jax.training.interruption import StoppedError, deferred_signals
from tsr_jax.training.metrics import MetricsLog
from tsr_jax.training.progress import progress_bar
from tsr_jax.training.step import TrainState, TrainStep, compile_step, initial_state
from tsr_jax.training.task import Task, Validation
from tsr_jax.training.workdir import Workdir

_log = logging.getLogger(__name__)
# Enough to keep an accelerator busy, and few enough for the bar and Ctrl-C to be prompt.
_STEPS_IN_FLIGHT = 2
Write = Callable[[int, str, Mapping[str, float]], None]


class Update(NamedTuple):
    """The devices' state and metrics after a step, and how long its batch kept the host waiting."""

    step: int
    state: TrainState
    metrics: PyTree
    waited_s: float


def fit(
    task: Task, config: Training, workdir: Workdir, run_probe: probe.Probe = lambda _: ()
) -> None:
    """Trains to `config.steps`, from the workdir's latest checkpoint if it has one.

    Each checkpoint holds what `run_probe` gives for its EMA weights.

    Raises:
        StoppedError: On Ctrl-C or SIGTERM, after saving.
        TsrError: If training diverges or cannot write, or the network's code has changed. The
            checkpoints so far stay whole.
    """
    devices.check_batch_size(config.batch_size)
    with checkpoints.Checkpoints(workdir.checkpoints, config.keep_checkpoints) as saved:
        if saved.latest_step is not None:
            last = saved.restore_ema(saved.latest_step)
            probe.check(
                workdir.path, last.probe_output, functools.partial(run_probe, last.variables)
            )
        if saved.latest_step == config.steps:
            return
        state = initial_state(task, config)
        if saved.latest_step is not None:
            state = saved.restore_latest(state)
            _log.info("Resuming at step %d.", state.step)
        _log.info(
            "Training %s parameters on %d %s device(s) in %s.",
            f"{sum(x.size for x in jax.tree.leaves(state.variables['params'])):,}",
            jax.device_count(),
            jax.default_backend(),
            devices.activation_dtype(config.precision),
        )
        try:
            with contextlib.ExitStack() as stack:
                write: Write = lambda *_: None  # noqa: E731
                if cluster.is_leader():
                    write = stack.enter_context(MetricsLog(workdir.path, int(state.step))).write
                training = updates(task, config, compile_step(task, config), state, config.steps)
                if config.profile_steps:
                    training = _traced(training, config.profile_steps, workdir.path / "profile")
                stack.enter_context(contextlib.closing(training))
                save = functools.partial(_save, task, run_probe, saved, write)
                _run(config, int(state.step), training, saved, write, save)
        except OSError as error:
            raise TsrError(
                f"{workdir.path}: {error}. {checkpoints.describe(saved.latest_step)} "
                "Put that right, then run the same command again."
            ) from error


def updates(
    task: Task, config: Training, train_step: TrainStep, state: TrainState, end_step: int
) -> Generator[Update, None, None]:
    """Trains on from a state on the host. Each update's state is consumed by the next."""
    first_step = int(state.step)
    process = jax.process_index(), jax.process_count()
    spec = BatchSpec(config.batch_size, config.seed, first_step, end_step, *process)
    state, hyperparams, constants = devices.replicate((state, config.hyperparams, task.constants))
    jax.block_until_ready((state, hyperparams, constants))
    in_flight: collections.deque[PyTree] = collections.deque(maxlen=_STEPS_IN_FLIGHT)
    with contextlib.closing(task.batches(spec)) as batches:
        asked = time.perf_counter()
        for step, batch in enumerate(batches, first_step + 1):
            waited_s = time.perf_counter() - asked
            state, metrics = train_step(state, devices.shard(batch), hyperparams, constants)
            in_flight.append(metrics)
            jax.block_until_ready(in_flight[0])
            yield Update(step, state, metrics, waited_s)
            asked = time.perf_counter()


def is_finite(tree: PyTree) -> bool:
    return all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree))


def _traced(
    training: Generator[Update, None, None], steps: int, folder: Path
) -> Generator[Update, None, None]:
    """Leaves out the first step, which compiles."""
    with contextlib.closing(training):
        yield from itertools.islice(training, 1)
        with jax.profiler.trace(folder):
            yield from itertools.islice(training, steps)
        yield from training


def _run(
    config: Training,
    first_step: int,
    training: Iterable[Update],
    saved: checkpoints.Checkpoints,
    write: Write,
    save: Callable[[TrainState, bool], None],
) -> None:
    window: list[PyTree] = []
    with (
        deferred_signals() as signals,
        progress_bar("Training", "step", first_step, config.steps) as bar,
    ):
        window_start, waiting_s = time.perf_counter(), 0.0
        for step, state, metrics, waited_s in training:
            window.append(metrics)
            waiting_s += waited_s
            if step == first_step + 1:
                bar.unpause()  # Compilation says nothing about the time left.
            bar.update()

            # Processes must stop at the same step, and confer only when they wait anyway.
            may_stop = jax.process_count() == 1 or step % config.log_every == 0
            signal = cluster.all_reduce_max(signals[0] if signals else 0) if may_stop else 0
            stopping = bool(signal) and step < config.steps
            validating = config.validates_at(step)
            saving = stopping or validating or step % config.checkpoint_every == 0
            if not (saving or step % config.log_every == 0):
                continue
            means = _means(window)
            seconds = time.perf_counter() - window_start
            means["examples_per_s"] = len(window) * config.batch_size / seconds
            means["input_wait"] = waiting_s / seconds
            _check_finite(means, step, saved)
            write(step, "train", means)
            bar.set_postfix(loss=f"{means['loss']:.3f}", refresh=False)
            if saving:
                save(devices.unreplicate(state), validating)
            if stopping:
                raise StoppedError(f"at step {step}", signal)
            window, window_start, waiting_s = [], time.perf_counter(), 0.0


def _save(
    task: Task,
    run_probe: probe.Probe,
    saved: checkpoints.Checkpoints,
    write: Write,
    state: TrainState,
    ranked: bool,
) -> None:
    step = int(state.step)
    _check_finite(state, step, saved)
    # Every checkpoint is calibrated, but only the scheduled ones compete: which is best must not
    # depend on when a run was interrupted.
    fixed = None if ranked else getattr(task, "fixed_calibration", None)
    if fixed is None:
        found = cluster.broadcast_from_leader(lambda: task.validate(state.ema))
        validation = Validation(*found) if found else None
    else:
        validation = Validation({}, (), fixed)
    _check_finite(validation and dict(validation.metrics), step, saved)
    if validation and validation.metrics and ranked:
        write(step, "validation", validation.metrics)
        scores = ", ".join(f"{name} {value:.4f}" for name, value in validation.metrics.items())
        _log.info("Step %d, validation: %s", step, scores)
    calibration = validation.calibration if validation else {}
    probed = probe.record(functools.partial(run_probe, state.ema))
    saved.save(state, validation.rank if validation and ranked else (), calibration, probed)


def _means(window: list[PyTree]) -> dict[str, float]:
    steps = devices.unreplicate(window)
    return {name: float(np.mean([step[name] for step in steps])) for name in steps[0]}


def _check_finite(tree: PyTree, step: int, saved: checkpoints.Checkpoints) -> None:
    if not is_finite(tree):
        raise TsrError(
            f"Training diverged: the loss or the weights are not finite by step {step}. "
            f"{checkpoints.describe(saved.latest_step)} "
            "Try a lower --learning_rate in a new workdir."
        )
