"""One update, compiled for all devices."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Scalar

from tsr_jax.models.layers import Mode, example_keys
from tsr_jax.training import devices, optimizers
from tsr_jax.training.config import Dials, Training
from tsr_jax.training.task import Loss, Task, Tree, Variables


class State(NamedTuple):
    """All that a run needs to go on. Its batches and random numbers follow from the step."""

    step: Tree
    variables: Variables
    average: Variables
    optimizer: Tree


Step = Callable[[State, Tree, Dials, Tree], tuple[State, dict[str, Scalar]]]


def initial_state(task: Task, config: Training) -> State:
    variables = task.init(_key(config.seed, stream=0))
    optimizer = jax.jit(optimizers.optimizer(config, config.dials).init)(variables["params"])
    return State(np.int32(0), variables, variables, optimizer)


def compile_step(task: Task, config: Training) -> Step:
    """Gives `step(state, batch, dials, constants) -> (state, metrics)`. It consumes the state."""
    mode = Mode(True, devices.AXIS, devices.activation_dtype(config.precision))

    def train_step(
        state: State, batch: Tree, dials: Dials, constants: Tree
    ) -> tuple[State, dict[str, Scalar]]:
        step_key = jax.random.fold_in(_key(dials.seed, stream=1), state.step)
        augment_key, loss_key = jax.random.split(step_key)
        keys = example_keys(augment_key, len(jax.tree.leaves(batch)[0]), devices.AXIS)
        batch = jax.vmap(task.augment, (0, 0, None))(keys, batch, constants)

        def objective(params: Tree) -> tuple[Scalar, Loss]:
            variables = {**state.variables, "params": params}
            loss = task.loss(variables, batch, loss_key, mode, constants)
            return loss.value, loss

        params = state.variables["params"]
        gradients, loss = jax.grad(objective, has_aux=True)(params)
        gradients, metrics = jax.lax.pmean(
            (gradients, {"loss": loss.value, **loss.metrics}), devices.AXIS
        )
        optimizer = optimizers.optimizer(config, dials)
        updates, optimizer_state = optimizer.update(gradients, state.optimizer, params)
        params = optax.apply_updates(params, updates)
        variables = {**state.variables, **loss.collections, "params": params}
        # The average forgets faster at first, or a short run would end near its random start.
        decay = jnp.minimum(dials.average_decay, state.step / (state.step + 10))
        average = optax.incremental_update(variables, state.average, 1 - decay)
        metrics["learning_rate"] = jnp.asarray(
            optimizers.schedule(config.schedule, dials)(state.step)
        )
        return State(state.step + 1, variables, average, optimizer_state), metrics

    return devices.parallel(train_step, donate_first=True)


def _key(seed: Tree, stream: int) -> jax.Array:
    return jax.random.fold_in(jax.random.key(seed), stream)
