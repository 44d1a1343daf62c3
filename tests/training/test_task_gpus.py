"""Against stand-ins for the variables that srun and mpirun set. Nothing connects."""

import os

import jax
import pytest

from tsr_jax import TsrError
from tsr_jax.parallel import cluster
from tsr_jax.parallel.task_gpus import local_device_ids

EIGHT = "0,1,2,3,4,5,6,7"


def task(visible, layout, rank, **more):
    slurm = {"STEP_NODELIST": "n[1-4]", "STEP_TASKS_PER_NODE": layout, "LOCALID": rank} | more
    return {f"SLURM_{x}": str(y) for x, y in slurm.items()} | {"CUDA_VISIBLE_DEVICES": visible}


@pytest.mark.parametrize(
    ("environment", "ids"),
    [
        ({}, None),
        (task(EIGHT, "1(x4)", 0, NODEID=3), list(range(8))),
        (task(EIGHT, "8(x4)", 5), [5]),
        (task(EIGHT, "2(x3),4", 1, NODEID=2), [4, 5, 6, 7]),
        (task(EIGHT, "2(x3),4", 1, NODEID=3), [2, 3]),
        (task("5", "8", 5, GPUS_PER_TASK=1), [0]),
        (task("GPU-5a", "8", 5), [0]),
        (task("2,3", "2", 1, GPUS_PER_TASK="a100:2"), [0, 1]),
        (task("2,3", "2", 1, GPUS_ON_NODE=4), [0, 1]),
        (task(EIGHT, "8", 5, GPUS_PER_TASK=1), [5]),  # With --gpu-bind=none.
        (task("", "1", 0), []),
        (task(EIGHT, "", 1, NTASKS=8, STEP_NUM_NODES=4), [4, 5, 6, 7]),
        (task(EIGHT, "1", 0) | {"JAX_LOCAL_DEVICE_IDS": "3"}, None),
        (
            task(EIGHT, "1", 0)
            | {"OMPI_COMM_WORLD_LOCAL_SIZE": "4", "OMPI_COMM_WORLD_LOCAL_RANK": "3"},
            [6, 7],
        ),
    ],
)
def test_a_task_drives_its_share_of_the_gpus_that_it_sees(environment, ids):
    assert local_device_ids(environment) == ids


def test_gpus_that_do_not_divide_are_refused():
    with pytest.raises(TsrError, match="8 GPUs do not divide among the 3 tasks"):
        local_device_ids(task(EIGHT, "3", 0))


def test_jax_is_told_of_them(monkeypatch):
    told = {}
    monkeypatch.setattr(os, "environ", task("0,1", "1(x4)", 0))
    monkeypatch.setattr(jax.config, "update", lambda *_: None)
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **options: told.update(options))
    with cluster.joined(cluster.AUTO, None, None):
        assert told["local_device_ids"] == [0, 1]
