"""Folds batch norm into the kernel before it, for inference."""

import collections
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from flax import traverse_util
from jax.ad_checkpoint import checkpoint_name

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
    """Each layer without a bias whose result goes into a batch norm, and nowhere else."""
    modules: dict[str, Any] = {}
    calls: collections.Counter[str] = collections.Counter()

    def mark(method: Any, args: Any, kwargs: Any, context: Any) -> Any:
        module = context.module
        if isinstance(module, Conv):  # Only its shape matters, and tracing it would slow the start.
            result = args[0][:, :: module.stride, :: module.stride, :1].repeat(module.features, -1)
        else:
            result = args[0] if isinstance(module, BatchNorm) else method(*args, **kwargs)
        is_plain_dense = isinstance(module, nn.Dense) and not module.use_bias
        if not (is_plain_dense or isinstance(module, Conv | BatchNorm)):
            return result
        modules[name := "/".join(module.path)] = module
        calls[name] += 1
        return checkpoint_name(result, name)

    with nn.intercept_methods(mark):
        images = jax.ShapeDtypeStruct((1, *shape), np.float32)
        program = jax.make_jaxpr(lambda *given: model.apply(*given, Mode()))(
            variables, images
        ).jaxpr
    uses = collections.Counter(id(x) for step in program.eqns for x in step.invars)
    uses.update(map(id, program.outvars))
    marks = [x for x in program.eqns if x.primitive.name == "name" and calls[x.params["name"]] == 1]
    makers = {id(x.outvars[0]): modules[x.params["name"]] for x in marks}
    return [
        (layer, norm)
        for x in marks
        if isinstance(norm := modules[x.params["name"]], BatchNorm)
        and isinstance(layer := makers.get(id(x.invars[0])), Conv | nn.Dense)
        and uses[id(x.invars[0])] == 1
    ]
