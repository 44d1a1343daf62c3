"""The Optax optimiser and schedule that a recipe asks for."""

import jax
import optax

from tsr_jax.training.config import Training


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
