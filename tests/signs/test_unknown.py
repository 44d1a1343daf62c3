import numpy as np
import pytest
from scipy import stats

import tsr_jax
from tsr_jax.data.media import drawings
from tsr_jax.inference import open_set
from tsr_jax.signs import catalogue
from tsr_jax.signs.synthesis import backgrounds
from tsr_jax.training.restore import read_model


def rejected_shares(tracks, frames):
    """The true share that the threshold rejects, for each of many validation sets."""
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(tracks), frames)
    sets = (
        0.6 * rng.normal(size=tracks)[groups] + 0.8 * rng.normal(size=len(groups))
        for _ in range(60)
    )
    thresholds = [
        open_set.threshold_of(open_set.calibrate(top[:, None], groups, 0.02)) for top in sets
    ]
    return stats.norm.cdf(thresholds)


@pytest.mark.parametrize(("tracks", "frames"), [(8, 1), (130, 30), (4000, 1)])
def test_the_threshold_rarely_rejects_more_than_its_share(tracks, frames):
    shares = rejected_shares(tracks, frames)
    assert np.mean(shares > 0.02) <= 0.1
    assert tracks < 100 or np.median(shares) > 0.008


def test_each_checkpoint_has_its_own_threshold(trained):
    thresholds = {
        open_set.threshold_of(read_model(trained, step).calibration) for step in (40, 50, 60)
    }
    assert len(thresholds) == 3
    assert np.isfinite(list(thresholds)).all()


@pytest.mark.parametrize("name", ["signs", "signs_drawn"])
def test_a_shipped_model_names_a_sign_but_not_a_wall(name):
    model = tsr_jax.load(name)
    sign = drawings.render(dict(catalogue.signs("benelux"))["speed_limit_40"], 64)
    wall = np.random.default_rng(0).normal(150, 6, (50, 50, 3)).astype(np.uint8)
    given = [sign, wall, np.zeros((9, 9), np.uint8), *backgrounds.procedural()[:5]]
    assert [result.label for result in model.predict(given)] == ["speed_limit_40"] + ["unknown"] * 7
    assert model.predict(wall, reject=False)[0].label in model.classes
