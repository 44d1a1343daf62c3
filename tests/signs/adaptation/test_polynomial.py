"""The polynomial is quick, so it also tests what `adapt` does for any model."""

import csv
import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors
from PIL import Image, ImageDraw

import tsr_jax
from tests import samples
from tsr_jax.cli.main import main
from tsr_jax.signs.adaptation.polynomial import PolynomialLearner
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.polynomial.fit import PolynomialFit


def write_signs(folder, count, seed, classes=samples.CLASSES):
    """Discs with a bar that is level, upright or slanting, which grey values tell apart."""
    rng = np.random.default_rng(seed)
    for name, (x, y) in zip(classes, [(9, 0), (0, 9), (7, 7), (7, -7)], strict=False):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            image = Image.fromarray(rng.integers(40, 120, (32, 32, 3), np.uint8))
            draw, (u, v) = ImageDraw.Draw(image), rng.integers(15, 18, 2)
            draw.circle((u, v), 12, "white")
            draw.line((u - x, v - y, u + x, v + y), "black", 5)
            image.save(folder / name / f"{seed}-{number}.png")


def write_garbage(folder, count):
    folder.mkdir(parents=True)
    for number, coarse in enumerate(np.random.default_rng(0).integers(0, 255, (count, 2, 2, 3))):
        Image.fromarray(np.uint8(coarse)).resize((32, 32)).save(folder / f"{number}.png")


def outcomes(workdir):
    with (workdir / "pool.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("polynomial")
    write_signs(home / "source", 60, seed=0)
    write_signs(home / "pool", 50, seed=1)
    write_garbage(home / "pool/garbage", 30)
    shutil.copy(home / "pool/=1+1/1-0.png", home / "pool/again.png")
    flags = [f"--data={home}/source", f"--workdir={home}/model", "--components=8"]
    assert main(["train", "--recipe=polynomial", *flags]) == 0
    return home


def test_it_names_signs_and_filters_garbage(home):
    model = tsr_jax.load(home / "model")
    assert PolynomialFit.of(model.stored.variables).axes.shape == (17 * 17, 8)
    assert tsr_jax.evaluate(home / "model", home / "pool").accuracy == 1
    assert {x.label for x in model.predict(home / "pool/garbage")} == {"unknown"}
    assert {x.label for x in model.predict(home / "pool/<b>x")} == {"<b>x"}


def test_it_learns_each_sign_once_whatever_the_files_are_called(home, tmp_path, capsys):
    before = samples.contents(home)
    flags = [f"--model={home}/model", f"--unlabelled={home}/pool", f"--workdir={tmp_path}/a"]
    assert main(["adapt", *flags]) == 0
    assert "Round 3 took 150 of 180 crops, and was kept." in capsys.readouterr().out
    assert samples.contents(home) == before
    taken = [row for row in outcomes(tmp_path / "a") if row["fate"] == "taken"]
    assert not any("garbage" in row["path"] for row in taken)
    start, end = (tsr_jax.load(x).stored.variables for x in (home / "model", tmp_path / "a"))
    assert (
        PolynomialFit.of(end).signs.targets[0] - PolynomialFit.of(start).signs.targets[0]
    ).tolist() == [50] * 3
    page = (tmp_path / "a/report.html").read_text(encoding="utf-8")
    assert ("&lt;b&gt;x" in page, "<b>x" in page, "image/jpeg" in page) == (True, False, True)

    for number, path in enumerate(sorted((home / "pool").rglob("*.png"), reverse=True)):
        folder = tmp_path / "misleading" / samples.CLASSES[number % 3]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / f"{number}.png")
    other = tsr_jax.adapt(home / "model", tmp_path / "misleading", tmp_path / "b").model
    np.testing.assert_equal(other.stored.variables, end)


