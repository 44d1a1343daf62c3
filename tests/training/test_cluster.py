"""Two real processes on loopback, and every kind of model on other numbers of devices."""

import signal
import socket

import jax
import numpy as np
import pytest

from tests import samples, scenes
from tests.processes import finish, wait_for
from tsr_jax.training.metrics import read_metrics
from tsr_jax.training.restore import read_model

pytestmark = pytest.mark.cluster
# Plain SGD, since Adam's first steps would hide a gradient that is wrong by a factor.
SGD = {"optimizer": "sgd", "learning_rate": 3e-4, "validations": 1, "log_every": 2}


def weights(workdir, step):
    leaves = jax.tree.leaves(read_model(workdir, step).variables["params"])
    return np.concatenate([x.ravel() for x in leaves])


def assert_close(workdir, other, step, another_step):
    """Training magnifies rounding, so this is early, and against how far the weights move."""
    moved = np.linalg.norm(weights(other, step) - weights(other, another_step))
    assert np.linalg.norm(weights(workdir, step) - weights(other, step)) < 0.1 * moved


def test_two_processes_train_as_one_fail_together_and_resume(
    start_tsr, signs, tmp_path, monkeypatch
):
    monkeypatch.setenv("TSR_CACHE", str(tmp_path / "cache"))
    settings = samples.TINY | SGD | {"steps": 40, "checkpoint_every": 4, "keep_checkpoints": 20}

    def train(name, *more, devices):
        flags = [f"--data={signs}", f"--workdir={tmp_path / name}", *samples.as_flags(settings)]
        return start_tsr("train", *flags, *more, devices=devices)

    def pair(name="two"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            flags = f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--process_count=2"
        return [train(name, *flags, f"--process_id={x}", devices=1) for x in range(2)]

    leader, other = pair()
    wait_for(tmp_path / "two", "checkpoints/4", leader)
    other.send_signal(signal.SIGTERM)
    logs = [x.communicate(timeout=100)[1] for x in (leader, other)]
    assert (leader.returncode, other.returncode) == (143, 143), logs
    assert ["on 2 cpu" in x for x in logs] == [True, False]
    assert not any(tmp_path.glob("cache/xla/*"))

    leader, other = pair()
    wait_for(tmp_path / "two", "checkpoints/20", leader)
    other.kill()
    assert "Resuming at step" in leader.communicate(timeout=200)[1]
    assert leader.returncode

    alone = train("one", "--profile_steps=1", devices=1)
    for process in (*pair(), alone):
        finish(process)
    assert_close(tmp_path / "two", tmp_path / "one", 4, 8)
    for process in pair("unbroken"):
        finish(process)
    np.testing.assert_array_equal(weights(tmp_path / "two", 40), weights(tmp_path / "unbroken", 40))
    steps = [[x["step"] for x in read_metrics(tmp_path / name)] for name in ("two", "one")]
    assert steps[0] == steps[1]
    assert (tmp_path / "two/report.html").exists()
    assert any((tmp_path / "one/profile").rglob("*.xplane.pb"))


@pytest.mark.parametrize(
    "recipe",
    [
        {"recipe": "detector", "width": 0.25, "crop_size": 64, "scout_share": 0},
        {"recipe": "markings", "depth": 1, "width": 0.25, "simulated_km": 0.3},
        {"recipe": "checker", "simulated_km": 3},
    ],
    ids=lambda x: x["recipe"],
)
def test_a_model_killed_on_four_devices_ends_on_fewer_as_if_unbroken(start_tsr, tmp_path, recipe):
    settings = recipe | SGD | {"steps": 8, "batch_size": 8, "checkpoint_every": 2}
    if recipe["recipe"] == "detector":
        scenes.write_coco(tmp_path / "scenes", 4, seed=0)
        settings |= {"data": tmp_path / "scenes", "validation_share": 0}

    def train(name, devices):
        flags = f"--workdir={tmp_path / name}", "--keep_checkpoints=9", *samples.as_flags(settings)
        return start_tsr("train", *flags, devices=devices)

    unbroken, process = train("one", 1), train("four", 4)
    wait_for(tmp_path / "four", "checkpoints/4", process)
    process.kill()
    finish(unbroken)
    assert "Resuming at step" in finish(train("four", 2 if recipe["recipe"] == "checker" else 1))
    assert_close(tmp_path / "four", tmp_path / "one", 8, 2)
