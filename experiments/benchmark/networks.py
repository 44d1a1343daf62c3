"""Our side: each network in the loop's own step, and folded for inference.

Inputs and outputs stay on the devices. The loss is the mean square of the network's outputs,
so heads and targets are left out.
"""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from experiments.layers import layers_of
from tsr_jax.arrays import Variables
from tsr_jax.models import folding
from tsr_jax.models.compact import Compact
from tsr_jax.models.compact_backbone import CompactBackbone
from tsr_jax.models.layers import Mode
from tsr_jax.models.resnet import ResNet18
from tsr_jax.models.unet import UNet
from tsr_jax.models.yolo import YoloV5s
from tsr_jax.parallel import devices
from tsr_jax.training.config import Training
from tsr_jax.training.step import compile_step, initial_state
from tsr_jax.training.task import Loss


class Case(NamedTuple):
    """A network, and the shapes of its batches on 2 cores."""

    module: nn.Module
    training: tuple[int, ...]
    inference: tuple[int, ...]


CASES = {
    "classifier": Case(Compact(), (64, 32, 32, 4), (32, 32, 32, 4)),
    "resnet18": Case(ResNet18(), (64, 64, 64, 4), (32, 64, 64, 4)),
    "detector": Case(CompactBackbone(), (32, 128, 128, 3), (2, 832, 1408, 3)),
    "yolov5s": Case(YoloV5s(), (32, 128, 128, 3), (2, 640, 640, 3)),
    "unet": Case(UNet(4), (16, 128, 32, 3), (2, 1536, 32, 3)),
}
ACCELERATOR_FACTOR = 16
# Takes that many steps, and gives a function that fetches the last loss, outside the timing.
_Run = Callable[[int], Callable[[], jax.Array]]


def mean_square(outputs: PyTree) -> jax.Array:
    return jnp.asarray(sum(jnp.square(jnp.float32(x)).mean() for x in jax.tree.leaves(outputs)))


class _Task:
    constants = ()

    def __init__(self, module: nn.Module, variables: Variables) -> None:
        self._module, self._variables = module, variables

    def init(self, key: jax.Array) -> Variables:
        return self._variables

    def augment(self, key: jax.Array, example: PyTree, constants: PyTree) -> PyTree:
        return example

    def loss(
        self, variables: Variables, batch: PyTree, key: jax.Array, mode: Mode, constants: PyTree
    ) -> Loss:
        outputs, collections = self._module.apply(
            variables, batch.astype(mode.dtype), mode, mutable=["batch_stats"]
        )
        return Loss(mean_square(outputs), dict(collections), {})


def _random_variables(module: nn.Module, images: np.ndarray, rng: np.random.Generator) -> Variables:
    """They keep the activations near 1."""

    def draw(path: tuple[jax.tree_util.DictKey, ...], like: jax.ShapeDtypeStruct) -> np.ndarray:
        if path[-1].key == "kernel":
            fan_in = math.prod(like.shape[:-1])
            return np.float32(rng.standard_normal(like.shape) * (1.5 / fan_in) ** 0.5)
        middle = 1 if path[-1].key in ("scale", "var") else 0
        return np.float32(middle + rng.uniform(-0.2, 0.2, like.shape))

    shapes = jax.eval_shape(lambda: module.init(jax.random.key(0), images, Mode()))
    return dict(jax.tree.map_with_path(draw, shapes))


class NetworkTimer:
    """Runs one network with random weights.

    Attributes:
        operations: For an example, by plain convolutions. A gradient counts as two passes.
    """

    def __init__(self, name: str, *, train: bool, seed: int) -> None:
        module, *shapes = CASES[name]
        count, *shape = shapes[0 if train else 1]
        count *= 1 if jax.default_backend() == "cpu" else ACCELERATOR_FACTOR
        count = -(-count // devices.local_count()) * devices.local_count()
        rng = np.random.default_rng(seed)
        self.images = rng.standard_normal((count, *shape), np.float32)
        self.config = Training(batch_size=max(count, 2), seed=seed, learning_rate=1e-4)
        self.dtype = devices.activation_dtype("auto" if train else "float32")
        self._placed = devices.pmap(lambda x: x)(devices.shard(self.images))
        variables = _random_variables(module, self.images[:1], rng)
        self.layers = layers_of(module, variables, tuple(shape))
        self.operations = sum(x.operations for x in self.layers) * (3 if train else 1)
        self.gradient_bytes = sum(x.nbytes for x in jax.tree.leaves(variables["params"]))
        self._run = (self._training if train else self._inference)(module, variables)

    def seconds_for(self, steps: int) -> float:
        start = time.perf_counter()
        self._run(steps)
        return time.perf_counter() - start

    def next_loss(self) -> float:
        return float(self._run(1)())

    def _training(self, module: nn.Module, variables: Variables) -> _Run:
        task: Any = _Task(module, variables)
        step = compile_step(task, self.config)
        state, hyperparams = devices.replicate(
            (initial_state(task, self.config), self.config.hyperparams)
        )

        def run(steps: int) -> Callable[[], jax.Array]:
            nonlocal state
            for _ in range(steps):
                state, metrics = step(state, self._placed, hyperparams, ())
            jax.block_until_ready(state)
            return lambda: devices.unreplicate(metrics)["loss"]

        return run

    def _inference(self, module: nn.Module, variables: Variables) -> _Run:
        infer = devices.pmap(functools.partial(module.apply, mode=Mode()))
        replicated = devices.replicate(folding.fold(module, variables, self.images.shape[1:]))

        def run(steps: int) -> Callable[[], jax.Array]:
            for _ in range(steps):
                outputs = infer(replicated, self._placed)
            jax.block_until_ready(outputs)
            return lambda: mean_square(jax.device_get(outputs))

        return run


def peak_operations_per_s() -> float:
    """Of a large matrix product on all devices, at its best."""
    side = 1536 if jax.default_backend() == "cpu" else 8192
    matrix = devices.replicate(np.ones((side, side), devices.activation_dtype("auto")))
    square, best = devices.pmap(lambda x: x @ x), math.inf
    for _ in range(12):
        start = time.perf_counter()
        jax.block_until_ready(square(matrix))
        best = min(best, time.perf_counter() - start)
    return 2 * side**3 * devices.local_count() / best
