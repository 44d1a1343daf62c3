"""One update, compiled for all devices."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import PyTree, Scalar

from tsr_jax.arrays import Variables
from tsr_jax.models.layers import Mode, example_keys
from tsr_jax.parallel import devices
from tsr_jax.training import optimizers
from tsr_jax.training.config import Hyperparams, Training
from tsr_jax.training.task import Loss, Task


class TrainState(NamedTuple):
    """All that a run needs to go on. Its batches and random numbers follow from the step."""

    step: PyTree
    variables: Variables
    ema: Variables
    opt_state: PyTree


TrainStep = Callable[
    [TrainState, PyTree, Hyperparams, PyTree], tuple[TrainState, dict[str, Scalar]]
]


def initial_state(task: Task, config: Training) -> TrainState:
    variables = task.init(_key(config.seed, stream=0))
    optimizer = jax.jit(optimizers.optimizer(config, config.hyperparams).init)(variables["params"])
    return TrainState(np.int32(0), variables, variables, optimizer)


def compile_step(task: Task, config: Training) -> TrainStep:
    """Gives `step(state, batch, dials, constants) -> (state, metrics)`. It consumes the state."""
    mode = Mode(True, devices.AXIS, devices.activation_dtype(config.precision))

    def train_step(
        state: TrainState, batch: PyTree, hyperparams: Hyperparams, constants: PyTree
    ) -> tuple[TrainState, dict[str, Scalar]]:
        step_key = jax.random.fold_in(_key(hyperparams.seed, stream=1), state.step)
        augment_key, loss_key = jax.random.split(step_key)
        keys = example_keys(augment_key, len(jax.tree.leaves(batch)[0]), devices.AXIS)
        batch = jax.vmap(task.augment, (0, 0, None))(keys, batch, constants)

        def objective(params: PyTree) -> tuple[Scalar, Loss]:
            variables = {**state.variables, "params": params}
            loss = task.loss(variables, batch, loss_key, mode, constants)
            return loss.value, loss

        params = state.variables["params"]
        gradients, loss = jax.grad(objective, has_aux=True)(params)
        gradients, metrics = jax.lax.pmean(
            (gradients, {"loss": loss.value, **loss.metrics}), devices.AXIS
        )
        optimizer = optimizers.optimizer(config, hyperparams)
        updates, opt_state = optimizer.update(gradients, state.opt_state, params)
        params = optax.apply_updates(params, updates)
        variables = {**state.variables, **loss.collections, "params": params}
        # The EMA forgets faster at first, or a short run would end near its random start.
        decay = jnp.minimum(hyperparams.average_decay, state.step / (state.step + 10))
        ema = optax.incremental_update(variables, state.ema, 1 - decay)
        metrics["learning_rate"] = jnp.asarray(
            optimizers.schedule(config.schedule, hyperparams)(state.step)
        )
        return TrainState(state.step + 1, variables, ema, opt_state), metrics

    return devices.pmap(train_step, donate_first=True)


def _key(seed: int, stream: int) -> jax.Array:
    return jax.random.fold_in(jax.random.key(seed), stream)
