import json
import shutil

import jax
import numpy as np
import pytest

import tsr_jax
from tests import samples, scenes
from tsr_jax.cli.main import main
from tsr_jax.data.boxes import open_scenes
from tsr_jax.detection.training import crop_sampler, task, training_data
from tsr_jax.jobs.registry import RECIPES
from tsr_jax.models.layers import Mode
from tsr_jax.training.kind import Plan


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("scenes")
    scenes.write_coco(root / "train", 24, seed=0)
    scenes.write_coco(root / "test", 8, seed=1)
    return root


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    workdir, before = tmp_path_factory.mktemp("detector"), samples.contents(data)
    flags = samples.as_flags({name: x for name, x in scenes.TINY.items() if name != "recipe"})
    assert main(["train", f"--data={data}", f"--workdir={workdir}", *flags]) == 0
    assert samples.contents(data) == before
    return workdir


def test_it_learns_to_find_and_name_a_user_s_own_classes(run, data, tmp_path, capsys):
    assert (
        main(["evaluate", f"--model={run}", f"--data={data}", "--json", f"--out={tmp_path}"]) == 0
    )
    scores = json.loads(capsys.readouterr().out)
    assert min(scores["map50"], scores["ap50_any_sign"]) > 0.9
    assert (scores["count"], scores["seen"], set(scores["by_class"])) == (
        16,
        0,
        set(samples.CLASSES),
    )
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page
    assert tsr_jax.evaluate(run, data, split="validation").to_dict()["scenes"] == 6


def test_a_resumed_run_mines_the_same_negatives_and_ends_on_the_same_bits(run, data, tmp_path):
    shutil.copytree(run, tmp_path / "run")
    shutil.rmtree(tmp_path / "run/checkpoints/130")
    (tmp_path / "run/model.safetensors").unlink()
    resumed = tsr_jax.train(tmp_path / "run", data, **scenes.TINY).stored.variables
    jax.tree.map(np.testing.assert_array_equal, resumed, tsr_jax.load(run).stored.variables)


def test_a_search_scores_margins_by_validation_map50(run, data, tmp_path):
    settings = {"trials": 2, "trial_steps": 4, "sampler": "random", "learning_rate": 1e-4}
    tuned = tsr_jax.tune(tmp_path, data, init=run, final=False, **scenes.TINY | settings)
    assert [x.score > 0.8 for x in tuned.trials] == [True, True]
    assert tuned.trials[0].point != tuned.trials[1].point


def test_a_batch_without_a_box_has_a_finite_loss_and_gradient(data):
    recipe = RECIPES["detector"].override({"crop_size": 64, "width": 0.1, "head": "softmax"})
    job = task.DetectionTask(recipe, training_data.load(Plan(recipe, data)))
    key, empty = (
        jax.random.key(0),
        crop_sampler.Crop(np.zeros((64, 64, 3)), np.zeros((2, 4)), np.full(2, -3)),
    )
    variables = job.init(key)

    def loss(params, empty):
        batch = jax.tree.map(lambda x: x[None], job.augment(key, empty, None))
        return job.loss(variables | {"params": params}, batch, key, Mode(True), job.constants).value

    value, gradients = jax.jit(jax.value_and_grad(loss))(variables["params"], empty)
    assert 0 < value < 10
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(gradients))


def test_a_model_of_the_wrong_kind_is_named_as_such(run, data, signs, tmp_path):
    for call, message in [
        (lambda: tsr_jax.evaluate("signs", data), "holds scenes with boxes"),
        (lambda: tsr_jax.evaluate(run, signs), "holds no boxes"),
        (lambda: tsr_jax.adapt(run, signs, tmp_path), "is a detector"),
        (lambda: tsr_jax.train(tmp_path, data, init="signs"), "is a classifier"),
        (lambda: tsr_jax.train(tmp_path, data, crop_size=100), "a multiple of 64"),
    ]:
        with pytest.raises(tsr_jax.TsrError, match=message):
            call()
    assert not any(tmp_path.iterdir())


def test_synthetic_scenes_are_a_data_set(tmp_path):
    samples.write_drawings(tmp_path / "drawn", {"halt": "stop"})
    flags = [f"--drawings={tmp_path / 'drawn'}", f"--out={tmp_path / 'out'}", "--size=64"]
    assert main(["synth", "--scenes=12", *flags]) == 0
    written = open_scenes(tmp_path / "out").read("train").examples
    assert len(written) == 12
    assert {label for x in written for label in x.labels} == {"halt", "unknown"}
