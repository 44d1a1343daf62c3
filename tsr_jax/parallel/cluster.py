"""Several processes that train as one. Each function also serves a process that is alone.

They share a file system. The first one leads: it validates, and writes all but the checkpoints.
"""

import atexit
import contextlib
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from tsr_jax.errors import TsrError
from tsr_jax.parallel import task_gpus

AUTO = "auto"
_HEARTBEAT_S = 60
_MESSAGE_BYTES = 1 << 14


@contextlib.contextmanager
def joined(coordinator: str, count: int | None, index: int | None) -> Iterator[None]:
    """Joins the others before JAX runs anything. With `auto`, Slurm or MPI says who they are."""
    if coordinator != AUTO and (count is None or index is None or not 0 <= index < count):
        raise TsrError("--coordinator needs --process_count, and a --process_id below it.")
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    # Only the leader writes that cache, and a resumed run that reads it can deadlock in its first
    # all-reduce (seen with JAX 0.12.1).
    jax.config.update("jax_enable_compilation_cache", False)
    try:
        address = None if coordinator == AUTO else coordinator
        # By default JAX listens on every interface, even for processes on one machine.
        is_local = coordinator.rpartition(":")[0] in ("127.0.0.1", "localhost")
        jax.distributed.initialize(
            address,
            count,
            index,
            local_device_ids=task_gpus.local_device_ids(os.environ),
            heartbeat_timeout_seconds=_HEARTBEAT_S,
            coordinator_bind_address=address if is_local else None,
        )
    except ValueError as error:
        raise TsrError(f"No cluster was found ({error}); give --coordinator=HOST:PORT.") from error
    if not is_leader():
        logging.getLogger("tsr_jax").setLevel(logging.ERROR)
    try:
        yield
    except BaseException as error:
        # JAX would wait at exit for the others, who are waiting for this one.
        atexit.register(_leave, getattr(error, "exit_code", 1))
        raise


def _leave(code: int) -> None:
    sys.stderr.flush()
    os._exit(code)


def is_leader() -> bool:
    return jax.process_index() == 0


def broadcast_from_leader(work: Callable[[], Any]) -> Any:
    """The leader works while the others wait. All get its result, which must suit JSON."""
    if jax.process_count() == 1:
        return work()
    message = json.dumps(work() if is_leader() else None, default=float).encode()
    if len(message) > _MESSAGE_BYTES:
        raise ValueError(f"A result of {len(message)} bytes is too long to share.")
    padded = np.frombuffer(message.ljust(_MESSAGE_BYTES), np.uint8)
    return json.loads(multihost_utils.broadcast_one_to_all(padded).astype(np.uint8).tobytes())


def all_reduce_max(number: int) -> int:
    """The greatest of the numbers that the processes give."""
    if jax.process_count() == 1:
        return number
    return int(multihost_utils.process_allgather(np.int32(number)).max())
