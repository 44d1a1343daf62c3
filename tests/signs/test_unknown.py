import numpy as np
import pytest

import tsr_jax
from tsr_jax.data import drawings
from tsr_jax.signs import catalogue, unknown
from tsr_jax.signs.synthesis import backgrounds
from tsr_jax.training.stored import read_model


def test_the_threshold_rejects_about_its_share():
    logits = np.random.default_rng(0).normal(10, 1, (20_000, 1))
    threshold = unknown.threshold_of(unknown.calibrate(logits, 0.02))
    answers = unknown.probabilities(logits, threshold).argmax(-1)
    assert np.mean(answers == 1) == pytest.approx(0.02, abs=0.001)


def test_a_few_validation_images_do_not_make_it_strict():
    rng = np.random.default_rng(0)
    thresholds = [
        unknown.threshold_of(unknown.calibrate(rng.normal(10, 1, (8, 1)), 0.01)) for _ in range(50)
    ]
    assert np.mean(rng.normal(10, 1, (1000, 1)) < thresholds) < 0.02


def test_each_checkpoint_has_its_own_threshold(trained):
    thresholds = {
        unknown.threshold_of(read_model(trained, step).calibration) for step in (40, 50, 60)
    }
    assert len(thresholds) == 3
    assert np.isfinite(list(thresholds)).all()


@pytest.mark.parametrize("name", ["signs", "signs_drawn"])
def test_a_shipped_model_names_a_sign_but_not_a_wall(name):
    model = tsr_jax.load(name)
    sign = drawings.render(dict(catalogue.signs("benelux"))["speed_limit_40"], 64)
    wall = np.random.default_rng(0).normal(150, 6, (50, 50, 3)).astype(np.uint8)
    given = [sign, wall, np.zeros((9, 9), np.uint8), *backgrounds.painted()[:5]]
    assert [result.label for result in model.predict(given)] == ["speed_limit_40"] + ["unknown"] * 7
    assert model.predict(wall, reject=False)[0].label in model.classes
