"""A search on a task that is not a classifier: a line whose fitted slope should be 2."""

import dataclasses
import json
import os
import signal
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tsr_jax import TsrError
from tsr_jax.config import Config, setting
from tsr_jax.data.batches import shuffled_batches
from tsr_jax.parallel import devices
from tsr_jax.search.report import write_report
from tsr_jax.search.space import parse_ranges
from tsr_jax.search.study import Study, Trial
from tsr_jax.training.config import Training
from tsr_jax.training.interruption import StoppedError
from tsr_jax.training.task import Loss, Validation
from tsr_jax.training.tuning import Tuner, space_of
from tsr_jax.training.tuning_config import Tuning
from tsr_jax.training.workdir import Workdir


@dataclasses.dataclass(frozen=True)
class Recipe(Config):
    target: float = setting(1.0, "Past 4 it gives NaN.", run_time=True)
    offset: int = setting(0, "Compiled in.")
    training: Training = Training(
        batch_size=8, optimizer="sgd", learning_rate=0.3, weight_decay=0.0, average_decay=0.0
    )


@dataclasses.dataclass
class Line:
    recipe: Recipe
    on_feed: object

    @property
    def constants(self):
        return np.float32(self.recipe.target if self.recipe.target <= 4 else np.nan)

    def init(self, key):
        return {"params": {"slope": np.float32(0)}}

    def batches(self, spec):
        self.on_feed(spec)
        return shuffled_batches(16, np.linspace(-1, 1, 16, dtype="f").__getitem__, spec)

    def augment(self, key, x, target):
        return x

    def loss(self, variables, x, key, mode, target):
        miss = variables["params"]["slope"] - target - self.recipe.offset
        return Loss(jnp.mean((miss * x) ** 2), {}, {})

    def validate(self, variables):
        return Validation({"fit": 1 / (1 + (float(variables["params"]["slope"]) - 2) ** 2)}, ())


class Lines:
    metric = "fit"

    def __init__(self, on_feed=lambda spec: None, data="a"):
        self.on_feed, self.data = on_feed, data

    def identity(self):
        return {"data": self.data}

    def task(self, recipe):
        return Line(recipe, self.on_feed)


def tune(path, objective=None, space="target=0:5", **settings):
    config = Tuning(trials=9, trial_steps=40, shared_warmup=0.25).override(settings)
    tuner = Tuner(Workdir(path), Recipe(), space_of(Recipe(), parse_ranges(space)), config)
    return tuner.run(objective or Lines()), tuner


def outcomes(path):
    return [(t.number, t.point, t.score) for t in Study.read(path / "search.json").trials]


@pytest.fixture
def traces(monkeypatch):
    """Gains an entry whenever a step is traced."""
    calls, loss = [], Line.loss
    monkeypatch.setattr(Line, "loss", lambda *arguments: calls.append(1) or loss(*arguments))
    return calls


def test_it_compiles_once_shares_a_warm_up_and_outlives_divergence(tmp_path, traces, compilations):
    feeds = []

    def note(spec):
        feeds.append(spec)
        if spec.seed == 1:
            compilations.clear()

    chosen, tuner = tune(tmp_path, Lines(note), trials=14)
    assert not compilations
    assert chosen.point["target"] == pytest.approx(2, abs=0.1)
    assert len(traces) == 1
    assert [(spec.first_step, spec.end_step) for spec in feeds] == [(0, 10)] + 14 * [(10, 40)]
    assert len({spec.seed for spec in feeds}) == 15
    trials = outcomes(tmp_path)
    assert trials[0][1] == {"target": 1.0}
    assert [score is None for _, _, score in trials] == [p["target"] > 4 for _, p, _ in trials]
    text = {"metric": "fit", "data_name": "<b>", "final": None, "outdated": False}
    write_report(tmp_path / "report.html", tuner.study, tuner.search.posterior(), chosen, **text)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<td>failed" in page
    assert "more than twice the uncertainty" in page
    assert "<b>" not in page


