"""Our side: the loop's own compiled step, on inputs that are already prepared."""

import dataclasses
import time
from collections.abc import Generator

import flax.linen as nn
import jax
import numpy as np
import optax

from tsr_jax.data.batches import Feed
from tsr_jax.models import compact
from tsr_jax.models.classifier import Classifier
from tsr_jax.models.heads import SoftmaxHead
from tsr_jax.models.layers import Conv, Mode, batch_norm
from tsr_jax.models.ops import max_pool
from tsr_jax.training import devices
from tsr_jax.training.config import Training
from tsr_jax.training.step import compile_step, initial_state
from tsr_jax.training.task import Loss, Tree, Variables

_SIX = ((32, False), (32, True), (64, False), (64, True), (128, False), (128, True))


@dataclasses.dataclass(frozen=True)
class Network:
    """What the twin builds: 3x3 convolutions with batch norm and ReLU, then a softmax head.

    Attributes:
        layers: The channels of each convolution, and whether a 2x2 max pool follows it.
        pool_first: Whether a pool comes before batch norm and ReLU, or after them.
        features: The size of a dense layer with batch norm and ReLU before the head, or 0.
    """

    layers: tuple[tuple[int, bool], ...]
    pool_first: bool
    features: int
    input_channels: int
    image_size: int = 32
    class_count: int = 43


class _SixConvolutions(nn.Module):
    """The textbook order of layers, to show that the speed is not that of one network."""

    @nn.compact
    def __call__(self, x: jax.Array, mode: Mode) -> jax.Array:
        for features, pooled in _SIX:
            x = nn.relu(batch_norm(Conv(features)(x), mode))
            x = max_pool(x) if pooled else x
        return x.reshape(len(x), -1)


NETWORKS = {
    "compact": (compact.Compact(), Network(compact.LAYERS, True, compact.FEATURES, 4)),
    "six_convolutions": (_SixConvolutions(), Network(_SIX, False, 0, 3)),
}


class _NoiseTask:
    constants = ()

    def __init__(self, module: nn.Module, network: Network) -> None:
        self._model = Classifier(module, SoftmaxHead(network.class_count))
        self._shape = (network.image_size, network.image_size, network.input_channels)
        self._class_count = network.class_count

    def init(self, key: jax.Array) -> Variables:
        blank = np.zeros((1, *self._shape), np.float32)
        return dict(jax.jit(lambda key: self._model.init(key, blank, Mode()))(key))

    def batches(self, feed: Feed) -> Generator[Tree, None, None]:
        rng = np.random.default_rng(feed.seed)
        images = rng.standard_normal((feed.batch_size, *self._shape), np.float32)
        yield images, rng.integers(self._class_count, size=feed.batch_size, dtype=np.int32)

    def augment(self, key: jax.Array, example: Tree, constants: Tree) -> Tree:
        return example

    def loss(
        self, variables: Variables, batch: Tree, key: jax.Array, mode: Mode, constants: Tree
    ) -> Loss:
        logits, collections = self._model.apply(variables, batch[0], mode, mutable=["batch_stats"])
        loss = optax.softmax_cross_entropy_with_integer_labels(logits, batch[1]).mean()
        return Loss(loss, dict(collections), {})

    def validate(self, variables: Variables) -> None:
        return None


class Runner:
    def __init__(self, name: str, config: Training) -> None:
        task = _NoiseTask(*NETWORKS[name])
        state = initial_state(task, config)
        self.parameters = sum(leaf.size for leaf in jax.tree.leaves(state.variables["params"]))
        self._state, self._dials = devices.replicate((state, config.dials))
        self._batch = devices.divide(next(task.batches(Feed(config.batch_size, config.seed, 0, 1))))
        self._step = compile_step(task, config)

    def seconds_for(self, steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            self._state, _ = self._step(self._state, self._batch, self._dials, ())
        jax.block_until_ready(self._state)
        return time.perf_counter() - start
