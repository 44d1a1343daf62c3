import dataclasses
import shutil

import pytest

import tsr_jax
from tests import samples
from tsr_jax.cli.main import main
from tsr_jax.data.media import images
from tsr_jax.jobs.training import plan_training
from tsr_jax.search.study import Study, Trial
from tsr_jax.signs.task import SignTask
from tsr_jax.training.tuning_runner import KindObjective


def test_tune_trains_with_its_choice_and_never_reads_the_test_split(
    signs, tmp_path, capsys, monkeypatch
):
    data, workdir = shutil.copytree(signs, tmp_path / "signs"), tmp_path / "tuned"
    opened, decode = [], images.decode
    monkeypatch.setattr(images, "decode", lambda source: opened.append(source) or decode(source))
    traces, loss = [], SignTask.loss
    monkeypatch.setattr(SignTask, "loss", lambda *given: traces.append(1) or loss(*given))
    flags = [f"--data={data}", f"--workdir={workdir}", *samples.as_flags(samples.TINY)]

    assert main(["tune", *flags, "--trials=9", "--nofinal"]) == 0
    assert len(traces) == 1
    assert not (workdir / "model.safetensors").exists()
    with pytest.raises(tsr_jax.TsrError, match="a report of its own"):
        tsr_jax.evaluate("signs", data, out=workdir)
    earlier = Study.read(workdir / "search.json").trials
    assert main(["tune", *flags, "--trials=10"]) == 0
    assert len(opened) == 2 * 60  # At the network's size, and at that for finding frames.
    assert not any("signs/test" in str(path) for path in opened)

    trials, model = Study.read(workdir / "search.json").trials, tsr_jax.load(workdir)
    assert (trials[:9], len(trials)) == (earlier, 10)
    assert len({trial.loss for trial in trials}) == 10
    margins = model.recipe.objective
    assert f"Chose --m1={margins.m1} --m2={margins.m2}," in capsys.readouterr().out.splitlines()[-4]
    assert {"m1": margins.m1, "m2": margins.m2} in [trial.point for trial in trials]
    assert model.stored.card.recipe["steps"] == samples.TINY["steps"]
    assert tsr_jax.evaluate(workdir, data).accuracy == 1
    assert (workdir / "report.html").read_text(encoding="utf-8").count("<img") == 2

    study, stored = Study.read(workdir / "search.json"), samples.contents(workdir)
    worse = [dataclasses.replace(trial, score=0.5 - trial.number / 1e3) for trial in trials]
    corner = Trial(11, {"m1": 1.55, "m2": 0.59}, 1.0, 0.0, 0.0)
    best = [dataclasses.replace(corner, number=number) for number in (11, 12, 13)]
    dataclasses.replace(study, trials=(*worse, *best)).write(workdir / "search.json")
    assert main(["tune", *flags, "--trials=13", "--nofinal"]) == 0
    assert "earlier choice" in (workdir / "report.html").read_text(encoding="utf-8")
    assert tsr_jax.load(workdir).recipe.objective == margins
    assert main(["tune", *flags, "--trials=13"]) == 0
    assert tsr_jax.load(workdir).recipe.objective.m2 == 0.59
    assert all(path.read_bytes() == stored[path] for path in stored if path.parent != workdir)


def test_another_image_size_is_scored_on_the_same_images(signs):
    kind, plan = plan_training(signs, **samples.TINY)
    objective = KindObjective(kind, plan)
    larger = objective.task(plan.recipe.override({"image_size": 24}))
    assert larger.data.validation.store.shape[1:] == (30, 30, 3)
    assert larger.data.validation.examples == objective.data.validation.examples


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--space=m1=2:1", "reversed"),
        ("--space=", "space is empty"),
        ("--space=learningrate=0.1:1", "did you mean learning_rate"),
        ("--space=m2=0:2", "from 0 to 1"),
        ("--space=network=0:1", "not a number"),
        ("--space=validation_share=0.1:0.2", "cannot be searched"),
        ("--space=batch_size=10:64", "multiples of 8"),
        ("--space=synth_blur=0:1", "needs --drawings"),
        ("--space=width=0.5:1 --shared_warmup=0.5", "needs --shared_warmup=0"),
        ("--head=softmax", "needs --head=angular"),
        ("--workers=64", "need a device each"),
        ("--trials=0", "trials must be"),
        ("--validation_share=0", "no validation images"),
        ("--freeze=nothing", "no layer nothing"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(flags, message, signs, tmp_path, capsys):
    assert main(["tune", f"--data={signs}", f"--workdir={tmp_path}/new", *flags.split()]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_a_training_run_is_not_taken_over(trained, signs):
    before = samples.contents(trained)
    with pytest.raises(tsr_jax.TsrError, match="holds no search"):
        tsr_jax.tune(trained, signs, space={"m2": (0, 0.5)})
    assert samples.contents(trained) == before