def test_a_stopped_search_resumes_without_repeating_and_takes_more_trials(tmp_path):
    def stop_in_the_fourth(spec):
        if spec.seed == 4:
            os.kill(os.getpid(), signal.SIGTERM)
            threading.Event().wait(0.3)

    with pytest.raises(StoppedError, match="after 3 trials"):
        tune(tmp_path / "broken", Lines(stop_in_the_fourth))
    feeds = []
    tune(tmp_path / "broken", Lines(feeds.append), trials=7)
    tune(tmp_path / "broken", Lines(feeds.append))
    tune(tmp_path / "broken", Lines(feeds.append), trials=2)
    assert [spec.seed for spec in feeds if spec.first_step] == [4, 5, 6, 7, 8, 9]
    tune(tmp_path / "whole")
    assert outcomes(tmp_path / "broken") == outcomes(tmp_path / "whole")


def test_workers_run_at_once_on_a_device_each_and_score_as_one_does(tmp_path, traces):
    together, places = threading.Barrier(2, timeout=120), set()

    def meet(spec):
        if spec.seed in (1, 2):
            together.wait()
        places.add(frozenset(devices.replicate(np.float32(0)).devices()))

    tune(tmp_path / "two", Lines(meet), trials=6, workers=2, sampler="random")
    assert places == {frozenset([device]) for device in jax.local_devices()[:2]}
    assert len(traces) == 2
    tune(tmp_path / "one", trials=6, sampler="random")
    for ours, theirs in zip(outcomes(tmp_path / "two"), outcomes(tmp_path / "one"), strict=True):
        assert ours == (*theirs[:2], pytest.approx(theirs[2], abs=1e-5))


def test_any_numeric_setting_can_be_searched(tmp_path, traces):
    space = "learning_rate=0.2:0.5:log,offset=0:2"
    chosen, _ = tune(tmp_path, space=space, trials=5, shared_warmup=0.0, sampler="random")
    offsets = [point["offset"] for _, point, _ in outcomes(tmp_path)]
    assert chosen.point["offset"] == 1
    assert len(traces) == 1 + np.count_nonzero(np.diff(offsets)) < 5


def test_another_search_is_refused_and_the_trials_stay(tmp_path):
    tune(tmp_path, trials=1, sampler="random")
    before = (tmp_path / "search.json").read_bytes()
    for change, message in (
        ({"space": "target=0:6"}, "space=target=0:5, not target=0:6"),
        ({"trial_steps": 41}, "trial_steps=40, not 41"),
        ({"objective": Lines(data="b")}, "data=a, not b"),
    ):
        with pytest.raises(TsrError, match=message):
            tune(tmp_path, sampler="random", **change)
    assert (tmp_path / "search.json").read_bytes() == before
    newer = json.dumps({**json.loads(before), "format_version": 2})
    for content, message in ((newer, "upgrade"), (before[:50].decode(), "damaged")):
        (tmp_path / "search.json").write_text(content)
        with pytest.raises(TsrError, match=message):
            tune(tmp_path, sampler="random")


def test_a_search_in_which_all_diverges_says_so(tmp_path):
    with pytest.raises(TsrError, match="All 2 trials failed"):
        tune(tmp_path, space="target=5:6", trials=2, sampler="random")


def test_a_trial_that_does_not_fit_in_memory_is_recorded_and_the_search_goes_on(tmp_path):
    def ask_for_half_a_petabyte(spec):
        if spec.seed == 2:
            jnp.zeros((2**24, 2**23)).block_until_ready()

    tune(tmp_path, Lines(ask_for_half_a_petabyte), "target=0:4", trials=3, sampler="random")
    assert [score is None for _, _, score in outcomes(tmp_path)] == [False, True, False]


def test_the_loss_only_breaks_ties():
    def cost(score, loss):
        return Trial(1, {}, score, loss, 0).cost

    assert cost(0.99, 0.1) < cost(0.99, 0.2) < cost(0.99, 1e9) < cost(0.98999, 0)
