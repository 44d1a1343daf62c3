import types

import jax
import numpy as np
import pytest

from tests import samples
from tsr_jax.inference.batching import BatchedInference
from tsr_jax.parallel import devices
from tsr_jax.training.restore import read_model


@pytest.mark.parametrize("count", [13, 1])
def test_each_example_is_counted_once_with_one_compilation(count, compilations):
    def scaled(factor, x):
        return factor * x

    assert jax.local_device_count() == 4
    examples = np.arange(1.0, count + 1, dtype="f")
    batches = [examples[start : start + 8] for start in range(0, count, 8)]
    factor = devices.replicate(np.float32(2))
    compilations.clear()
    results = BatchedInference(scaled, 8)(factor, batches)
    np.testing.assert_array_equal(np.concatenate(list(results)), 2 * examples)
    assert len(compilations) == 1


@pytest.mark.parametrize(
    ("platform", "capability", "expected"),
    [
        ("cpu", "", "float32"),
        ("gpu", "7.5", "float32"),
        ("gpu", "10.0", "bfloat16"),
        ("tpu", "", "bfloat16"),
    ],
)
def test_bfloat16_is_chosen_where_the_device_has_it(monkeypatch, platform, capability, expected):
    device = types.SimpleNamespace(platform=platform, compute_capability=capability)
    monkeypatch.setattr(jax, "local_devices", lambda: [device])
    assert devices.activation_dtype("auto") == expected


def test_a_gpu_that_jax_cannot_use_is_noticed_unless_it_is_hidden(monkeypatch, tmp_path):
    monkeypatch.setattr(devices, "_DEV", tmp_path)
    monkeypatch.setattr(devices, "jax", types.SimpleNamespace(default_backend=lambda: "cpu"))
    for name in ("CUDA_VISIBLE_DEVICES", "JAX_PLATFORMS"):
        monkeypatch.delenv(name, raising=False)
    assert not devices.unused_gpu()
    (tmp_path / "nvidia0").touch()
    assert devices.unused_gpu()
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    assert not devices.unused_gpu()


def test_one_and_four_devices_update_alike_and_resume_each_other(start_tsr, signs, tmp_path):
    # Plain SGD, since Adam's first steps would hide a gradient that is wrong by a factor.
    settings = {**samples.TINY, "steps": 2, "optimizer": "sgd", "learning_rate": 0.05}

    def train(name, count):
        flags = [f"--data={signs}", f"--workdir={tmp_path / name}", *samples.as_flags(settings)]
        return start_tsr("train", *flags, devices=count)

    def finish(*processes):
        logs = [process.communicate()[1] for process in processes]
        assert not any(process.returncode for process in processes), logs
        return logs

    def weights(name, step):
        leaves = jax.tree.leaves(read_model(tmp_path / name, step).variables)
        return np.concatenate([leaf.ravel() for leaf in leaves])

    logs = finish(train("one", 1), train("four", 4))
    assert "on 1 cpu" in logs[0]
    assert "on 4 cpu" in logs[1]
    first, second = weights("one", 1), weights("one", 2)
    assert np.abs(second - first).max() > 1e-2
    np.testing.assert_allclose(weights("four", 1), first, rtol=1e-4, atol=2e-5)
    # By the second step, rounding may have tipped a ReLU or a pool, which moves a few weights.
    slack = 0.01 * np.linalg.norm(second - first)
    assert np.linalg.norm(weights("four", 2) - second) < slack

    for name in ("one", "four"):
        (tmp_path / name / "model.safetensors").unlink()
        (tmp_path / name / "checkpoints/2").rename(tmp_path / f"{name}_dropped")
    assert all("Resuming at step 1" in log for log in finish(train("one", 4), train("four", 1)))
    np.testing.assert_array_equal(weights("one", 1), first)
    for name in ("one", "four"):
        assert np.linalg.norm(weights(name, 2) - second) < slack
