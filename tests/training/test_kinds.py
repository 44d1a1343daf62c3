"""A new kind of model is its own package, `toy`, and one line in the registry."""

import ast
import collections
import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest

import tsr_jax
from tests.training.toy.kind import Line, LineTask
from tsr_jax.cli.main import main
from tsr_jax.jobs import registry
from tsr_jax.training.interruption import StoppedError

PACKAGE = Path(tsr_jax.__file__).parent


@pytest.fixture
def points(tmp_path):
    registry.register("tests.training.toy")
    x = np.linspace(-1, 1, 64)
    np.savetxt(tmp_path / "three.points", np.stack([x, 3 * x], -1))
    yield tmp_path / "three.points"
    del registry.RECIPES["line"], registry.PACKAGES["toy_line"]


def slope(model):
    return float(model.stored.variables["params"]["slope"])


def test_it_trains_loads_and_evaluates_from_the_command_line(points, tmp_path, capsys):
    # Ridge regression gives 3 * E[x^2] / (E[x^2] + ridge), and E[x^2] is about a third.
    run = tmp_path / "run"
    assert main(["train", f"--data={points}", f"--workdir={run}", "--ridge=0.34"]) == 0
    model = tsr_jax.load(run)
    assert isinstance(model, Line)
    assert slope(model) == pytest.approx(1.5, abs=0.1)
    capsys.readouterr()
    assert main(["evaluate", f"--model={run}", f"--data={points}"]) == 0
    expected = (3 - slope(model)) ** 2 * np.mean(np.linspace(-1, 1, 64) ** 2)
    assert capsys.readouterr().out == f"Mean squared error {expected:.2f}.\n"
    assert main(["predict", f"--model={run}", str(PACKAGE.parent / "docs/overview.png")]) == 1
    assert "is a line, and this needs a classifier of crops" in capsys.readouterr().err


def test_it_resumes_to_the_same_weights_and_only_on_the_same_data(points, tmp_path, monkeypatch):
    batches = LineTask.batches

    def stopped_early(self, spec):
        for step, batch in enumerate(batches(self, spec)):
            if step == 20:
                os.kill(os.getpid(), signal.SIGTERM)
            yield batch

    with monkeypatch.context() as patch:
        patch.setattr(LineTask, "batches", stopped_early)
        with pytest.raises(StoppedError, match="at step 21"):
            tsr_jax.train(tmp_path / "broken", points)
    resumed, whole = (tsr_jax.train(tmp_path / x, points) for x in ("broken", "whole"))
    assert slope(resumed) == slope(whole) == pytest.approx(3, abs=0.1)
    points.write_text("1 2\n" * 64)
    with pytest.raises(tsr_jax.TsrError, match="other data"):
        tsr_jax.train(tmp_path / "whole", points)


def test_its_own_setting_is_tuned(points, tmp_path):
    search = {"space": {"ridge": (0, 1)}, "trials": 5, "trial_steps": 30, "sampler": "random"}
    tuned = tsr_jax.tune(tmp_path / "tuned", points, ridge=0.9, **search)
    ridge = tuned.chosen.point["ridge"]
    assert ridge == min(x.point["ridge"] for x in tuned.trials) < 0.9
    assert slope(tsr_jax.load(tmp_path / "tuned")) == pytest.approx(1 / (1 / 3 + ridge), abs=0.2)


def test_a_flag_of_another_kind_is_refused(points, tmp_path):
    with pytest.raises(tsr_jax.TsrError, match=r"--drawings is for .* leave it out for a line"):
        tsr_jax.train(tmp_path / "run", points, drawings="catalogue")
    assert not (tmp_path / "run").exists()


def test_no_two_classes_share_a_name():
    trees = (ast.parse(x.read_bytes()) for x in PACKAGE.rglob("*.py"))
    names = (x.name for tree in trees for x in ast.walk(tree) if isinstance(x, ast.ClassDef))
    assert [name for name, count in collections.Counter(names).items() if count > 1] == []


@pytest.mark.parametrize("layer", ["jobs", "cli"])
def test_no_kind_is_named_in_a_condition_above_the_registry(layer):
    kinds = re.compile("|".join([r"KIND\b", r"\w+(Recipe|Kind|Scores)\b", *registry.PACKAGES]))
    models = re.compile(r"\b(SignClassifier|Detector|Segmenter|Checker)\b")
    for path in (PACKAGE / layer).glob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        tests = [ast.unparse(x.test) for x in nodes if isinstance(x, ast.If | ast.IfExp)]
        assert not [x for x in tests if kinds.search(x) or models.search(x)], path
