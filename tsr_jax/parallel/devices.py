"""Runs functions on all devices. This is the only file that uses `jax.pmap`."""

import collections
import concurrent.futures
import contextlib
import contextvars
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from tsr_jax.errors import TsrError

T = TypeVar("T")
U = TypeVar("U")
Group = Sequence[jax.Device]
AXIS = "devices"
_DEV = Path("/dev")
_group: contextvars.ContextVar[Group | None] = contextvars.ContextVar("group", default=None)


def device_groups(count: int) -> list[Group]:
    """All of this process's devices for one worker, or one device for each of several."""
    local = jax.local_devices()
    if count > len(local):
        raise TsrError(
            f"{count} workers need a device each, and there are {len(local)}; "
            f"try --workers={len(local)}."
        )
    return [local] if count == 1 else [[device] for device in local[:count]]


@contextlib.contextmanager
def confined_to(group: Group) -> Iterator[None]:
    """Confines what this thread compiles and runs to some of the devices."""
    if len(group) == jax.local_device_count():
        yield
        return
    token = _group.set(group)
    try:
        with jax.default_device(group[0]):
            yield
    finally:
        _group.reset(token)


def _local() -> Group:
    return _group.get() or jax.local_devices()


def local_count() -> int:
    return len(_local())


def map_over_devices(
    function: Callable[[PyTree, U], T], variables: PyTree, items: Iterable[U]
) -> Iterator[T]:
    """Yields `function(variables, item)` in order, with each device at work on an item of its own.

    That suits items of many shapes, which no batch could hold.
    """
    copies = [jax.device_put(variables, device) for device in _local()]
    running: collections.deque[concurrent.futures.Future[T]] = collections.deque()
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(concurrent.futures.ThreadPoolExecutor(1)) for _ in copies]
        for number, item in enumerate(items):
            turn = number % len(copies)
            running.append(workers[turn].submit(function, copies[turn], item))
            if len(running) >= 2 * len(copies):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def pmap(function: Callable[..., PyTree], *, donate_first: bool = False) -> Callable[..., PyTree]:
    """Compiles a function whose arguments and results have this process's devices on axis 0.

    `AXIS` spans all processes, so each must call it.
    """
    donated = (0,) if donate_first else ()
    return jax.pmap(function, AXIS, devices=_group.get(), donate_argnums=donated)


def local_pmap(function: Callable[..., PyTree]) -> Callable[..., PyTree]:
    if jax.process_count() == 1:
        return pmap(function)
    return jax.pmap(function, AXIS, devices=_local())


def _unchanged(tree: PyTree) -> PyTree:
    return tree


def replicate(tree: PyTree) -> PyTree:
    """Puts a copy on every device, laid out as a step's results are, so that it compiles once."""
    count = local_count()
    copies = jax.tree.map(lambda x: np.broadcast_to(x, (count, *np.shape(x))), tree)
    return local_pmap(_unchanged)(copies) if jax.tree.leaves(tree) else tree


def unreplicate(tree: PyTree) -> PyTree:
    """Brings replicated values to the host, as copies that outlive a donation."""
    return jax.tree.map(lambda x: np.array(x.addressable_data(0)).reshape(x.shape[1:]), tree)


def shard(batch: PyTree) -> PyTree:
    """Splits a batch evenly among this process's devices, on a new leading axis."""
    count = local_count()
    return jax.tree.map(lambda x: x.reshape(count, -1, *x.shape[1:]), batch)


def check_batch_size(batch_size: int) -> None:
    count = jax.device_count()
    if batch_size % count:
        raise TsrError(
            f"A batch of {batch_size} does not divide among {count} devices; "
            f"try --batch_size={-(-batch_size // count) * count}."
        )


def unused_gpu() -> bool:
    """Whether the machine has an NVIDIA GPU that JAX does not use, and was not told to leave."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or os.environ.get(
        "JAX_PLATFORMS"
    )
    return jax.default_backend() == "cpu" and not is_hidden and any(_DEV.glob("nvidia[0-9]*"))


def activation_dtype(precision: str) -> np.dtype:
    """For `auto`, bfloat16 on TPUs and on NVIDIA GPUs from Ampere on."""
    if precision != "auto":
        return jnp.dtype(precision)
    device = jax.local_devices()[0]
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    native = device.platform == "tpu" or (major.isdigit() and int(major) >= 8)
    return jnp.dtype("bfloat16" if native else "float32")
