"""What `survey` takes from the workbench, tells the terminal, and keeps when it is killed."""

import os
import signal
from pathlib import Path

import pytest

import tsr_jax
from tests import roads
from tests.processes import wait_for
from tsr_jax.cli.main import main
from tsr_jax.jobs import loading
from tsr_jax.markings.corrections import model_store
from tsr_jax.markings.segmentation.segmenter import Segmenter


def write_scan(path, rl):
    return roads.write(path, roads.readings([(0, 200)], 200, rl=rl))


def test_a_killed_survey_keeps_its_finished_scans_and_resumes(tmp_path, start_tsr, monkeypatch):
    scans = [write_scan(tmp_path / "a.csv", 80), write_scan(tmp_path / "b.csv", 300)]
    out, mapping = tmp_path / "out", tmp_path / "b.columns.yaml"
    os.mkfifo(mapping)  # The command waits there.
    process = start_tsr("survey", *scans, f"--out={out}")
    wait_for(out, "repaint.csv", process)
    with pytest.raises(tsr_jax.TsrError, match="Another command is writing"):
        tsr_jax.survey(scans[0], out)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert "a.csv" in (out / "repaint.csv").read_text()
    assert (out / "UNFINISHED.txt").exists()
    assert not (out / "report.html").exists()

    mapping.unlink()
    segmented, segment = [], Segmenter.segment
    monkeypatch.setattr(
        Segmenter, "segment", lambda x, y: segmented.append(y.name) or segment(x, y)
    )
    resumed = tsr_jax.survey(scans, out)
    assert segmented == ["b.csv"]
    assert resumed.intervals["result"].to_pylist() == ["fail", "fail", "pass", "pass"]
    assert "b.csv" in (out / "report.html").read_text()
    assert not (out / "UNFINISHED.txt").exists()

    with pytest.raises(tsr_jax.TsrError, match="another --threshold"):
        tsr_jax.survey(scans, out, threshold=50)
    write_scan(scans[0], 300)
    with pytest.raises(tsr_jax.TsrError, match=r"a\.csv, which has changed"):
        tsr_jax.survey(scans, out)


def test_each_scan_gets_the_models_accepted_for_it_unless_others_are_named(tmp_path, monkeypatch):
    scans = [write_scan(tmp_path / name, 300) for name in ("a.csv", "b.csv")]
    shipped = Path(loading.__file__).with_name("shipped") / "markings.safetensors"
    for _ in range(2):
        model_store.add_model(tmp_path / "b.review", model_store.PAINT, shipped)
    used, segment = [], Segmenter.segment
    monkeypatch.setattr(
        Segmenter, "segment", lambda x, y: used.append(x.stored.path.name) or segment(x, y)
    )
    tsr_jax.survey(scans)
    tsr_jax.survey(scans[1], model="markings")
    assert used == ["markings", "paint_2.safetensors", "markings"]


@pytest.mark.parametrize(
    ("flags", "said", "result"),
    [([], "France, and a threshold of 150", "fail"), (["--country=us"], "threshold of 50", "pass")],
)
def test_the_terminal_names_the_country_and_the_threshold(tmp_path, capsys, flags, said, result):
    scan = write_scan(tmp_path / "a.csv", 110)
    assert main(["survey", str(scan), f"--out={tmp_path / 'out'}", *flags]) == 0
    printed = capsys.readouterr().out
    assert said in printed
    assert f"0.20 km {result}" in printed