def test_a_second_call_resumes_and_keeps_the_labels_that_were_typed(home, tmp_path):
    def adapt(pool="pool", **settings):
        return tsr_jax.adapt(home / "model", home / pool, tmp_path, **settings)

    first = adapt().model.stored.variables
    (tmp_path / "to_label.csv").write_text("my work")
    shutil.rmtree(tmp_path / "rounds/3")
    np.testing.assert_equal(adapt().model.stored.variables, first)
    assert (tmp_path / "to_label.csv").read_text() == "my work"
    for changes, message in ({"rounds": 2}, "rounds=3, not 2"), ({"pool": "source"}, "pool="):
        with pytest.raises(tsr_jax.TsrError, match=message):
            adapt(**changes)
    record = tmp_path / "adaptation.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 2}))
    with pytest.raises(tsr_jax.TsrError, match="upgrade"):
        adapt()


def test_labelled_crops_bring_a_class_and_unknown_is_none(home, tmp_path):
    classes = [*samples.CLASSES, "new"]
    write_signs(tmp_path / "checked", 12, seed=2, classes=classes)
    write_garbage(tmp_path / "checked/Unknown", 3)
    write_signs(tmp_path / "pool", 20, seed=3, classes=classes)
    options = {"labelled": tmp_path / "checked", "rounds": 1}
    adapted = tsr_jax.adapt(home / "model", tmp_path / "pool", tmp_path / "out", **options)
    assert adapted.model.classes == (*adapted.start.classes, "new")
    assert tsr_jax.evaluate(tmp_path / "out", tmp_path / "pool").accuracy == 1


def test_labels_are_learnt_from_a_pool_of_garbage_and_a_duplicate_is_named(home, tmp_path, log):
    write_signs(tmp_path / "checked", 12, seed=2, classes=["twin", *samples.CLASSES[1:], "new"])
    options = {"labelled": tmp_path / "checked"}
    adapted = tsr_jax.adapt(home / "model", home / "pool/garbage", tmp_path / "out", **options)
    assert [x.number for x in adapted.rounds] == [0]
    assert "new" in tsr_jax.load(tmp_path / "out").classes
    assert f"the new class twin {samples.CLASSES[0]}." in log.text


def test_a_drawing_with_no_counterpart_becomes_a_class(home, tmp_path):
    samples.write_drawings(tmp_path / "drawings", {"give_way": "give_way"})
    options = {"drawings": tmp_path / "drawings", "rounds": 1, "samples_per_class": 60}
    adapted = tsr_jax.adapt(home / "model", home / "pool", tmp_path / "out", **options)
    assert adapted.model.classes == (*adapted.start.classes, "give_way")
    assert adapted.last.reference.correct.mean() > 0.8
    assert tsr_jax.evaluate(tmp_path / "out", home / "pool").accuracy == 1


def test_a_label_on_one_frame_binds_its_track(home, tmp_path):
    frames = sorted((home / "pool/=1+1").iterdir())
    rows = [f"{path},{number // 10}" for number, path in enumerate(frames)]
    (tmp_path / "pool.csv").write_text("\n".join(["path,track", *rows]))
    (tmp_path / "checked.csv").write_text(f"path,label\n{frames[0]},unknown")
    options = {"labelled": tmp_path / "checked.csv", "rounds": 1}
    tsr_jax.adapt(home / "model", tmp_path / "pool.csv", tmp_path / "out", **options)
    refused = [row["path"] for row in outcomes(tmp_path / "out") if row["fate"] != "taken"]
    assert refused == list(map(str, frames[1:10]))


def test_a_harmful_round_leaves_the_starting_model(home, tmp_path, monkeypatch):
    def train_student(learner, teacher, share, workdir):
        """As if many times its crops had been given the next class's name."""
        fit = PolynomialFit.of(teacher.model.stored.variables)
        swapped = fit.signs._replace(targets=np.roll(fit.signs.targets, 1, 1))
        harmed = PolynomialFit(fit.mean, fit.axes, swapped, fit.garbage)
        return teacher.pseudo_labels, learner._keep(harmed, teacher.model, None, workdir)

    monkeypatch.setattr(PolynomialLearner, "train_student", train_student)
    adapted = tsr_jax.adapt(home / "model", home / "pool", tmp_path)
    assert ([x.kept for x in adapted.rounds], adapted.changed) == ([False], False)
    np.testing.assert_equal(tsr_jax.load(tmp_path).stored.variables, adapted.start.stored.variables)
    assert "a copy of the starting one" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.fixture
