"""A new kind of model is its own package, `toy`, and one line in the registry."""

import ast
import collections
import dataclasses
import os
import signal
from pathlib import Path

import numpy as np
import pytest

import tsr_jax
from tests.training.toy.kind import Line, LineKind, LineTask
from tests.training.toy.recipe import LineRecipe
from tsr_jax.cli.main import main
from tsr_jax.config import setting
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
    assert main(["train", f"--data={points}", f"--workdir={run}", "--l2=0.34"]) == 0
    model = tsr_jax.load(run)
    assert isinstance(model, Line)
    assert slope(model) == pytest.approx(1.5, abs=0.1)
    capsys.readouterr()
    assert main(["evaluate", f"--model={run}", f"--data={points}", f"--out={run}/report"]) == 0
    expected = (3 - slope(model)) ** 2 * np.mean(np.linspace(-1, 1, 64) ** 2)
    assert capsys.readouterr().out == f"Mean squared error {expected:.2f}.\n"
    assert f"{expected:.2f}" in (run / "report/report.html").read_text()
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
    search = {"space": {"l2": (0, 1)}, "trials": 5, "trial_steps": 30, "sampler": "random"}
    tuned = tsr_jax.tune(tmp_path / "tuned", points, l2=0.9, **search)
    ridge = tuned.chosen.point["l2"]
    assert ridge == min(x.point["l2"] for x in tuned.trials) < 0.9
    assert slope(tsr_jax.load(tmp_path / "tuned")) == pytest.approx(1 / (1 / 3 + ridge), abs=0.2)


def test_it_is_fine_tuned_and_its_code_is_checked(points, tmp_path, monkeypatch):
    parent = tsr_jax.train(tmp_path / "run", points)
    still = tsr_jax.train(tmp_path / "more", points, init=tmp_path / "run", learning_rate=0)
    assert slope(still) == pytest.approx(slope(parent))
    with monkeypatch.context() as patch:
        patch.delattr(LineKind, "inherited_settings")
        with pytest.raises(tsr_jax.TsrError, match="no fine-tuning for a line"):
            tsr_jax.train(tmp_path / "other", points, init=tmp_path / "run")
    monkeypatch.setattr("tests.training.toy.kind.predict", lambda variables, x: x)
    with pytest.raises(tsr_jax.TsrError, match="code has changed"):
        tsr_jax.evaluate(tmp_path / "run", points)


@pytest.mark.parametrize(
    ("job", "settings", "message"),
    [
        (tsr_jax.train, {"drawings": "catalogue"}, "--drawings is for .* leave it out for a line"),
        (tsr_jax.train, {"crop_size": 64}, "no setting crop_size; it is for detector, "),
        (tsr_jax.tune, {}, "no margins to search"),
    ],
)
def test_what_is_for_another_kind_is_refused(points, tmp_path, job, settings, message):
    with pytest.raises(tsr_jax.TsrError, match=message):
        job(tmp_path / "run", points, **settings)
    assert not (tmp_path / "run").exists()


def test_a_flag_keeps_one_type_and_a_recipe_one_owner(points, monkeypatch):
    with pytest.raises(ValueError, match="line"):
        registry.register("tests.training.toy")
    clashing = dataclasses.make_dataclass(
        "Clashing", [("width", int, setting(4, ""))], bases=(LineRecipe,), frozen=True
    )
    monkeypatch.setattr("tests.training.toy.recipe.RECIPES", {"wide": clashing()})
    with pytest.raises(ValueError, match="width"):
        registry.register("tests.training.toy")


def test_every_public_name_loads():
    assert [getattr(tsr_jax, name).__name__ for name in tsr_jax.__all__] == tsr_jax.__all__


def test_no_two_classes_share_a_name():
    trees = (ast.parse(x.read_bytes()) for x in PACKAGE.rglob("*.py"))
    names = (x.name for tree in trees for x in ast.walk(tree) if isinstance(x, ast.ClassDef))
    assert [name for name, count in collections.Counter(names).items() if count > 1] == []
