"""What a run of any model does in its workdir."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from tsr_jax.config import Config
from tsr_jax.inference.card import Card
from tsr_jax.inference.model_file import StoredModel
from tsr_jax.inference.probe import Probe
from tsr_jax.parallel import cluster
from tsr_jax.training import loop
from tsr_jax.training.config import Training
from tsr_jax.training.restore import read_model
from tsr_jax.training.task import Task
from tsr_jax.training.workdir import Workdir


def best_of(task: Task, config: Training, workdir: Workdir, run_probe: Probe) -> StoredModel:
    loop.fit(task, config, workdir, run_probe)
    return read_model(workdir.path)


@contextlib.contextmanager
def finished(
    workdir: Workdir,
    card: Card,
    recipe: Config,
    seen: Mapping[str, np.ndarray],
    fit: Callable[[], StoredModel],
    adjust: Callable[[StoredModel], StoredModel] = lambda x: x,
) -> Iterator[StoredModel]:
    """Holds the workdir, and yields its model. Unless that is there, `fit` makes it first.

    Every process fits. The leader alone adjusts the result and writes its file.
    """
    with workdir.claim(card, recipe, seen):
        if not workdir.model_file.exists():
            best = fit()
            cluster.broadcast_from_leader(lambda: adjust(best).export(workdir.model_file))
        yield read_model(workdir.path)
