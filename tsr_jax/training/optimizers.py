"""The Optax optimiser and schedule that a recipe asks for."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jaxtyping import PyTree

from tsr_jax.errors import TsrError
from tsr_jax.training.config import Hyperparams, Training


def schedule(shape: str, hyperparams: Hyperparams) -> optax.Schedule:
    """Rises to the peak, then falls towards zero. No step has a rate of zero."""
    after = {
        "linear": optax.linear_schedule(1.0, 0.0, 1),
        "cosine": optax.cosine_decay_schedule(1.0, 1),
        "constant": optax.constant_schedule(1.0),
    }[shape]

    peak, warmup, steps = hyperparams.learning_rate, hyperparams.warmup_steps, hyperparams.steps

    def rate(step: PyTree) -> jax.Array:
        rising, falling = (step + 1) / (warmup + 1), after((step - warmup) / (steps - warmup))
        return peak * jnp.where(step < warmup, rising, falling)

    return rate


def optimizer(config: Training, hyperparams: Hyperparams) -> optax.GradientTransformation:
    rule = _update_rule(
        config.optimizer, schedule(config.schedule, hyperparams), hyperparams.weight_decay
    )
    if not config.freeze:
        return rule
    still = optax.masked(optax.set_to_zero(), lambda params: frozen(config.freeze, params))
    return optax.chain(rule, still)


def check_freeze(config: Training, fresh: Callable[[jax.Array], PyTree]) -> None:
    """Refuses a layer that is not there. Call it before anything is written."""
    if config.freeze:
        frozen(config.freeze, jax.eval_shape(fresh, jax.random.key(0))["params"])


def frozen(layers: str, params: PyTree) -> PyTree:
    """Marks the parameters under any of the comma-separated paths."""
    paths = jax.tree.map_with_path(
        lambda path, _: jax.tree_util.keystr(path, simple=True, separator="/"), params
    )
    prefixes = tuple(layer.strip(" /") + "/" for layer in layers.split(","))
    for prefix in prefixes:
        if not any(path.startswith(prefix) for path in jax.tree.leaves(paths)):
            known = dict.fromkeys("/".join(path.split("/")[:2]) for path in jax.tree.leaves(paths))
            raise TsrError(f"There is no layer {prefix[:-1]} to freeze, only {', '.join(known)}.")
    return jax.tree.map(lambda path: path.startswith(prefixes), paths)


def _update_rule(name: str, rate: optax.Schedule, decay: PyTree) -> optax.GradientTransformation:
    if name == "muon":
        return optax.contrib.muon(
            rate,
            ns_steps=3,
            beta=0.9,
            weight_decay=decay,
            muon_weight_dimension_numbers=_hidden_kernels,
            consistent_rms=0.2,  # Updates as large as AdamW's, so that like rates suit both.
        )
    direction = (
        optax.scale_by_adam(b2=0.99) if name == "adamw" else optax.trace(decay=0.9, nesterov=True)
    )
    return optax.chain(
        direction,
        optax.add_decayed_weights(decay, _kernels),
        optax.scale_by_learning_rate(rate),
    )


def _kernels(params: optax.Params) -> optax.Params:
    return jax.tree.map(lambda param: param.ndim > 1, params)


def _hidden_kernels(params: PyTree) -> PyTree:
    """Muon takes the kernels outside a module named `head`. Adam takes the rest."""

    def as_matrix(path: jax.tree_util.KeyPath, param: jax.Array) -> PyTree:
        if param.ndim < 2 or jax.tree_util.DictKey("head") in path:
            return None
        return optax.contrib.MuonDimensionNumbers(tuple(range(param.ndim - 1)), param.ndim - 1)

    return jax.tree.map_with_path(as_matrix, params)
