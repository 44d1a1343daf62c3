import numpy as np
import pytest

from tsr_jax.geo import tracks
from tsr_jax.geo.geodesy import geodesic_m, to_local_km

# A degree of the equator, from the semi-major axis of WGS 84.
DEGREE_M = 6_378_137 * np.pi / 180


def test_a_degree_of_the_equator_has_its_length():
    assert geodesic_m(np.array([0.0, 10]), np.array([0.0, 11])) == pytest.approx(DEGREE_M)


def test_the_local_projection_gives_east_and_then_north():
    km = to_local_km(np.array([10.0, 0]), np.array([[11.0, 0], [10, -1]]))
    np.testing.assert_allclose(km, [[DEGREE_M / 1000, 0], [0, -110.574]], atol=1e-3)


def test_a_track_is_interpolated_across_the_antimeridian_and_not_beyond_its_ends():
    track = np.array([[10.0, 179], [14, -177]])
    found = tracks.interpolate(np.array([-1, 0.5, 2]), np.array([0, 4]), track)
    np.testing.assert_allclose(found, [[np.nan, np.nan], [10.5, 179.5], [12, -179]])


def test_only_the_spike_in_a_track_is_unsteady():
    track = np.stack([np.full(9, 1e-6), 10 + 20 * np.arange(9) / DEGREE_M], -1)
    track[4, 0] += 0.01
    assert np.flatnonzero(~tracks.is_steady(track, np.ones(8), 0)).tolist() == [4]
