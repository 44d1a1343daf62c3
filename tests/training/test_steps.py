"""The step of each real task, in the loop."""

import contextlib

import jax
import pytest

from tests import samples, scenes
from tsr_jax.jobs.training import plan_training
from tsr_jax.parallel import devices
from tsr_jax.training import loop
from tsr_jax.training.step import compile_step, initial_state


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        ("signs", samples.TINY),
        ("scenes", scenes.TINY),
        (None, {"recipe": "markings", "depth": 1, "width": 0.25, "simulated_km": 0.3}),
        (None, {"recipe": "checker", "simulated_km": 1}),
    ],
    ids=["classifier", "detector", "unet", "checker"],
)
def test_it_compiles_once_and_never_calls_the_host(data, settings, signs, tmp_path, compilations):
    scenes.write_coco(tmp_path / "scenes", 4, seed=0)
    data = {"signs": signs, "scenes": tmp_path / "scenes"}.get(data)
    kind, plan = plan_training(data, **settings | {"optimizer": "adamw"})
    task, config = kind.make_task(plan, kind.load_data(plan)), plan.recipe.training
    step, calls = compile_step(task, config), []

    def watched(*arguments):
        if not calls:
            calls.append(step.lower(*arguments).as_text())
        with jax.transfer_guard_device_to_host("disallow"):
            return step(*arguments)

    updates = loop.updates(task, config, watched, initial_state(task, config), 4)
    with contextlib.closing(updates):
        next(updates)
        compilations.clear()
        *_, last = updates
    assert (devices.unreplicate(last.state.step), compilations) == (4, [])
    assert "all_reduce" in calls[0]
    assert not any(x in calls[0] for x in ("callback", "outfeed", "stablehlo.send"))
