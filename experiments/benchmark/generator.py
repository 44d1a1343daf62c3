"""The generator beside Albumentations, and what it adds to a training step."""

import collections
import contextlib
import functools
import itertools
import statistics
import time
from collections.abc import Generator, Iterable

import jax
import numpy as np
from jaxtyping import PyTree

from experiments import frame, twin
from tsr_jax import runtime
from tsr_jax.data.batches import BatchSpec
from tsr_jax.jobs.training import plan_training
from tsr_jax.signs.kind import SignNetworkKind
from tsr_jax.signs.synthesis.samples import SignSampler
from tsr_jax.signs.synthesis.task import SyntheticTask
from tsr_jax.signs.task import Constants, SignBatch
from tsr_jax.training import loop
from tsr_jax.training.step import compile_step, initial_state

_SAMPLES, _STEPS = 2048, 6


class _PregeneratedTask(SyntheticTask):
    """The same task, on samples that were generated beforehand."""

    def batches(self, spec: BatchSpec) -> Generator[PyTree, None, None]:
        held, size = self.data.validation, self.preprocessing.image_size
        chosen = np.arange(spec.batch_size) % len(held)
        batch = SignBatch(held.pixels(chosen)[:, :size, :size], self.data.labels(held)[chosen])
        yield from itertools.repeat(batch)

    def augment(self, key: jax.Array, example: PyTree, constants: Constants) -> SignBatch:
        return SignBatch(self.preprocessing.normalise(example.image / 255), example.label)


def _seconds(work: Iterable[object]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(collections.deque(work, 1).pop())
    return time.perf_counter() - start


def race(task: SyntheticTask, seed: int) -> dict[str, object]:
    source, size = task.data.synthetic, task.preprocessing.image_size
    assert source is not None
    processes = task.recipe.processes
    sampler, path = SignSampler(source, size), frame.workdir() / "materials.npz"
    np.savez(path, drawings=source.images, backgrounds=source.backgrounds)
    job = {"materials": str(path), "size": size, "chances": processes.to_dict()}
    drawings = np.arange(_SAMPLES) % len(source.images)
    with twin.started("experiments.benchmark.albumentations_twin") as ask:
        version = ask(job | {"workers": runtime.usable_cores()})["version"]
        turns = [
            (_SAMPLES / _seconds(sampler(drawings, processes, seed)), _SAMPLES / ask(_SAMPLES))
            for _ in range(1 + twin.turns())
        ]
    return twin.summary(turns[1:], "images_per_s") | {"albumentations": version}


def step_ratio(task: SyntheticTask) -> dict[str, object]:
    config, runs = task.recipe.training, []
    with contextlib.ExitStack() as stack:
        for each in task, _PregeneratedTask(task.recipe, task.preprocessing, task.data):
            start = initial_state(each, config)
            updates = loop.updates(each, config, compile_step(each, config), start, config.steps)
            runs.append(stack.enter_context(contextlib.closing(updates)))
        turns = [
            [_seconds(itertools.islice(x, _STEPS)) for x in runs] for _ in range(1 + twin.turns())
        ]
    low, middle, high = (round(x, 2) for x in statistics.quantiles(a / b for a, b in turns[1:]))
    return {"step_ratio": middle, "step_ratio_quartiles": [low, high]}


def study(seed: int) -> dict[str, object]:
    kind, plan = plan_training(None, recipe="drawings", seed=seed)
    task = SignNetworkKind().make_task(plan, kind.load_data(plan))
    assert isinstance(task, SyntheticTask)
    return race(task, seed) | step_ratio(task)


def measure() -> dict[str, object]:
    names = {f"seed{x}": functools.partial(study, x) for x in frame.seeds()}
    return {name: frame.once(f"generator-{name}", work) for name, work in names.items()}
