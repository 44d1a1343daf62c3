"""What format version 1 stored must open in every later release. Never write these files again.

tests/review holds the same for corrections.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tsr_jax
from tests import samples
from tsr_jax.training.restore import read_model

SETTINGS = {"steps": 4, "batch_size": 4, "image_size": 16, "width": 0.02, "validations": 2}
SEARCH = {"trial_steps": 2, "shared_warmup": 0, "final": False}
IMAGES = [f"signs/{label}/{number}.png" for label in "ab" for number in range(10)]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """`run` was stopped at step 2, and `model.safetensors` is how it ended."""
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    samples.write_images(tmp_path, *IMAGES)
    monkeypatch.chdir(tmp_path)


def test_a_model_gives_the_answers_that_it_gave(stored):
    found = [x.probabilities for x in tsr_jax.load("model.safetensors").predict(IMAGES[:3])]
    np.testing.assert_allclose(found, json.loads(Path("answers.json").read_text()), atol=1e-3)


def test_a_checkpoint_resumes_to_the_same_weights(stored):
    before, ended = read_model("run", "latest"), read_model("model.safetensors")
    tsr_jax.train("run", "signs", **SETTINGS)
    assert (before.step, ended.step) == (2, 4)
    start, end, found = (
        x.variables["params"]["network"]["Dense_0"]["kernel"]
        for x in (before, ended, read_model("run", "latest"))
    )
    assert np.linalg.norm(found - end) < 0.05 * np.linalg.norm(start - end)


def test_a_search_keeps_its_trials_and_takes_another(stored):
    before = json.loads(Path("search/search.json").read_text())["trials"]
    tuned = tsr_jax.tune("search", "signs", trials=3, **SEARCH, **SETTINGS)
    assert len(tuned.trials) == 3
    assert [vars(x) for x in tuned.trials[:2]] == before


@pytest.mark.parametrize(
    ("file", "key", "use", "more"),
    [
        ("run/model.json", "recipe", tsr_jax.train, {}),
        ("search/search.json", "terms", tsr_jax.tune, {"trials": 2, **SEARCH}),
    ],
)
def test_a_setting_that_is_newer_than_a_run_had_its_default(stored, file, key, use, more):
    path = Path(file)
    content = json.loads(path.read_text())
    del content[key]["seed"]
    path.write_text(json.dumps(content))
    with pytest.raises(tsr_jax.TsrError, match="seed=0, not 1"):
        use(path.parent, "signs", seed=1, **more, **SETTINGS)
    assert use(path.parent, "signs", **more, **SETTINGS)


@pytest.mark.parametrize(
    ("file", "use"), [("run/model.json", tsr_jax.train), ("search/search.json", tsr_jax.tune)]
)
def test_a_newer_format_is_named(stored, file, use):
    path = Path(file)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(tsr_jax.TsrError, match=r"has format 99.*upgrade"):
        use(path.parent, "signs", **SETTINGS)
