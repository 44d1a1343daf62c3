import shutil

import numpy as np
import pytest

import tsr_jax
from tests import samples
from tsr_jax.data import class_names
from tsr_jax.signs import catalogue, naming
from tsr_jax.signs.drawings import load_drawings


def test_the_catalogue_has_its_classes_and_no_two_look_the_same():
    drawn = load_drawings("catalogue:china", 32)
    limits = {f"speed_limit_{limit}" for limit in range(5, 135, 5)}
    assert {*class_names.GTSRB, *limits, "no_parking", "one_way", "parking"} <= set(drawn.labels)
    count = len(set(drawn.labels))
    assert count >= 70
    assert len(np.unique(drawn.images[:count], axis=0)) == count
    red, green, blue, _ = drawn.images[drawn.labels.index("danger"), 24, 10]
    assert min(red, green) > 150 > 50 > blue


def test_an_unknown_style_lists_the_styles():
    with pytest.raises(tsr_jax.TsrError, match="germany"):
        load_drawings("catalogue:mars", 32)


def test_variants_codes_and_bad_drawings(tmp_path, log):
    samples.write_drawings(
        tmp_path, {"A1": "stop", "B/x": "danger", "B/y": "give_way", "C": "parking"}
    )
    shutil.copy(tmp_path / "A1.svg", tmp_path / "A0.svg")
    (tmp_path / "broken.svg").write_text("<svg")
    (tmp_path / "names.csv").write_text("Code;Name\na1.svg;stop\nC;\nZ9;gone")
    assert load_drawings(str(tmp_path), 16, str(tmp_path / "names.csv")).labels == (
        "stop",
        "B",
        "B",
        "C",
    )
    assert all(
        text in log.text for text in ("broken.svg", "A0.svg is left out", "no drawing for 1")
    )


def test_meanings_are_proposed_for_codes_and_not_for_strangers(tmp_path):
    samples.write_drawings(tmp_path, {"X1": "stop", "X2": "speed_limit_40", "X3": "keep_left"})
    (tmp_path / "X4.svg").write_text(next(catalogue.invented_signs(1, seed=12345)))
    proposals = naming.propose_names(tsr_jax.load("signs_drawn"), str(tmp_path))
    assert [proposal.name for proposal in proposals] == ["stop", "speed_limit_40", "keep_left", ""]
