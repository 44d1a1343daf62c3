"""A user's examples and the simulator's, as one run sees them."""

import dataclasses
from typing import Any, Generic, TypeVar

import numpy as np

from tsr_jax.data.batches import weighted_slots
from tsr_jax.markings.recipe import Roads

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Mixture(Generic[T]):
    """The validation examples are the user's if there are any."""

    given: T
    simulated: T
    validation: T

    @staticmethod
    def slots(given_sizes: Any, simulated_sizes: Any, roads: Roads) -> Any:
        """Numbers the given examples and then the others, each as often as it should come up."""
        share = roads.simulated_share if len(given_sizes) else 1
        parts = (given_sizes, 1 - share), (simulated_sizes, share)
        return weighted_slots(np.concatenate([y * x / max(x.sum(), 1) for x, y in parts]))
