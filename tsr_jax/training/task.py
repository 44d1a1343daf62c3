"""What a task hands to the training loop."""

from collections.abc import Generator, Mapping
from typing import NamedTuple, Protocol

from jaxtyping import PRNGKeyArray, PyTree, Scalar

from tsr_jax.arrays import Variables
from tsr_jax.data.batches import BatchSpec
from tsr_jax.models.layers import Mode


class Loss(NamedTuple):
    """The result on one device's shard. `collections` are updated ones, such as `batch_stats`."""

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
    """A network with its input, loss and validation.

    One that fits nothing in `validate` may have a `fixed_calibration`. Checkpoints between the
    scheduled validations then skip it.
    """

    @property
    def constants(self) -> PyTree:
        """Arrays that reach `augment` and `loss` at run time, instead of being compiled in."""

    def init(self, key: PRNGKeyArray) -> Variables:
        """The variables at step 0."""

    def fresh(self, key: PRNGKeyArray) -> Variables:
        """Random variables, for `jax.eval_shape`. Only a task that fine-tunes needs its own."""
        return self.init(key)

    def run_probe(self, variables: Variables) -> PyTree:
        """The network's output on a fixed input; see `inference/probe.py`."""
        return ()

    def batches(self, spec: BatchSpec) -> Generator[PyTree, None, None]:
        """This process's part of each batch, as host arrays with the examples on axis 0."""

    def augment(self, key: PRNGKeyArray, example: PyTree, constants: PyTree) -> PyTree:
        """Prepares one example, on the device and inside the step."""

    def loss(
        self, variables: Variables, batch: PyTree, key: PRNGKeyArray, mode: Mode, constants: PyTree
    ) -> Loss:
        """The mean loss of augmented examples. The key is the same on every device."""

    def validate(self, variables: Variables) -> Validation | None:
        """Scores the EMA weights, if there is data to score them on."""
