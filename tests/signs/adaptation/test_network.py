import contextlib
import csv

import pytest

import tsr_jax
from tests import samples
from tsr_jax.review.model.crop_review import CropReview, crop_table
from tsr_jax.review.model.history import History


def test_it_keeps_a_class_that_neither_the_pool_nor_a_drawing_shows(trained, signs, tmp_path):
    samples.write_classes(tmp_path / "pool", samples.CLASSES[:2], count=20, seed=7)
    before = samples.contents(trained)
    settings = {"rounds": 1, "steps": 40, "batch_size": 16, "optimizer": "adamw"}
    adapted = tsr_jax.adapt(trained, tmp_path / "pool", tmp_path / "out", **settings)
    assert [each.kept for each in adapted.rounds] == [True]
    assert tsr_jax.evaluate(tmp_path / "out", signs).accuracy == 1
    assert adapted.model.stored.gate.digest() == adapted.start.stored.digest()
    assert adapted.model.threshold == adapted.start.threshold
    assert samples.contents(trained) == before

    with (tmp_path / "out/pool.csv").open(encoding="utf-8") as file:
        taken = [row for row in csv.DictReader(file) if row["fate"] == "taken"]
    assert len(taken) > 20
    with contextlib.closing(History(tmp_path / "out")) as history:
        review = CropReview(crop_table(tmp_path / "out"), history)
        review.decide(range(len(review.crops)), "accept", "", by_track=False, seen={})
    assert tsr_jax.evaluate(tmp_path / "out", tmp_path / "out").accuracy > 0.9
    assert all(row["proposed"].lstrip("'") in row["path"] for row in taken)
    assert adapted.model.stored.card.trained_on["train_images"] == len(taken)


def test_drawings_under_national_codes_do_not_duplicate_the_classes(signs, tmp_path):
    meanings = tsr_jax.load("signs_drawn").classes[::3]
    samples.write_drawings(tmp_path / "coded", {f"X{n}": name for n, name in enumerate(meanings)})
    with pytest.raises(tsr_jax.TsrError, match="run `tsr names"):
        tsr_jax.adapt("signs_drawn", signs, tmp_path / "out", drawings=tmp_path / "coded")
    assert not (tmp_path / "out").exists()
