"""The examples of a U-Net's or a checker's run: a user's, mixed with the simulator's."""

import dataclasses
import hashlib
import logging
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

from tsr_jax.data.batches import weighted_indices
from tsr_jax.data.files import locate
from tsr_jax.markings.datasets import routes
from tsr_jax.markings.datasets.label_files import splits_in
from tsr_jax.markings.datasets.routes import Route
from tsr_jax.markings.recipe import SIMULATED, Roads
from tsr_jax.storage import Location
from tsr_jax.training.kind import Examples, TrainingData

# Without a validation split, this share at the end of the user's examples is held out.
HELD_OUT = 0.1
_log = logging.getLogger(__name__)


class UserRoutes(NamedTuple):
    """The routes of `--data`, and the kilometres to simulate beside them."""

    name: str
    train: list[Route]
    validation: list[Route]
    has_test_split: bool
    simulated_km: float

    @classmethod
    def read(cls, data: Location | None, roads: Roads) -> Self:
        name = os.fspath(data or SIMULATED)
        found = cls(name, [], [], True, roads.simulated_km)
        if name != SIMULATED:
            splits, train = splits_in(locate(name)), list(routes.read_routes(name, "train"))
            held = list(routes.read_routes(name, "validation")) if "validation" in splits else []
            km = 0.2 if train and not roads.simulated_share else roads.simulated_km
            found = cls(name, train, held, "test" in splits, km)
        _log.info("Simulating %g km of road.", found.simulated_km)
        return found

    def digests(self) -> dict[str, np.ndarray]:
        return {"train": routes.digests(self.train), "validation": routes.digests(self.validation)}


@dataclasses.dataclass(frozen=True, kw_only=True)
class MarkingData(TrainingData[Examples]):
    """`train` is the user's. So is `validation`, unless there is nothing of theirs to hold out."""

    simulated: Examples
    seen: Mapping[str, np.ndarray]
    content_hash: str
    preprocessing: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def fingerprint(self) -> str:
        return self.content_hash

    def digests(self) -> dict[str, np.ndarray]:
        return dict(self.seen)


def hash_arrays(arrays: Iterable[np.ndarray]) -> str:
    content = hashlib.sha256()
    for array in arrays:
        content.update(np.asarray(array, str if array.dtype == object else None).tobytes())
    return content.hexdigest()


def mixed_slots(given: np.ndarray, simulated: np.ndarray, roads: Roads) -> Int[np.ndarray, " n"]:
    """Indices of the user's examples and then the simulator's, repeated by their given sizes."""
    share = roads.simulated_share if len(given) else 1
    parts = (given, 1 - share), (simulated, share)
    return weighted_indices(np.concatenate([y * x / max(x.sum(), 1) for x, y in parts]))
