import numpy as np
import pytest

from tsr_jax.models.polynomial import quadratic_terms
from tsr_jax.signs.least_squares import Moments


@pytest.fixture
def terms():
    return np.asarray(quadratic_terms(np.random.default_rng(0).normal(size=(200, 3))))


def test_a_full_quadratic():
    assert quadratic_terms(np.array([[2.0, 3.0]])).tolist() == [[1, 2, 3, 4, 6, 9]]
    assert quadratic_terms(np.zeros((1, 25))).shape == (1, 351)


def test_mixed_moments_give_the_weighted_fit_to_all_samples(terms):
    targets = np.eye(3)[np.concatenate([np.arange(120) % 2, np.arange(80) % 3])]
    old = Moments.of(terms[:120], targets[:120, :2], weights=0.25)
    found = old.mixed(Moments.of(terms[120:], targets[120:])).coefficients(ridge=1e-12)
    root = np.sqrt([0.25] * 120 + [1] * 80)[:, None]
    np.testing.assert_allclose(found, np.linalg.lstsq(root * terms, root * targets)[0], atol=1e-8)


def test_a_band_is_the_root_of_the_leverage_over_its_mean(terms):
    leverage = np.diag(terms @ np.linalg.pinv(terms.astype(float)))
    widths = Moments.of(terms).band_widths(terms, ridge=1e-12)
    np.testing.assert_allclose(widths, np.sqrt(leverage / leverage.mean()), rtol=1e-4)
