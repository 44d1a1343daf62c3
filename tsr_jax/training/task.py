"""What a task hands to the training loop."""

from collections.abc import Generator, Mapping
from typing import Any, NamedTuple, Protocol

from jaxtyping import PRNGKeyArray, Scalar

from tsr_jax.data.batches import Feed
from tsr_jax.models.layers import Mode

Tree = Any
# Flax collections by name. `params` is trained; the loss hands back new values for the others.
Variables = dict[str, Tree]


class Loss(NamedTuple):
    """The result of one device's part of a batch. The loop averages over devices."""

    value: Scalar
    collections: Variables
    metrics: Mapping[str, Scalar]


class Validation(NamedTuple):
    """What validation says of a checkpoint.

    Attributes:
        metrics: Scores to log.
        rank: The highest, by tuple order, is the best checkpoint, and the later of equals.
        calibration: Values that were fitted to these weights, and are stored with them.
    """

    metrics: Mapping[str, float]
    rank: tuple[float, ...]
    calibration: Mapping[str, float] = {}


class Task(Protocol):
    """One that fits nothing in `validate` may have a `fixed_calibration`, and then saves sooner."""

    @property
    def constants(self) -> Tree:
        """Arrays that reach `augment` and `loss` at run time, instead of being compiled in."""

    def init(self, key: PRNGKeyArray) -> Variables:
        """The variables at step 0."""

    def batches(self, feed: Feed) -> Generator[Tree, None, None]:
        """This process's part of each batch, as host arrays with the examples on axis 0."""

    def augment(self, key: PRNGKeyArray, example: Tree, constants: Tree) -> Tree:
        """Prepares one example, on the device and inside the step."""

    def loss(
        self, variables: Variables, batch: Tree, key: PRNGKeyArray, mode: Mode, constants: Tree
    ) -> Loss:
        """The mean loss of augmented examples. The key is the same on every device."""

    def validate(self, variables: Variables) -> Validation | None:
        """Scores the averaged weights, if there is data to score them on."""
