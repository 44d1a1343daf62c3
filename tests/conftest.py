import logging
import os
import subprocess
import sys

import hypothesis
import jax
import pytest

import tsr_jax
from tests import samples

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis.settings.load_profile("seeded")
os.environ["JAX_PLATFORMS"] = "cpu"  # Also with the cuda extra. Commands inherit this.
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)
# The tests' runs are so short that compiling is most of their time. Commands inherit this.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TSR_CACHE", str(tmp_path_factory.mktemp("cache")))
        tsr_jax.prepare_process()
        yield


@pytest.fixture(scope="session")
def signs(tmp_path_factory):
    """Class folders with a train and a test split."""
    root = tmp_path_factory.mktemp("signs")
    samples.write_classes(root / "train", samples.CLASSES, count=20, seed=0)
    samples.write_classes(root / "test", samples.CLASSES, count=5, seed=1)
    return root


@pytest.fixture(scope="session")
def trained(signs, tmp_path_factory):
    """A finished run. Tests copy it before they change it."""
    workdir = tmp_path_factory.mktemp("runs") / "trained"
    tsr_jax.train(workdir, signs, **samples.TINY)
    return workdir


@pytest.fixture(scope="session")
def start_tsr():
    """Starts `tsr` in a process of its own, on a number of CPU devices."""
    started = []

    def start(*arguments, devices=4, **options):
        environment = {**os.environ, "JAX_NUM_CPU_DEVICES": str(devices)}
        command = [sys.executable, "-m", "tsr_jax", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, env=environment, text=True, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def compilations():
    """The names of the functions that are lowered for XLA while the test runs."""
    names = []

    def listen(event, duration, **details):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            names.append(details["fun_name"])

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield names
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture
def log(caplog, monkeypatch):
    """Like caplog, whether or not a command has redirected our logger."""
    monkeypatch.setattr(logging.getLogger("tsr_jax"), "propagate", True)
    return caplog
