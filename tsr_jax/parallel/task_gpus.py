"""Which of its node's GPUs a task of Slurm or Open MPI drives.

Left alone, JAX takes the one GPU whose number is the task's rank on its node. That leaves others
idle if there are fewer tasks than GPUs, and finds none if the task can see only its own.
"""

import math
import re
from collections.abc import Mapping

from tsr_jax.errors import TsrError


def local_device_ids(environment: Mapping[str, str]) -> list[int] | None:
    """For `jax.distributed.initialize`. `None` leaves the choice to JAX, and `[]` hides no GPU."""
    if environment.get("JAX_LOCAL_DEVICE_IDS") or not (place := _place_on_node(environment)):
        return None
    rank, tasks = place
    on_node, own = (_number(environment, f"SLURM_GPUS_{x}") for x in ("ON_NODE", "PER_TASK"))
    listed = environment.get("CUDA_VISIBLE_DEVICES", environment.get("ROCR_VISIBLE_DEVICES"))
    visible = (own or on_node) if listed is None else len(re.findall(r"[^,\s]+", listed))
    if not visible:
        return [] if tasks == 1 else None
    if visible <= max(1, own) or visible < on_node:
        return list(range(visible))  # The task is bound to these.
    if visible % tasks:
        raise TsrError(
            f"{visible} GPUs do not divide among the {tasks} tasks of this node; "
            "choose a number of tasks per node that divides them, such as 1."
        )
    each = visible // tasks
    return list(range(rank * each, (rank + 1) * each))


def _place_on_node(environment: Mapping[str, str]) -> tuple[int, int] | None:
    """The task's rank on its node, and the number of tasks there. JAX too asks Open MPI first."""
    if tasks := _number(environment, "OMPI_COMM_WORLD_LOCAL_SIZE"):
        return _number(environment, "OMPI_COMM_WORLD_LOCAL_RANK"), tasks
    if "SLURM_LOCALID" not in environment:
        return None
    rank = _number(environment, "SLURM_LOCALID")
    if "SLURM_STEP_NODELIST" not in environment:  # A batch script, which srun did not start.
        return rank, 1
    # As in 2(x3),1: two tasks on each of three nodes, and one on the fourth.
    layout = environment.get("SLURM_STEP_TASKS_PER_NODE", environment.get("SLURM_TASKS_PER_NODE"))
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", layout or "")
    counts = [int(tasks) for tasks, nodes in groups for _ in range(int(nodes or 1))]
    node = _number(environment, "SLURM_NODEID")
    if node < len(counts):
        return rank, counts[node]
    nodes = _number(environment, "SLURM_STEP_NUM_NODES") or 1
    return rank, max(rank + 1, math.ceil(_number(environment, "SLURM_NTASKS") / nodes))


def _number(environment: Mapping[str, str], name: str) -> int:
    """0 if it is not set. A number of GPUs may follow their type, as in `volta:2`."""
    found = re.search(r"\d+$", environment.get(name, ""))
    return int(found[0]) if found else 0
