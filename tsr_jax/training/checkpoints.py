"""Orbax checkpoints: the latest few, and the best on validation.

They hold one host copy of the state, so any number of devices can restore them.
"""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax
import numpy as np
import orbax.checkpoint as ocp
from jaxtyping import PyTree
from orbax.checkpoint import checkpoint_managers as policies

from tsr_jax.arrays import Variables
from tsr_jax.errors import TsrError
from tsr_jax.inference.probe import ProbeOutput
from tsr_jax.training.step import TrainState

_READ_ATTEMPTS = 5


class EmaWeights(NamedTuple):
    step: int
    variables: Variables
    calibration: dict[str, float]
    probe_output: ProbeOutput


def _rank(metrics: PyTree) -> tuple[float, ...]:
    return tuple(metrics["rank"])


class Checkpoints:
    """A run's checkpoints. Without `keep` they are opened to read, and nothing is changed."""

    def __init__(self, folder: Path, keep: int | None = None) -> None:
        self._folder = folder
        writing = keep is not None
        best = policies.BestN(get_metric_fn=_rank, n=1, keep_checkpoints_without_metrics=False)
        # All processes save together, and each reads for itself.
        own = jax.process_index()
        is_apart = jax.process_count() > 1 and not writing
        alone: dict[str, Any] = {"primary_host": own, "active_processes": {own}} if is_apart else {}
        options = ocp.CheckpointManagerOptions(
            multiprocessing_options=ocp.options.MultiprocessingOptions(**alone),
            best_fn=_rank,
            preservation_policy=policies.AnyPreservationPolicy([policies.LatestN(keep), best]),
            enable_async_checkpointing=False,
            create=writing,
            cleanup_tmp_directories=writing,
            save_interval_steps=int(writing),
        )
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._manager.close()

    @property
    def latest_step(self) -> int | None:
        return self._manager.latest_step()

    def save(
        self,
        state: TrainState,
        rank: tuple[float, ...],
        calibration: Mapping[str, float],
        probe_output: ProbeOutput,
    ) -> None:
        """An empty rank loses to any other. Orbax sorts stably, so the later of equals wins."""
        step, before = int(state.step), self.latest_step
        items = {
            "average": state.ema,
            "progress": {"variables": state.variables, "optimizer": state.opt_state},
        }
        args = ocp.args.Composite(
            calibration=ocp.args.JsonSave(dict(calibration)),
            probe=ocp.args.JsonSave({"output": probe_output}),
            **{name: ocp.args.StandardSave(tree) for name, tree in items.items()},
        )
        try:
            self._manager.save(step, args=args, metrics={"rank": rank}, force=True)
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError.
            raise TsrError(
                f"{self._folder}: could not save step {step} ({_cause(error)}). {describe(before)} "
                "Make room on the disk, then run the same command again."
            ) from error

    def restore_latest(self, like: TrainState) -> TrainState:
        step = self.find("latest")
        progress = {"variables": like.variables, "optimizer": like.opt_state}
        restored = self._restore(step, average=like.ema, progress=progress)
        progress = restored["progress"]
        return TrainState(
            np.int32(step), progress["variables"], restored["average"], progress["optimizer"]
        )

    def find(self, checkpoint: str) -> int:
        """The step of `best`, `latest` or a number. Until a validation, the best is the latest."""
        steps = sorted(self._manager.all_steps())
        if not steps:
            raise TsrError(f"{self._folder.parent} has no checkpoint yet; let it train for longer.")
        if checkpoint == "latest":
            return steps[-1]
        if checkpoint == "best":
            best = self._manager.best_step()
            return steps[-1] if best is None else best
        if checkpoint not in map(str, steps):
            raise TsrError(
                f"{self._folder.parent} has no checkpoint {checkpoint}; "
                f"choose best, latest, or one of the steps {', '.join(map(str, steps))}."
            )
        return int(checkpoint)

    def restore_ema(self, step: int) -> EmaWeights:
        restored = self._restore(step, average=None)
        probed = restored.get("probe") or {"output": []}
        return EmaWeights(step, restored["average"], restored["calibration"], probed["output"])

    def _restore(self, step: int, **like: PyTree) -> PyTree:
        on_host = functools.partial(jax.tree.map, np.asarray)
        args: dict[str, ocp.args.CheckpointArgs] = {
            name: ocp.args.StandardRestore(on_host(tree)) for name, tree in like.items()
        }
        if (self._folder / str(step) / "probe").exists():  # The first release saved none.
            args["probe"] = ocp.args.JsonRestore()
        try:
            return self._manager.restore(
                step, args=ocp.args.Composite(calibration=ocp.args.JsonRestore(), **args)
            )
        except Exception as error:  # Orbax raises a bare Exception for a damaged array.
            raise TsrError(
                f"{self._folder / str(step)} cannot be read ({_cause(error)}); "
                "move that folder away to fall back on another checkpoint."
            ) from error


def read_ema(folder: Path, checkpoint: str) -> EmaWeights:
    """A checkpoint's step and EMA weights, also while its run is training."""

    def read() -> EmaWeights:
        with Checkpoints(folder) as saved:
            return saved.restore_ema(saved.find(checkpoint))

    # The run may delete a checkpoint between our listing it and our reading it.
    for _ in range(_READ_ATTEMPTS - 1):
        with contextlib.suppress(TsrError, OSError, ValueError):
            return read()
    return read()


def describe(step: int | None) -> str:
    """Tells the user of a failed run what is left."""
    return "Nothing was saved yet." if step is None else f"The checkpoint of step {step} is whole."


def _cause(error: Exception) -> str:
    """TensorStore puts the system's message in front of a page of details."""
    return str(error).partition(" [source")[0].partition("\n")[0][:400]
