import dataclasses
import shutil

import jax
import numpy as np
import pytest
from PIL import Image, ImageFilter

import tsr_jax
from tests import samples
from tsr_jax.cli.main import main
from tsr_jax.data.listing import Example
from tsr_jax.data.media.image_cache import in_memory
from tsr_jax.signs import diagnosis, refine
from tsr_jax.signs.naming import propose_names
from tsr_jax.signs.synthesis.config import Processes

SETTINGS = {"steps": 60, "batch_size": 16, "image_size": 16, "width": 0.5, "validations": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model of three drawings, and photos of which one is labelled wrongly."""
    folder = tmp_path_factory.mktemp("refine")
    meanings = {"red": "no_entry", "blue": "parking", "yellow": "priority_road"}
    samples.write_drawings(folder / "drawings", meanings)
    samples.write_classes(folder / "photos", meanings, count=4, seed=0)
    (folder / "photos/blue/0.png").replace(folder / "photos/red/odd.png")
    flags = [
        f"--drawings={folder}/drawings",
        f"--workdir={folder}/run",
        *samples.as_flags(SETTINGS),
    ]
    assert main(["train", *flags]) == 0
    return folder


def test_drawings_alone_teach_the_classes_and_end_with_a_report(folder):
    proposals = propose_names(tsr_jax.load(folder / "run"), str(folder / "drawings"))
    assert [proposal.guess for proposal in proposals] == ["blue", "red", "yellow"]
    assert "These images are synthetic" in (folder / "run/report.html").read_text(encoding="utf-8")


def test_a_round_is_kept_only_if_it_helps_and_frozen_layers_stay(folder, monkeypatch):
    before = samples.contents(folder / "run")
    start = tsr_jax.load(folder / "run").stored

    def run_round():
        (done,) = tsr_jax.refine(
            folder / "run", folder / "photos", folder / "out", steps=4, freeze="network"
        )
        return done, tsr_jax.load(folder / "out").stored

    done, _ = run_round()
    assert done.kept == (done.after.accuracy > done.before.accuracy)
    assert done.diagnosis.class_weights["red"] > 1
    tried = done.after.model
    old, new = start.variables["params"], tried.variables["params"]
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-6), old["network"], new["network"]
    )
    assert not np.allclose(old["head"]["classes"]["kernel"], new["head"]["classes"]["kernel"])
    assert tried.calibration != start.calibration

    for kept, expected in ((True, tried), (False, start)):
        monkeypatch.setattr(refine.RefinementRound, "kept", kept)
        assert run_round()[1].card == expected.card
    assert "Failing classes" in (folder / "out/report.html").read_text(encoding="utf-8")
    assert samples.contents(folder / "run") == before


def test_refining_refuses_as_many_images_of_other_classes_as_before(folder, tmp_path, monkeypatch):
    photos = shutil.copytree(folder / "photos", tmp_path / "photos")
    samples.write_classes(photos, ["other"], count=40, seed=1, kinds=[3])
    stored, start = tsr_jax.load(folder / "run").stored, tmp_path / "strict.safetensors"
    dataclasses.replace(stored, calibration={"unknown_logit": 16.0}).export(start)
    monkeypatch.setattr(refine.RefinementRound, "kept", True)
    tsr_jax.refine(start, photos, tmp_path / "out", steps=4, freeze="network")
    before, tried, after = (
        tsr_jax.evaluate(x, photos).skipped_rejected
        for x in (start, tmp_path / "out/round_1", tmp_path / "out")
    )
    assert (before, after) == (1, 38 / 40)
    assert tried < 0.5


def test_what_would_lose_work_is_refused(folder, trained, signs, tmp_path):
    for model, data, workdir, options, message in [
        (folder / "run", folder / "photos", folder / "run", {}, "holds no rounds"),
        (folder / "run", folder / "photos", tmp_path / "a", {"freeze": "nose"}, "no layer nose"),
        (trained, signs, tmp_path / "a", {"drawings": folder / "drawings"}, "would forget them"),
    ]:
        with pytest.raises(tsr_jax.TsrError, match=message):
            tsr_jax.refine(model, data, workdir, **options)
    assert not list(tmp_path.iterdir())


def test_the_condition_that_fails_is_found_and_its_processes_raised(trained, signs):
    sharp = Image.fromarray(np.uint8((np.indices((40, 40)) // 10).sum(0) % 2 * 200)).convert("RGB")
    kinds = [sharp, sharp.point(lambda x: x // 5), sharp.filter(ImageFilter.GaussianBlur(3))]
    data = in_memory([Example("", "")] * 12, np.repeat(np.stack(kinds), 4, axis=0))
    scores = dataclasses.replace(
        tsr_jax.evaluate(trained, signs),
        data=data,
        truth=np.zeros(12, int),
        logits=np.eye(3)[[0] * 4 + [1] * 4 + [0] * 4],
    )
    found = diagnosis.diagnose(scores, Processes())
    counts = {condition.name: condition.images for condition in found.conditions}
    assert counts == {"dark": 4, "burnt out": 0, "faded": 0, "blurred": 4, "small": 0}
    assert list(found.settings) == ["synth_darkness"]
    assert found.settings["synth_darkness"] > Processes().synth_darkness
