"""Real processes, killed or starved of disk."""

import resource
import signal

import jax
import numpy as np
import pytest

import tsr_jax
from tests import samples
from tests.processes import finish, wait_for
from tsr_jax.training.metrics import read_metrics
from tsr_jax.training.restore import read_model


@pytest.fixture(scope="module")
def train(start_tsr, signs):
    flags = [f"--data={signs}", *samples.as_flags(samples.TINY)]
    return lambda workdir: start_tsr("train", f"--workdir={workdir}", *flags)


@pytest.fixture(scope="module")
def unbroken(train, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("unbroken")
    finish(train(workdir))
    return workdir


def assert_same_run(workdir, other):
    for checkpoint in ("best", "latest"):
        ours, theirs = read_model(workdir, checkpoint), read_model(other, checkpoint)
        assert ours.step == theirs.step
        jax.tree.map(np.testing.assert_array_equal, ours.variables, theirs.variables)
    losses = [
        [
            (row["step"], row.get("train/loss"), row.get("validation/loss"))
            for row in read_metrics(run)
        ]
        for run in (workdir, other)
    ]
    assert losses[0] == losses[1]


def test_a_run_killed_while_saving_resumes_to_the_same_bits(train, unbroken, tmp_path):
    process = train(tmp_path)
    wait_for(tmp_path, "checkpoints/30*", process)
    process.kill()
    process.communicate()
    assert read_model(tmp_path, "latest").step < samples.TINY["steps"]
    assert "Resuming at step" in finish(train(tmp_path))
    assert_same_run(tmp_path, unbroken)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_disk_that_fills_leaves_a_whole_checkpoint(train, unbroken, tmp_path):
    process = train(tmp_path)
    wait_for(tmp_path, "checkpoints/20", process)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    log = process.communicate()[1]
    assert process.returncode == 1
    assert "Traceback" not in log
    assert f"step {read_model(tmp_path, 'latest').step} is whole" in log.splitlines()[-1]
    finish(train(tmp_path))
    assert_same_run(tmp_path, unbroken)


def test_a_running_workdir_can_be_evaluated_but_not_trained_in(train, unbroken, signs, tmp_path):
    process = train(tmp_path)
    wait_for(tmp_path, "checkpoints/10", process)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(tsr_jax.TsrError, match="Another run"):
        tsr_jax.train(tmp_path, signs, **samples.TINY)
    process.send_signal(signal.SIGCONT)
    steps = []
    while process.poll() is None and len(steps) < 4:
        steps.append(tsr_jax.evaluate(tmp_path, signs, checkpoint="latest").model.step)
    finish(process)
    assert steps == sorted(steps)
    assert steps[0] < samples.TINY["steps"]
    assert_same_run(tmp_path, unbroken)
