"""The options that every network and layer takes beside its input."""

import dataclasses

import jax.numpy as jnp
from jax.typing import DTypeLike


@dataclasses.dataclass(frozen=True)
class Mode:
    """How a network is being run.

    Attributes:
        train: Whether to use batch statistics and dropout.
        axis_name: The mapped axis over which the batch is sharded, if it is.
        dtype: The type of the activations. Parameters are always float32.
        cpu_path: Whether to use the kernels of `models.cpu` when the backend is a CPU. Turn it
            off for an export: the jaxpr then has XLA's plain convolutions and pools everywhere.
    """

    train: bool = False
    axis_name: str | None = None
    dtype: DTypeLike = jnp.float32
    cpu_path: bool = True
