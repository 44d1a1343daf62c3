"""Weights are refused once their network's code has changed, and only then."""

import contextlib
import shutil
import types
from pathlib import Path

import flax.linen as nn
import jax
import numpy as np
import pytest

import tsr_jax
from tests import samples
from tsr_jax.cli.main import main
from tsr_jax.inference import probe
from tsr_jax.jobs import loading
from tsr_jax.models import compact, ops
from tsr_jax.training.restore import read_model

CHANGED = "The network's code has changed since .* was trained"


@contextlib.contextmanager
def edited(module, **replacements):
    """As a new process would find it: nothing that was traced before is left."""
    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        stack.callback(jax.clear_caches)
        for name, value in replacements.items():
            patch.setattr(module, name, value)
        jax.clear_caches()
        yield


def other_activations():
    return edited(nn, relu=nn.gelu, silu=nn.gelu)


def test_an_edited_classifier_is_refused_wherever_its_weights_are(trained, signs, tmp_path, capsys):
    done, half = (shutil.copytree(trained, tmp_path / name) for name in ("done", "half"))
    (half / "model.safetensors").unlink()
    shutil.rmtree(half / "checkpoints/60")
    before = samples.contents(tmp_path)
    with other_activations():
        for call in (
            lambda: tsr_jax.train(done, signs, **samples.TINY),
            lambda: tsr_jax.train(half, signs, **samples.TINY),
            lambda: tsr_jax.train(tmp_path / "new", signs, init=done, steps=2),
            lambda: tsr_jax.evaluate(half, signs, checkpoint="latest"),
        ):
            with pytest.raises(tsr_jax.TsrError, match=CHANGED):
                call()
        capsys.readouterr()
        assert main(["predict", f"--model={done}/model.safetensors", str(signs)]) == 1
        assert "no longer gives the stored output" in capsys.readouterr().err
    with edited(compact, scaled=lambda features, width: 24):
        for workdir in (done, half):
            with pytest.raises(tsr_jax.TsrError, match="no longer fit the layers"):
                tsr_jax.train(workdir, signs, **samples.TINY)
    assert samples.contents(tmp_path) == before


def test_a_detector_and_the_networks_for_markings_are_refused_too(tmp_path):
    road = types.SimpleNamespace(rl=np.ones((9, 32), np.float32), luminance=None)
    settings = {"recipe": "checker", "steps": 2, "batch_size": 4, "simulated_km": 1}
    tsr_jax.train(tmp_path / "run", **settings)
    with other_activations():
        for call in (
            lambda: tsr_jax.load("detector", classifier="own"),
            lambda: tsr_jax.load("markings").segment(road),
            lambda: tsr_jax.train(tmp_path / "new", recipe="markings", init="markings"),
            lambda: tsr_jax.train(tmp_path / "run", **settings),
            lambda: tsr_jax.load(tmp_path / "run").judge(np.zeros((1, 16, 3), np.int32)),
        ):
            with pytest.raises(tsr_jax.TsrError, match=CHANGED):
                call()


def test_every_shipped_model_has_a_probe_output():
    """If not, run `python -m experiments.shipped_probes`."""
    assert all(loading.read(name).probe_output for name in loading.SHIPPED)


def test_the_convolutions_of_an_accelerator_give_the_stored_output():
    with edited(ops, _on_cpu=lambda images: False):
        tsr_jax.load("detector")  # And `signs`, which names its boxes.
        tsr_jax.load("markings")


def test_a_device_that_rounds_is_asked_again_in_full_precision(monkeypatch):
    exact = np.linspace(-1, 1, 50)

    def run():
        is_exact = jax.config.jax_default_matmul_precision == "highest"
        return exact if is_exact else exact.round(1)

    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert probe.record(run) == [exact.tolist()]
    probe.check(Path("run"), [exact.tolist()], run)
    for wrong in (1.02 * exact, exact[1:], exact * np.nan):
        with pytest.raises(tsr_jax.TsrError, match=CHANGED):
            probe.check(Path("run"), [wrong.tolist()], run)


def test_the_probe_costs_predict_no_compilation(trained, signs, compilations):
    assert read_model(trained).probe_output
    model = tsr_jax.load(trained)
    compilations.clear()
    model.predict(signs / "test")
    assert not compilations
