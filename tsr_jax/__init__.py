"""Reads the road with JAX. The names here load on first use, so importing is instant."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tsr_jax.errors import TsrError
    from tsr_jax.jobs.adapting import adapt
    from tsr_jax.jobs.comparing import compare
    from tsr_jax.jobs.evaluation import evaluate
    from tsr_jax.jobs.harvesting import harvest
    from tsr_jax.jobs.loading import load
    from tsr_jax.jobs.refining import refine
    from tsr_jax.jobs.simulating import simulate
    from tsr_jax.jobs.surveying import survey
    from tsr_jax.jobs.training import train
    from tsr_jax.jobs.tuning import tune
    from tsr_jax.runtime import prepare_process

__all__ = [
    "TsrError",
    "adapt",
    "compare",
    "evaluate",
    "harvest",
    "load",
    "prepare_process",
    "refine",
    "simulate",
    "survey",
    "train",
    "tune",
]
_HOMES = {
    "TsrError": "errors",
    "adapt": "jobs.adapting",
    "compare": "jobs.comparing",
    "evaluate": "jobs.evaluation",
    "harvest": "jobs.harvesting",
    "load": "jobs.loading",
    "prepare_process": "runtime",
    "refine": "jobs.refining",
    "simulate": "jobs.simulating",
    "survey": "jobs.surveying",
    "train": "jobs.training",
    "tune": "jobs.tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
