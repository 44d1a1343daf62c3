import os
import types

import jax
import pytest

from tsr_jax import TsrError, runtime, storage


@pytest.fixture
def settings(monkeypatch):
    """What `prepare_process` tells a JAX that has no settings yet."""
    told, fresh = {}, {"jax_compilation_cache_dir": None, "jax_num_cpu_devices": -1}
    monkeypatch.setattr(jax, "config", types.SimpleNamespace(values=fresh, update=told.__setitem__))
    monkeypatch.setattr(os, "environ", {"TSR_CACHE": os.environ["TSR_CACHE"]})
    return told


@pytest.mark.parametrize(
    ("plugin", "has_gpu", "environment", "is_tuned"),
    [
        ("xla_cuda12", False, {}, True),
        ("xla_cuda12", True, {}, False),
        ("xla_cuda12", True, {"CUDA_VISIBLE_DEVICES": ""}, True),
        ("xla_cuda12", True, {"JAX_PLATFORMS": "cpu"}, True),
        ("xla_rocm7", False, {}, False),
    ],
)
def test_the_cpu_is_tuned_unless_a_plugin_has_a_device(
    tmp_path, monkeypatch, settings, plugin, has_gpu, environment, is_tuned
):
    (tmp_path / "jax_plugins" / plugin).mkdir(parents=True)
    (tmp_path / "jax_plugins" / plugin / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(runtime, "_NVIDIA_DEVICES", [tmp_path if has_gpu else tmp_path / "none"])
    os.environ.update(environment)
    runtime.prepare_process()
    assert ("jax_num_cpu_devices" in settings) == is_tuned


def test_a_process_runs_without_a_cache_that_cannot_be_made(monkeypatch, settings, log):
    def refuse(name):
        raise TsrError("read-only")

    monkeypatch.setattr(storage, "cache_folder", refuse)
    runtime.prepare_process()
    assert "jax_compilation_cache_dir" not in settings
    assert not log.text
