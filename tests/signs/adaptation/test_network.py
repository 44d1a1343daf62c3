import csv
import json

import numpy as np
import pytest

import tsr_jax
from tests import samples


def test_it_learns_a_drawing_and_keeps_the_classes_that_nothing_shows(trained, signs, tmp_path):
    """The pool lacks the third class, and only the second and a new one have a drawing."""
    samples.write_classes(tmp_path / "pool", samples.CLASSES[:2], count=20, seed=7)
    samples.write_drawings(tmp_path / "drawings", {"<b>x": "parking", "give_way": "give_way"})
    before = samples.contents(trained)
    settings = {"rounds": 1, "steps": 60, "batch_size": 16, "optimizer": "adamw"}
    adapted = tsr_jax.adapt(
        trained, tmp_path / "pool", tmp_path / "out", drawings=tmp_path / "drawings", **settings
    )
    assert [each.kept for each in adapted.rounds] == [True, True]
    assert adapted.model.classes == (*adapted.start.classes, "give_way")
    new = adapted.last.reference.truth == 3
    assert adapted.last.reference.right[new].mean() > 0.6
    assert tsr_jax.evaluate(tmp_path / "out", signs).accuracy == 1
    assert samples.contents(trained) == before

    with (tmp_path / "out/pool.csv").open(encoding="utf-8") as file:
        taken = [row for row in csv.DictReader(file) if row["fate"] == "taken"]
    assert len(taken) > 20
    assert all(row["proposed"].lstrip("'") in row["path"] for row in taken)
    rounds = [json.loads((tmp_path / f"out/rounds/{n}/model.json").read_bytes()) for n in (0, 1)]
    assert [each["trained_on"]["train_images"] for each in rounds] == [0, len(taken)]
    assert np.isfinite(adapted.model.threshold)


def test_drawings_under_national_codes_are_not_made_rivals_of_the_classes(signs, tmp_path):
    meanings = tsr_jax.load("signs_drawn").classes[::3]
    samples.write_drawings(tmp_path / "coded", {f"X{n}": name for n, name in enumerate(meanings)})
    with pytest.raises(tsr_jax.TsrError, match="run `tsr names"):
        tsr_jax.adapt("signs_drawn", signs, tmp_path / "out", drawings=tmp_path / "coded")
    assert not (tmp_path / "out").exists()
