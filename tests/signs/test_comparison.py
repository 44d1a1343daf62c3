import csv
import math
import shutil

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies

import tsr_jax
from tests import samples
from tsr_jax.cli.main import main
from tsr_jax.signs.classifier import SignClassifier
from tsr_jax.signs.comparison import bootstrap
from tsr_jax.signs.comparison.matrices import Comparison
from tsr_jax.signs.comparison.report import write_report
from tsr_jax.signs.comparison.results import DatasetResults


def results(name, labels, own, **correct):
    marks = np.array([[mark == "+" for mark in row] for row in correct.values()])
    places = np.array(["abcd".index(label) for label in labels])
    owners = np.array([model in own for model in correct])
    return DatasetResults(
        name, places, np.arange(len(labels)), marks, owners, np.zeros(len(correct), int)
    )


@pytest.fixture
def by_hand():
    """A knows a, b and c. B knows a and b. C knows d."""
    return Comparison(
        "ABC",
        "abcd",
        np.array([[1, 1, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1]], bool),
        [
            results("X", "aaaabcc", "A", A="++++++-", B="++-+-  ", C="       "),
            results("Y", "aabbd", "BC", A="+--- ", B="++++ ", C="    +"),
            results("Z", "cd", "", A="- ", B="  ", C=" +"),
        ],
    )


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.reader(file))


def test_algorithm_1_by_hand(by_hand):
    assert by_hand.counts[0, 0].tolist() == [[4, 0], [1, 0], [1, 1], [0, 0]]
    assert by_hand.counts[1, 0].tolist() == [[3, 1], [0, 1], [0, 0], [0, 0]]
    # On a and b, A gets 5/5 of X and 1/4 of Y, and B gets 3/5 and 4/4. Z shows neither.
    pair = by_hand.pairs["A", "B"]
    assert (pair.classes, pair.images, list(pair.by_data)) == (2, 9, ["X", "Y"])
    assert (pair.score, pair.rival_score) == pytest.approx((0.5, math.sqrt(0.6)))
    assert pair.cell == pytest.approx(0.5 - math.sqrt(0.6))
    assert by_hand.pairs["B", "A"].cell == pytest.approx(math.sqrt(0.6))
    assert by_hand.pairs["A", "A"].cell == 0  # It gets none of Z right.
    assert by_hand.pairs["A", "C"] is None


def test_sign_matrices_by_hand(by_hand):
    own = by_hand.own_domain()
    np.testing.assert_equal(own.rows["c"], [0.5, np.nan, np.nan])
    assert own.means["arithmetic"] == pytest.approx([2.5 / 3, 1, 1])
    assert own.means["geometric"] == pytest.approx([0.5 ** (1 / 3), 1, 1])
    assert not by_hand.common("geometric").rows

    data = [
        DatasetResults(x.name, x.labels, x.groups, x.right[:2], x.own[:2], x.seen)
        for x in by_hand.data
    ]
    two = Comparison("AB", "abcd", by_hand.knows[:2], data)
    arithmetic, geometric = two.common("arithmetic").rows, two.common("geometric").rows
    assert list(arithmetic) == ["a", "b"]
    assert [*arithmetic["a"], *arithmetic["b"]] == [0.75, 0.875, 0.5, 0.5]
    assert [*geometric["a"], *geometric["b"]] == pytest.approx([0.5**0.5, 0.75**0.5, 0, 0])


def test_a_pair_with_no_shared_class_is_shown_as_such(by_hand, tmp_path):
    write_report(tmp_path, by_hand)
    assert table(tmp_path / "models.csv")[1] == ["A", "0.0000", "-0.2746", "no shared class"]
    assert table(tmp_path / "pairs.csv")[2][-1] == "no shared class"
    assert "no shared class" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("frames", "is_real"), [(1, True), (30, False)])
def test_the_frames_of_a_sign_are_one_piece_of_evidence(frames, is_real):
    correct = np.ones((2, 900), bool)
    correct[1, :60] = False
    found = bootstrap.difference([bootstrap.PairedOutcomes(correct, np.arange(900) // frames)])
    assert found.is_real == is_real
    if frames == 1:
        share = 60 / 900
        half = 1.96 * math.sqrt(share * (1 - share) / 900)
        assert found[:2] == pytest.approx((share - half, share + half), abs=0.002)


@hypothesis.given(strategies.lists(strategies.booleans(), min_size=1, max_size=50))
def test_the_bootstrap_is_paired(marks):
    outcome = bootstrap.PairedOutcomes(np.array([marks, marks]), np.arange(len(marks)) // 3)
    assert bootstrap.difference([outcome, outcome]) == (0, 0, False)


def test_each_model_reads_each_distinct_image_once(trained, signs, tmp_path, monkeypatch, capsys):
    other = tmp_path / "other"
    samples.write_classes(other, ["=1+1", "ÜBERHOLVERBOT", "new"], count=3, seed=5, kinds=[0, 2, 3])
    shutil.copy(other / "=1+1/0.png", other / "=1+1/again.png")
    shutil.copy(other / "=1+1/1.png", other / "ÜBERHOLVERBOT/disputed.png")
    read, logits = [], SignClassifier.logits
    monkeypatch.setattr(
        SignClassifier, "logits", lambda model, data: read.append(len(data)) or logits(model, data)
    )
    models = f"--models={trained},{trained}/model.safetensors,signs,"
    assert main(["compare", models, f"--data={signs},{other}", f"--out={tmp_path}/out"]) == 0
    assert read == [15, 15, 5, 5]
    assert "share no class" in capsys.readouterr().out
    counts = table(tmp_path / "out/counts.csv")
    assert [row[2:] for row in counts if row[:2] == [str(trained), str(other)]] == [
        ["'=1+1", "2", "0"],
        ["Überholverbot", "3", "0"],
    ]
    own = table(tmp_path / "out/signs_own.csv")
    assert [row[1:] for row in own[1:]] == [["1.0000", "1.0000", ""]] * 5
    assert "<b>x" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")

    both = [trained, trained / "model.safetensors"]
    subset = tsr_jax.compare(both, [signs], split="train", classes=["überholverbot"])
    assert subset.counts.sum((1, 2, 3)).tolist() == subset.data[0].seen.tolist() == [20, 20]


def test_what_cannot_be_compared_is_refused(trained, signs, tmp_path):
    for models, options, message in [
        ([trained], {}, "two or more"),
        ([trained, f"{trained}/"], {}, "twice"),
        ([trained, "signs"], {"classes": ["stopp"]}, "No model has the class stopp"),
        ([trained, "signs"], {"classes": ["stop"]}, "No image has"),
        ([trained, "signs"], {"split": "validation"}, "no validation split"),
        ([trained, "signs"], {"out": trained}, "is a workdir"),
    ]:
        with pytest.raises(tsr_jax.TsrError, match=message):
            tsr_jax.compare(models, [signs], **{"out": tmp_path} | options)
    assert not list(tmp_path.iterdir())
    (tmp_path / "models.csv").touch()
    with pytest.raises(tsr_jax.TsrError, match="would be replaced"):
        tsr_jax.compare([trained, "signs"], [signs], out=tmp_path)
