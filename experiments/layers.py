"""A network's weights as a plain list of layers, which is how the PyTorch twins take them."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
from flax.linen.module import InterceptorContext

from tsr_jax.arrays import Variables
from tsr_jax.models.layers import Conv, Mode


class Layer(NamedTuple):
    """A convolution or a dense layer, with the batch norm that follows it.

    Attributes:
        arrays: By their names in Flax, but for the layer's own bias, which is `offset`.
        operations: For one example, by a plain convolution.
    """

    arrays: dict[str, np.ndarray]
    operations: int


def layers_of(module: nn.Module, variables: Variables, shape: tuple[int, ...]) -> list[Layer]:
    """The layers in the order of their calls, for an input of that shape."""
    called = {}

    def record(
        method: Callable[..., jax.Array],
        args: tuple[object, ...],
        kwargs: dict[str, object],
        context: InterceptorContext,
    ) -> jax.Array:
        result = method(*args, **kwargs)
        is_layer = isinstance(context.module, Conv | nn.Dense | nn.BatchNorm)
        if is_layer and context.method_name == "__call__":
            called[context.module.path] = math.prod(result.shape[:-1])
        return result

    with nn.intercept_methods(record):
        images = jax.ShapeDtypeStruct((1, *shape), np.float32)
        jax.eval_shape(lambda *given: module.apply(*given, Mode()), variables, images)
    layers: list[Layer] = []
    for path, positions in called.items():
        own, stats = (
            functools.reduce(lambda tree, name: tree.get(name, {}), path, variables[x])
            for x in ("params", "batch_stats")
        )
        if stats:
            layers[-1].arrays.update(own | stats)
        else:
            arrays = {"offset" if x == "bias" else x: own[x] for x in own}
            layers.append(Layer(arrays, 2 * positions * own["kernel"].size))
    return layers


def save_layers(path: Path, layers: list[Layer]) -> str:
    arrays: Any = {f"{i}/{x}": y for i, each in enumerate(layers) for x, y in each.arrays.items()}
    np.savez(path, **arrays)
    return str(path)
