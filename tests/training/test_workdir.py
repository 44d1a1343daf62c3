import json
import shutil

import jax
import numpy as np
import pytest

import tsr_jax
from tests import samples
from tsr_jax.training.restore import read_model


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "moved")


def test_another_recipe_data_or_parent_is_refused_and_nothing_changes(
    run, trained, signs, tmp_path
):
    samples.write_classes(tmp_path / "other", samples.CLASSES, count=20, seed=7)
    before = samples.contents(run)
    for data, changes, message in [
        (signs, {"seed": 1}, "seed=0, not 1"),
        (tmp_path / "other", {}, "other data"),
        (signs, {"init": trained}, "another --init"),
    ]:
        with pytest.raises(tsr_jax.TsrError, match=message):
            tsr_jax.train(run, data, **{**samples.TINY, **changes})
    assert samples.contents(run) == before


def test_a_folder_of_other_things_is_not_taken_over(signs, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(tsr_jax.TsrError, match="not empty"):
        tsr_jax.train(tmp_path, signs)
    assert samples.contents(tmp_path) == {tmp_path / "report.html": b"mine"}


def test_a_finished_run_is_the_same_run_after_it_and_its_data_move(
    run, signs, tmp_path, monkeypatch
):
    shutil.copytree(signs, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    before = samples.contents(run)
    tsr_jax.train("moved", "data", **{**samples.TINY, "log_every": 7})
    assert samples.contents(run) == before


def test_the_model_file_alone_equals_the_best_checkpoint(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    alone = read_model((run / "model.safetensors").rename(tmp_path / "alone.safetensors"))
    best = read_model("moved")
    assert (alone.step, alone.card) == (best.step, best.card)
    jax.tree.map(np.testing.assert_array_equal, alone.variables, best.variables)


def test_newer_and_damaged_models_get_a_message(run):
    (run / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(tsr_jax.TsrError, match="damaged"):
        read_model(run)
    shutil.rmtree(run / "checkpoints/60/average/d")
    (run / "checkpoints/60/average/manifest.ocdbt").write_bytes(b"")
    with pytest.raises(tsr_jax.TsrError, match="60 cannot be read"):
        read_model(run, "latest")
    (run / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(tsr_jax.TsrError, match="upgrade tsr_jax"):
        read_model(run, "latest")
