import numpy as np
import pytest

from experiments.domains import weather


@pytest.mark.parametrize("kind", weather.KINDS)
def test_each_grade_of_weather_is_worse(kind):
    pixels = np.random.default_rng(0).integers(0, 200, (8, 40, 40, 3), np.uint8)
    changes = [abs(weather.apply(kind, x, pixels) - 1.0 * pixels).mean() for x in weather.GRADES]
    assert np.diff(changes, prepend=0).min() > 0
