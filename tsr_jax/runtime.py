"""Sets up a process for speed. Call `prepare_process` before JAX runs anything."""

import contextlib
import ctypes
import gc
import importlib.util
import math
import os
import pkgutil
import platform
from pathlib import Path

from tsr_jax import storage
from tsr_jax.errors import TsrError

_MAX_CPU_DEVICES = 8
_CPU_FLAGS = (
    # Each core already has a device, so running operations side by side only spills the cache.
    "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    # By default XLA aborts when a device waits 40 s for another, as after Ctrl-Z or a sleep.
    "--xla_cpu_collective_call_terminate_timeout_seconds=604800",
)
# JAX starts its CUDA plugin only if one of these is there (jax._src.hardware_utils).
_NVIDIA_DEVICES = (Path("/dev/nvidia0"), Path("/dev/nvidiactl"), Path("/dev/dxg"))
# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def prepare_process(batch_size: int = _MAX_CPU_DEVICES) -> None:
    """Caches compilations on disk and, without an accelerator, tunes the process for a CPU.

    Settings that the user gave JAX through its environment variables stand.

    Args:
        batch_size: The number of CPU devices will divide this.
    """
    if not _may_have_accelerator():
        keep_freed_memory()
        _use_a_device_per_core(batch_size)

    import jax

    if jax.config.values["jax_compilation_cache_dir"] is None:
        with contextlib.suppress(TsrError):  # Without a cache, a start is only slower.
            jax.config.update("jax_compilation_cache_dir", str(storage.cache_folder("xla")))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def _may_have_accelerator() -> bool:
    """Checks without JAX, since the CPU backend cannot be configured once backends have started."""
    if os.environ.get("JAX_PLATFORMS") == "cpu":
        return False
    package = importlib.util.find_spec("jax_plugins")
    folders = list(package.submodule_search_locations or ()) if package else []
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    has_nvidia = not is_hidden and any(x.exists() for x in _NVIDIA_DEVICES)
    is_usable = (has_nvidia or "cuda" not in x.name for x in pkgutil.iter_modules(folders))
    return any(is_usable) or importlib.util.find_spec("libtpu") is not None


def keep_freed_memory() -> None:
    """Stops glibc from returning a step's scratch memory, only to fault it in at the next."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow then uses malloc too.


def raise_gc_threshold() -> None:
    """Runs the GC less often, for a quick start: imports and tracing make long-lived objects."""
    gc.set_threshold(100_000)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _use_a_device_per_core(batch_size: int) -> None:
    """Data parallelism with a CPU device per core is faster than threads within each operation."""
    xla_flags = os.environ.get("XLA_FLAGS", "")
    ours = [flag for flag in _CPU_FLAGS if flag.partition("=")[0] not in xla_flags]
    os.environ["XLA_FLAGS"] = " ".join([*ours, xla_flags]).strip()

    import jax

    is_unset = jax.config.values["jax_num_cpu_devices"] < 0
    if is_unset and "host_platform_device_count" not in xla_flags:
        max_devices = min(_MAX_CPU_DEVICES, 1 << int(math.log2(usable_cores())))
        jax.config.update("jax_num_cpu_devices", math.gcd(max_devices, batch_size))
