"""The loop on a task that is not a classifier: fitting a line."""

import json
import os
import shutil
import signal
import struct

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tensorboardX.proto import event_pb2

from tsr_jax import TsrError
from tsr_jax.data.batches import shuffled_batches
from tsr_jax.parallel import devices
from tsr_jax.training import optimizers
from tsr_jax.training.checkpoints import Checkpoints, read_ema
from tsr_jax.training.config import Training
from tsr_jax.training.interruption import StoppedError
from tsr_jax.training.loop import fit
from tsr_jax.training.metrics import read_metrics
from tsr_jax.training.step import compile_step, initial_state
from tsr_jax.training.task import Loss, Validation
from tsr_jax.training.workdir import Workdir

CONFIG = Training(
    steps=40,
    batch_size=8,
    optimizer="sgd",
    learning_rate=0.1,
    weight_decay=0.0,
    validations=4,
    log_every=4,
    checkpoint_every=5,
    keep_checkpoints=2,
)


class Line:
    constants = np.float32(3.0)

    def __init__(self, best_step=None, on_batch=lambda step, x: x):
        self.best_step, self.on_batch = best_step, on_batch

    def init(self, key):
        return {"params": {"slope": jnp.zeros(())}}

    def batches(self, spec):
        points = shuffled_batches(16, np.linspace(-1, 1, 16, dtype="f").__getitem__, spec)
        for step, x in enumerate(points, spec.first_step + 1):
            self.step = step
            yield self.on_batch(step, x)

    def augment(self, key, x, slope):
        return x, slope * x + 0.01 * jax.random.normal(key)

    def loss(self, variables, batch, key, mode, slope):
        x, y = batch
        return Loss(jnp.mean((variables["params"]["slope"] * x - y) ** 2), {}, {})

    def validate(self, variables):
        return Validation(
            {"slope": float(variables["params"]["slope"])}, (int(self.step == self.best_step),)
        )


def average(path, checkpoint="latest"):
    step, variables, *_ = read_ema(Workdir(path).checkpoints, checkpoint)
    return step, variables["params"]["slope"]


def test_it_fits_logs_and_keeps_the_best_and_the_latest(tmp_path, compilations):
    def forget_the_set_up(step, x):
        if step == 1:
            compilations.clear()
        return x

    fit(Line(20, forget_the_set_up), CONFIG, Workdir(tmp_path))
    assert len(compilations) == 1
    assert average(tmp_path) == (40, pytest.approx(3, abs=0.3))
    logged = {row["step"]: row.get("validation/slope") for row in read_metrics(tmp_path)}
    assert average(tmp_path, "best") == (20, logged[20])
    assert average(tmp_path, "35")[0] == 35
    with pytest.raises(TsrError, match="one of the steps 20, 35, 40"):
        average(tmp_path, "10")

    (events,) = (tmp_path / "tensorboard").iterdir()
    content, scalars = events.read_bytes(), {}
    while content:
        (size,) = struct.unpack_from("<Q", content)
        event, content = event_pb2.Event.FromString(content[12 : 12 + size]), content[16 + size :]
        scalars |= {(event.step, value.tag): value.simple_value for value in event.summary.value}
    assert scalars[20, "validation/slope"] == logged[20]


def test_a_tie_goes_to_the_later_checkpoint_and_orbax_warns_of_nothing(tmp_path, caplog):
    class Level(Line):
        def validate(self, variables):
            return Validation({}, (int(self.step in (10, 20)),))

    fit(Level(), CONFIG, Workdir(tmp_path))
    assert average(tmp_path, "best")[0] == 20
    assert "tracked_metric" not in caplog.text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_the_run_resumes_to_the_same_bits(tmp_path, number):
    def interrupt(step, x):
        if step == 13:
            os.kill(os.getpid(), number)
        return x

    with pytest.raises(StoppedError, match="step 13") as stop:
        fit(Line(best_step=10, on_batch=interrupt), CONFIG, Workdir(tmp_path / "broken"))
    assert stop.value.exit_code == 128 + number
    with (tmp_path / "broken/metrics.jsonl").open("a") as log:
        log.write(json.dumps({"step": 39, "lost": 1}) + '\n{"step": 4')
    fit(Line(), CONFIG, Workdir(tmp_path / "broken"))
    fit(Line(), CONFIG, Workdir(tmp_path / "whole"))
    assert average(tmp_path / "broken") == average(tmp_path / "whole")
    assert average(tmp_path / "broken", "best")[0] == 10
    assert not any("lost" in row for row in read_metrics(tmp_path / "broken"))


def test_a_non_finite_loss_stops_and_leaves_the_last_good_checkpoint(tmp_path):
    task = Line(on_batch=lambda step, x: x * np.nan if step == 15 else x)
    with pytest.raises(TsrError, match=r"diverged.*step 10 is whole"):
        fit(task, CONFIG, Workdir(tmp_path))
    step, slope = average(tmp_path)
    assert step == 10
    assert np.isfinite(slope)


def test_a_reader_survives_the_deletion_of_the_checkpoint_that_it_chose(tmp_path, monkeypatch):
    fit(Line(), CONFIG.override({"steps": 2, "validations": 2}), Workdir(tmp_path))
    restore = Checkpoints.restore_ema

    def delete_then_restore(saved, step):
        shutil.rmtree(tmp_path / "checkpoints/2", ignore_errors=True)
        return restore(saved, step)

    monkeypatch.setattr(Checkpoints, "restore_ema", delete_then_restore)
    assert average(tmp_path)[0] == 1


def test_the_state_is_donated_and_the_average_trails_the_weights():
    task, config = Line(), CONFIG.override({"average_decay": 0.05})
    step = compile_step(task, config)
    start, *rest = devices.replicate(
        (initial_state(task, config), config.hyperparams, task.constants)
    )
    state, slopes = start, []
    for _ in range(2):
        state, _ = step(state, devices.shard(np.ones(8, "f")), *rest)
        slopes.append(devices.unreplicate(state.variables)["params"]["slope"])
    assert start.variables["params"]["slope"].is_deleted()
    expected = 0.05 * slopes[0] + 0.95 * slopes[1]
    assert devices.unreplicate(state.ema)["params"]["slope"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "at_three_quarters"), [("linear", 0.25), ("cosine", 0.1464), ("constant", 1)]
)
def test_schedules(name, at_three_quarters):
    config = Training(steps=100, warmup_share=0.2, learning_rate=1.0, schedule=name)
    rates = [optimizers.schedule(name, config.hyperparams)(step) for step in (0, 20, 80)]
    assert rates == pytest.approx([1 / 21, 1, at_three_quarters], abs=1e-4)
    assert optimizers.schedule(name, config.override({"steps": 1}).hyperparams)(0) == 1
