import json

import jax
import numpy as np
import pytest

import tsr_jax
from tests import roads
from tsr_jax.cli.main import main
from tsr_jax.markings.datasets.label_files import splits_in
from tsr_jax.markings.segmentation.segmenter import ScanInference
from tsr_jax.models.layers import Mode
from tsr_jax.models.unet import UNet
from tsr_jax.parallel import devices


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    assert main(["simulate", "--km=2", "--fault_share=0.1", f"--out={folder}"]) == 0
    return folder


@pytest.mark.parametrize(("depth", "published"), [(1, 26_066), (4, 135_407)])
def test_the_u_nets_have_about_the_published_sizes(depth, published):
    shapes = jax.eval_shape(
        lambda: UNet(depth).init(jax.random.key(0), np.ones((1, 32, 32, 2)), Mode())
    )
    assert sum(x.size for x in jax.tree.leaves(shapes["params"])) == pytest.approx(
        published, rel=0.03
    )


def test_pieces_leave_no_seam():
    model, scan = tsr_jax.load("markings"), roads.scan(roads.dashes(1, 40, 3, 1.33), 200, rl=25)
    in_pieces = ScanInference(UNet(4), 288)(devices.replicate(model.stored.variables), scan)
    np.testing.assert_allclose(in_pieces, model.segment(scan), atol=2e-3)


def test_the_shipped_models_are_scored_on_a_labelled_scan(labelled, tmp_path, capsys):
    flags = [f"--data={labelled}", f"--out={tmp_path}", "--json"]
    assert main(["evaluate", *flags]) == 0
    scores = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert scores["pixel_f1"] > 0.95
    assert scores["type_accuracy"] > 0.9
    assert scores["length_error_m"] < 0.15
    assert f"{scores['type_accuracy']:.2%}" in (tmp_path / "report.html").read_text("utf-8")


def test_a_u_net_learns_from_a_user_s_scans(labelled, tmp_path):
    settings = {"depth": 1, "width": 0.5, "steps": 60, "batch_size": 4, "learning_rate": 0.03}
    tsr_jax.train(tmp_path, labelled, simulated_share=0, optimizer="adamw", **settings)
    scores = tsr_jax.evaluate(tmp_path, labelled, checker="rules").to_dict()
    assert scores["seen"] == 1
    assert scores["pixel_f1"] > 0.7
    with pytest.raises(tsr_jax.TsrError, match="U-Net for markings, and this needs a checker"):
        tsr_jax.survey(labelled, checker=tmp_path)


def test_an_lstm_learns_the_faults_of_its_country(labelled, tmp_path):
    tsr_jax.train(tmp_path, recipe="checker_lstm", simulated_km=30, steps=300, batch_size=32)
    assert tsr_jax.evaluate(tmp_path, labelled).to_dict()["consistency_f1"] > 0.6
    with pytest.raises(tsr_jax.TsrError, match="rules of France"):
        tsr_jax.survey(labelled, checker=tmp_path, country="uk")


def test_simulate_overwrites_nothing(labelled):
    with pytest.raises(tsr_jax.TsrError, match="already there"):
        tsr_jax.simulate(labelled)


def test_splits_of_scans_have_the_same_spellings_as_those_of_signs(tmp_path):
    for name in ("Training", "Testing", "dev"):
        (tmp_path / name).mkdir()
    found = {split: folder.name for split, folder in splits_in(tmp_path).items()}
    assert found == {"train": "Training", "test": "Testing", "validation": "dev"}


def test_a_checker_goes_on_serving_a_country_that_gains_lines(tmp_path):
    lines = "lines:\n  a: {dash_m: 3, gap_m: 6}\n  b: {dash_m: 6, gap_m: 3}\n"
    country, rules = tmp_path / "x.yaml", "rules: {next: {a: [b%s]}}"
    country.write_text(lines + rules % "")
    settings = {"recipe": "checker", "country": str(country), "simulated_km": 20, "batch_size": 32}
    first = tsr_jax.train(tmp_path / "run", steps=200, **settings).stored
    country.write_text(lines + "  c: {dash_m: 1.5, gap_m: 1.5}\n" + rules % ", c")

    marks = (
        roads.dashes(2, 10, 3, 6) + roads.dashes(92, 10, 1.5, 1.5) + roads.dashes(125, 20, 1.5, 1.5)
    )
    scan = roads.write(tmp_path / "a.csv", roads.readings(marks, 184))
    found = tsr_jax.survey(scan, country=country, checker=tmp_path / "run")
    assert set(found.segments["type"].to_pylist()) == {"a", "c"}
    assert found.faults["start_m"].to_pylist() == pytest.approx([125], abs=0.2)
    assert tsr_jax.train(tmp_path / "run", steps=200, **settings).stored.digest() == first.digest()
    further = tsr_jax.train(tmp_path / "more", init=tmp_path / "run", steps=2, **settings)
    assert further.stored.card.classes == first.card.classes


def test_a_checker_whose_fingerprint_is_of_tokens_resumes_on_the_same_scans(labelled, tmp_path):
    settings = {"recipe": "checker", "simulated_km": 2, "batch_size": 8, "steps": 2}
    first = tsr_jax.train(tmp_path / "run", labelled, **settings).stored
    card = tmp_path / "run/model.json"
    card.write_text(card.read_text().replace(first.card.data_fingerprint, "0f" * 32))
    assert tsr_jax.train(tmp_path / "run", labelled, **settings).stored.digest() == first.digest()
    tsr_jax.simulate(tmp_path / "other", km=1, seed=5)
    with pytest.raises(tsr_jax.TsrError, match="other data"):
        tsr_jax.train(tmp_path / "run", tmp_path / "other", **settings)
