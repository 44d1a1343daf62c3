import numpy as np
import pytest

from experiments.margins import geometry


def test_angles_are_those_of_a_known_layout_at_any_scale_and_offset():
    degrees = np.radians([-10, 10, 50, 70, 170, 190])
    plane = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])
    logits = 7 * np.stack([np.cos(degrees), np.sin(degrees)], 1) @ plane + 3
    measured = geometry.angles(logits, np.array([0, 0, 2, 2, 5, 5]))
    assert measured == pytest.approx({"within_deg": 10, "between_deg": (60 + 60 + 120) / 3})
