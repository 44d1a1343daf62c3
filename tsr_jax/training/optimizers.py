"""The Optax optimiser and schedule that a recipe asks for."""

import jax
import optax

from tsr_jax.errors import TsrError
from tsr_jax.training.config import Training
from tsr_jax.training.task import Tree


def schedule(config: Training) -> optax.Schedule:
    """Rises to the peak, then falls towards zero. No step has a rate of zero."""
    peak = config.learning_rate
    warmup_steps = int(config.warmup_share * config.steps)
    rest = config.steps - warmup_steps
    after = {
        "linear": optax.linear_schedule(peak, 0.0, rest),
        "cosine": optax.cosine_decay_schedule(peak, rest),
        "constant": optax.constant_schedule(peak),
    }[config.schedule]
    warmup = optax.linear_schedule(peak / (warmup_steps + 1), peak, max(1, warmup_steps))
    return optax.join_schedules([warmup, after], [warmup_steps])


def optimizer(config: Training) -> optax.GradientTransformation:
    if not config.freeze:
        return _update_rule(config)
    still = optax.masked(optax.set_to_zero(), lambda params: frozen(config.freeze, params))
    return optax.chain(_update_rule(config), still)


def frozen(layers: str, params: Tree) -> Tree:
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


def _update_rule(config: Training) -> optax.GradientTransformation:
    if config.optimizer == "muon":
        return optax.contrib.muon(
            schedule(config),
            ns_steps=3,
            beta=0.9,
            weight_decay=config.weight_decay,
            muon_weight_dimension_numbers=_hidden_kernels,
            consistent_rms=0.2,  # Updates as large as AdamW's, so that like rates suit both.
        )
    direction = (
        optax.scale_by_adam(b2=0.99)
        if config.optimizer == "adamw"
        else optax.trace(decay=0.9, nesterov=True)
    )
    return optax.chain(
        direction,
        optax.add_decayed_weights(config.weight_decay, _kernels),
        optax.scale_by_learning_rate(schedule(config)),
    )


def _kernels(params: optax.Params) -> optax.Params:
    return jax.tree.map(lambda param: param.ndim > 1, params)


def _hidden_kernels(params: Tree) -> Tree:
    """Muon takes the kernels outside a module named `head`. Adam takes the rest."""

    def as_matrix(path: jax.tree_util.KeyPath, param: jax.Array) -> Tree:
        if param.ndim < 2 or jax.tree_util.DictKey("head") in path:
            return None
        return optax.contrib.MuonDimensionNumbers(tuple(range(param.ndim - 1)), param.ndim - 1)

    return jax.tree.map_with_path(as_matrix, params)
