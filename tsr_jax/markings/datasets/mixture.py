"""Mixes a user's training examples with simulated ones."""

import dataclasses
from typing import Generic, TypeVar

import numpy as np
from jaxtyping import Int

from tsr_jax.data.batches import weighted_slots
from tsr_jax.markings.recipe import Roads

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Mixture(Generic[T]):
    """`given` holds the user's examples. Those for validation are theirs too, if they have any."""

    given: T
    simulated: T
    validation: T

    @staticmethod
    def slots(
        given_sizes: np.ndarray, simulated_sizes: np.ndarray, roads: Roads
    ) -> Int[np.ndarray, " slots"]:
        """Indices into the given examples and then the simulated, repeated by sampling weight."""
        share = roads.simulated_share if len(given_sizes) else 1
        parts = (given_sizes, 1 - share), (simulated_sizes, share)
        return weighted_slots(np.concatenate([y * x / max(x.sum(), 1) for x, y in parts]))