def strict(home, tmp_path, monkeypatch):
    """A model that refuses half of the signs, and rounds whose threshold lets all of them in."""
    stored = tsr_jax.load(home / "model").stored
    threshold = np.median(tsr_jax.evaluate(home / "model", home / "pool").logits.max(-1))
    file = tmp_path / "strict.safetensors"
    dataclasses.replace(stored, calibration={"unknown_logit": float(threshold)}).export(file)
    keep = PolynomialLearner._keep

    def lenient(*given):
        kept = keep(*given).stored
        return SignClassifier(dataclasses.replace(kept, calibration={"unknown_logit": 0.0}))

    monkeypatch.setattr(PolynomialLearner, "_keep", lenient)
    return file


def named(model, folder):
    return np.array([x.label != "unknown" for x in tsr_jax.load(model).predict(folder)])


def test_a_small_share_of_what_the_starting_model_refuses_gains_a_name(home, strict, tmp_path):
    fresh, out = tmp_path / "fresh", tmp_path / "out"
    write_signs(fresh, 100, seed=9)
    adapted = tsr_jax.adapt(strict, home / "pool", out, rounds=1)
    before, after = named(strict, fresh), named(out, fresh)
    assert after[before].all()
    assert 0 < after[~before].mean() < 0.27
    gained = named(out, home / "pool").sum() - named(strict, home / "pool").sum()
    assert gained in (11, 12)  # 15% of 75, one of which may have a copy.

    scores = tsr_jax.evaluate(out, fresh)
    assert (scores.accuracy, scores.rejected) == (1, pytest.approx(1 - after.mean()))
    assert adapted.model.stored.digest() == adapted.last.model.stored.digest()
    with safetensors.safe_open(out / "model.safetensors", "numpy") as file:
        assert json.loads(file.metadata()["card"])["format_version"] == 2

    tsr_jax.adapt(out, home / "pool", tmp_path / "again", rounds=1, rescue_share=0)
    assert named(tmp_path / "again", fresh).tolist() == after.tolist()
    tsr_jax.adapt(strict, home / "pool", out, rounds=1, rescue_share=1)
    assert named(out, fresh).all()


def test_labels_overrule_the_starting_model_for_their_class_alone(home, strict, tmp_path):
    """The labelled crops are those of one class that it refuses."""
    taught, other = (tmp_path / "fresh" / name for name in samples.CLASSES[:2])
    write_signs(tmp_path / "fresh", 60, seed=3)
    write_signs(tmp_path / "checked", 60, seed=2, classes=samples.CLASSES[:1])
    for each in tsr_jax.load(strict).predict(tmp_path / "checked"):
        if each.label != "unknown":
            Path(each.path).unlink()
    tsr_jax.adapt(strict, home / "pool", tmp_path / "out", labelled=tmp_path / "checked", rounds=1)
    for folder, least, most in ((taught, 0.7, 1), (other, 0, 0.3)):
        assert least <= named(tmp_path / "out", folder)[~named(strict, folder)].mean() <= most


def test_what_cannot_work_makes_no_model(home, tmp_path):
    model, pool, out = home / "model", home / "pool", tmp_path / "out"
    (tmp_path / "empty").mkdir()
    write_signs(tmp_path / "numbered", 1, seed=4, classes="012")
    for call, message in [
        (lambda: tsr_jax.adapt(model, tmp_path / "empty", out), "holds no images"),
        (lambda: tsr_jax.adapt(model, pool / "garbage", out), "0 of the 30 crops"),
        (lambda: tsr_jax.adapt(model, pool, model), "holds no adaptation"),
        (lambda: tsr_jax.adapt(model, pool, out, components=9), "keeps the model's components"),
        (lambda: tsr_jax.adapt(model, pool, out, labelled=tmp_path / "numbered"), "in common"),
        (lambda: tsr_jax.train(out, pool, init=model), "not a network"),
        (lambda: tsr_jax.train(out, pool, recipe="polynomial", steps=9), "no setting steps"),
        (lambda: tsr_jax.tune(out, pool, recipe="polynomial"), "Only a network"),
    ]:
        with pytest.raises(tsr_jax.TsrError, match=message):
            call()
    assert [path.name for path in out.iterdir()] in ([], [".lock"])
