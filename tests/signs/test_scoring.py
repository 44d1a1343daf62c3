import dataclasses
import json
import re
import shutil

import numpy as np
import pytest

import tsr_jax
from tests import samples
from tsr_jax.cli.main import main
from tsr_jax.signs.evaluation.report import write_report
from tsr_jax.training.metrics import read_metrics
from tsr_jax.training.restore import read_model

A, B, C = samples.CLASSES


def test_classes_are_matched_by_name_and_unseen_ones_are_skipped(trained, tmp_path):
    samples.write_classes(tmp_path, [A, C.upper(), "d"], count=3, seed=5, kinds=[0, 2, 3])
    (tmp_path / B).mkdir()
    (tmp_path / A / "empty.png").touch()
    result = tsr_jax.evaluate(trained, tmp_path).to_dict()
    assert [result[key] for key in ("accuracy", "count", "skipped", "unreadable")] == [1, 6, 3, 1]
    json.dumps(result, allow_nan=False)


def test_no_shared_class_is_an_error(trained, tmp_path):
    samples.write_classes(tmp_path, ["x"], count=1, seed=0)
    with pytest.raises(tsr_jax.TsrError, match="shares no class"):
        tsr_jax.evaluate(trained, tmp_path)


def test_duplicates_of_training_images_are_reported(trained, signs, tmp_path):
    shutil.copytree(signs / "test", tmp_path / "test")
    shutil.copy(signs / "train" / A / "0.png", tmp_path / "test" / B / "repeat.png")
    result = tsr_jax.evaluate(trained, tmp_path).to_dict()
    assert (result["seen"], result["accuracy"], result["accuracy_unseen"]) == (1, 15 / 16, 1)


def test_the_validation_split_is_the_one_that_the_run_held_out(trained, signs):
    scores = tsr_jax.evaluate(trained, signs, split="validation", checkpoint="latest")
    assert (scores.count, scores.to_dict()["seen"]) == (12, 0)
    assert scores.accuracy == read_metrics(trained)[-1]["validation/accuracy"]


def test_per_class_scores_by_hand(trained, signs):
    scores = dataclasses.replace(
        tsr_jax.evaluate(trained, signs),
        truth=np.array([0, 0, 0, 1]),
        logits=np.eye(3)[[0, 0, 2, 0]],
    )
    assert [score[1:5] for score in scores.per_class()] == [
        (3, 2 / 3, 2 / 3, 2 / 3),
        (1, None, 0, 0),
        (0, 0, None, 0),
    ]


def test_each_class_shows_the_share_that_predict_calls_unknown(trained, signs, tmp_path, capsys):
    """The threshold refuses some images, and the third class is a taught `unknown`."""
    stored, data, file = read_model(trained), tmp_path / "data", tmp_path / "model.safetensors"
    classes = ["unknown" if name == C else name for name in stored.card.classes]
    samples.write_classes(data, [A, B, "unknown", "d"], count=6, seed=5)
    samples.write_classes(tmp_path / "more", ["x"], count=1, seed=6, kinds=[2])
    shutil.move(tmp_path / "more/x/0.png", data / B / "mislabelled.png")
    top = tsr_jax.evaluate(trained, data).logits.max(-1)
    dataclasses.replace(
        stored,
        card=dataclasses.replace(stored.card, classes=classes),
        calibration={"unknown_logit": float(np.sort(top)[6:8].mean())},
    ).export(file)

    assert main(["evaluate", f"--model={file}", f"--data={data}", f"--out={tmp_path}/out"]) == 0
    assert "often calls unknown: " in capsys.readouterr().out
    result, model = tsr_jax.evaluate(file, data).to_dict(), tsr_jax.load(file)
    answers = {x.name: [y.label for y in model.predict(x)] for x in data.iterdir()}
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert {x["name"] for x in result["classes"] + result["skipped_classes"]} == answers.keys()
    for row in result["classes"] + result["skipped_classes"]:
        given = answers[row["name"]]
        assert row["unknown"] == given.count("unknown") / len(given)
        assert row.get("named_rightly", 0) == given.count(row["name"]) / len(given)
        assert f"{row['unknown']:.2%}" in page
    assert answers["unknown"] == ["unknown"] * 6
    assert result["rejected"] == sum(answers[x].count("unknown") for x in classes) / 19


def test_evaluate_and_compare_count_copies_once(trained, signs, tmp_path):
    shutil.copytree(signs / "test", tmp_path, dirs_exist_ok=True)
    (tmp_path / A / "0.png").replace(tmp_path / B / "wrong.png")
    for number in range(9):
        shutil.copy(tmp_path / B / "wrong.png", tmp_path / B / f"copy{number}.png")
    shutil.copy(tmp_path / A / "1.png", tmp_path / C / "disputed.png")
    result = tsr_jax.evaluate(trained, tmp_path).to_dict()
    assert (result["count"], result["repeats"], result["accuracy"]) == (14, 11, 13 / 14)
    (answers,) = tsr_jax.compare({"a": trained, "b": trained}, [tmp_path]).data
    assert (len(answers.labels), answers.repeats, answers.right[0].mean()) == (14, 11, 13 / 14)


def test_the_report_is_one_page_in_which_names_stay_text(trained, signs, tmp_path):
    scores = tsr_jax.evaluate(trained, signs)
    scores = dataclasses.replace(
        scores, logits=np.eye(3)[[0] * 15], data_name="<script>alert(1)</script>"
    )
    write_report(tmp_path / "report.html", scores)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "33.33%" in page
    assert all(text in page for text in ("&lt;b&gt;x", "Überholverbot", "=1+1"))
    assert not any(text in page for text in ("<b>x", "<script", "href="))
    sources = re.findall(r'src="([^;]*)', page)
    assert sources == ["data:image/png"] * 6 + ["data:image/svg+xml"]
