import shutil

import jax
import numpy as np
import pytest

import tsr_jax
from tests import samples
from tsr_jax.signs import training_data
from tsr_jax.signs.inputs import Preprocessing
from tsr_jax.signs.network import Forward
from tsr_jax.signs.recipe import Architecture, SignRecipe
from tsr_jax.signs.task import SignTask
from tsr_jax.training.kind import Plan

A, B, C = samples.CLASSES


def test_fine_tuning_onto_other_classes_and_another_head(trained, tmp_path):
    samples.write_classes(tmp_path / "data", [C, "new"], count=10, seed=3, kinds=[2, 3])
    settings = {**samples.TINY, "head": "softmax"}
    model = tsr_jax.train(tmp_path / "run", tmp_path / "data", init=trained, **settings)
    assert model.classes == ("new", C)
    assert tsr_jax.evaluate(tmp_path / "run", tmp_path / "data").accuracy == 1


def test_checkpoints_rank_by_failing_tracks_whatever_their_lengths(trained, tmp_path, monkeypatch):
    frames = [f"{split}/a/long/{i}.png" for split in ("train", "val") for i in range(5)]
    samples.write_images(tmp_path, *frames, "train/b/0.png", "val/b/1.png", "val/b/2.png")
    model = tsr_jax.load(trained)
    data = training_data.load(Plan(model.recipe, tmp_path), model.preprocessing)
    task = SignTask(model.recipe, model.preprocessing, data)

    def validate(answers):
        monkeypatch.setattr(Forward, "on_data", lambda *_: np.eye(2)[answers] - 1)
        return task.validate({})

    all_a, all_b = validate([0] * 7), validate([1] * 7)
    assert (all_a.metrics["accuracy"], all_a.metrics["track_accuracy"]) == (5 / 7, 1 / 3)
    assert all_b.rank > all_a.rank
    one_frame_wrong = validate([0, 0, 0, 0, 1, 1, 1])
    assert one_frame_wrong.metrics["accuracy"] > all_b.metrics["accuracy"]
    assert one_frame_wrong.rank == all_b.rank


def test_the_angular_head_learns_and_never_sees_a_label(signs, trained, tmp_path):
    plain = tsr_jax.evaluate(trained, signs)
    assert plain.model.card.recipe["head"] == "angular"
    assert plain.accuracy == 1
    rows = [f"{name},{samples.CLASSES[i % 3]}" for i, (name, *_) in enumerate(plain.data.examples)]
    (tmp_path / "permuted.csv").write_text("\n".join(["path,label", *rows]), encoding="utf-8")
    permuted = tsr_jax.evaluate(trained, tmp_path / "permuted.csv")
    assert permuted.accuracy < 0.5
    np.testing.assert_array_equal(permuted.predicted, plain.predicted)
    np.testing.assert_array_equal(permuted.confidence, plain.confidence)


def test_init_onto_other_classes_carries_weights_by_name(trained, tmp_path):
    samples.write_classes(tmp_path, [C, "0 new"], count=3, seed=0, kinds=[2, 3])
    parent = tsr_jax.load(trained)
    data = training_data.load(Plan(parent.recipe, tmp_path), parent.preprocessing)
    task = SignTask(parent.recipe, parent.preprocessing, data, parent.stored)
    ours, theirs = task.init(jax.random.key(1))["params"], parent.stored.variables["params"]
    jax.tree.map(np.testing.assert_array_equal, ours["network"], theirs["network"])
    kernel, old = ours["head"]["classes"]["kernel"], theirs["head"]["classes"]["kernel"]
    assert data.classes == ("0 new", C)
    np.testing.assert_array_equal(kernel[:, 1], old[:, parent.classes.index(C)])
    assert not np.isin(kernel[:, 0], old).any()


def test_a_given_validation_split_loses_repeats_and_unknown_classes(signs, tmp_path, log):
    shutil.copytree(signs / "train", tmp_path / "train")
    samples.write_classes(tmp_path / "val", [A, "d"], count=2, seed=9)
    shutil.copy(signs / "train" / A / "0.png", tmp_path / "val" / A / "repeat.png")
    (tmp_path / "test.csv").write_text("The test split is never opened.")
    data = training_data.load(
        Plan(SignRecipe(), tmp_path), Preprocessing.of(Architecture(image_size=16))
    )
    assert (len(data.train), len(data.validation)) == (60, 2)
    assert "repeat.png" in log.text


def test_bad_input_is_refused_before_a_workdir_is_made(signs, trained, tmp_path):
    samples.write_classes(tmp_path / "one", ["stop"], count=2, seed=0)
    for data, options, message in [
        (tmp_path / "one", {}, "two or more"),
        (signs, {"batch_size": 6}, "does not divide among 4 devices"),
        (signs, {"init": tmp_path}, "not a model"),
        (signs, {"init": trained, "network": "alexnet"}, "has network=compact"),
        (signs, {"recipe": "nothing"}, "no recipe"),
    ]:
        with pytest.raises(tsr_jax.TsrError, match=message):
            tsr_jax.train(tmp_path / "run", data, **options)
    assert not (tmp_path / "run").exists()
