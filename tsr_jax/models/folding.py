"""Batch-norm folding: merges a batch norm's scale into the kernel before it, for inference."""

import collections
from collections.abc import Callable

import flax.linen as nn
import jax
import numpy as np
from flax import traverse_util
from flax.linen.module import InterceptorContext
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array

from tsr_jax.arrays import Variables
from tsr_jax.models.layers import BatchNorm, Conv, Mode


def fold(model: nn.Module, variables: Variables, shape: tuple[int, ...]) -> Variables:
    """Gives variables with the same outputs, in which each foldable batch norm is only a bias.

    One after a max pool is not folded: a negative scale would turn the maximum into a minimum.
    `model` takes `(images, mode)`, and `shape` is that of any one image.
    """
    flat = traverse_util.flatten_dict(variables)
    for layer, norm in _foldable_pairs(model, variables, shape):
        mean, variance = (flat.pop(("batch_stats", *norm.path, x)) for x in ("mean", "var"))
        scale = flat.pop(("params", *norm.path, "scale")) / np.sqrt(variance + norm.epsilon)
        kernel, bias = ("params", *layer.path, "kernel"), ("params", *norm.path, "bias")
        flat[kernel], flat[bias] = flat[kernel] * scale, flat[bias] - mean * scale
    return traverse_util.unflatten_dict(flat)


def _foldable_pairs(
    model: nn.Module, variables: Variables, shape: tuple[int, ...]
) -> list[tuple[Conv | nn.Dense, BatchNorm]]:
    """Each layer without a bias whose result goes into a batch norm, and nowhere else."""
    modules: dict[str, nn.Module] = {}
    calls: collections.Counter[str] = collections.Counter()

    def mark(
        method: Callable[..., Array],
        args: tuple[Array, ...],
        kwargs: dict[str, object],
        context: InterceptorContext,
    ) -> Array:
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
        jaxpr = jax.make_jaxpr(lambda *x: model.apply(*x, Mode()))(variables, images).jaxpr
    uses = collections.Counter(id(x) for eqn in jaxpr.eqns for x in eqn.invars)
    uses.update(map(id, jaxpr.outvars))
    marks = [x for x in jaxpr.eqns if x.primitive.name == "name" and calls[x.params["name"]] == 1]
    producers = {id(x.outvars[0]): modules[x.params["name"]] for x in marks}
    return [
        (layer, norm)
        for x in marks
        if isinstance(norm := modules[x.params["name"]], BatchNorm)
        and isinstance(layer := producers.get(id(x.invars[0])), Conv | nn.Dense)
        and uses[id(x.invars[0])] == 1
    ]
