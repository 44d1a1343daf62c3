"""Folds batch norm into the kernel before it, for inference."""

from typing import Any

import flax.linen as nn
import jax
import numpy as np
from flax import traverse_util

from tsr_jax.models.layers import BatchNorm, Conv, Mode


def fold(model: nn.Module, variables: Any, shape: tuple[int, ...]) -> Any:
    """Gives variables with the same outputs, in which such a batch norm is only a bias.

    One that follows a pool stays, since a negative scale would turn the maximum into a minimum.

    Args:
        model: A network of `(images, mode)`.
        variables: Its trained ones.
        shape: That of any one input.
    """
    flat = traverse_util.flatten_dict(variables)
    for layer, norm in _pairs(model, variables, shape):
        mean, variance = (flat.pop(("batch_stats", *norm.path, x)) for x in ("mean", "var"))
        scale = flat.pop(("params", *norm.path, "scale")) / np.sqrt(variance + norm.epsilon)
        kernel, bias = ("params", *layer.path, "kernel"), ("params", *norm.path, "bias")
        flat[kernel], flat[bias] = flat[kernel] * scale, flat[bias] - mean * scale
    return traverse_util.unflatten_dict(flat)


def _pairs(model: nn.Module, variables: Any, shape: tuple[int, ...]) -> list[tuple[Any, Any]]:
    """Each layer without a bias whose result goes straight into a batch norm."""
    made: list[tuple[Any, Any]] = []
    pairs: list[tuple[Any, Any]] = []

    def trace(method: Any, args: Any, kwargs: Any, context: Any) -> Any:
        module = context.module
        if isinstance(module, BatchNorm):
            pairs.extend((layer, module) for layer, result in made[-1:] if result is args[0])
            return args[0]
        result = method(*args, **kwargs)
        if isinstance(module, Conv) or (isinstance(module, nn.Dense) and not module.use_bias):
            made.append((module, result))
        return result

    with nn.intercept_methods(trace):
        images = jax.ShapeDtypeStruct((1, *shape), np.float32)
        jax.eval_shape(lambda *given: model.apply(*given, Mode()), variables, images)
    return pairs
