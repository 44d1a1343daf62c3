"""The Gaussian process and expected improvement, against plain NumPy."""

import jax
import numpy as np
import pytest
from scipy import integrate, stats

from tsr_jax.search import acquisition, gaussian_process
from tsr_jax.search.posterior import Posterior


def matern(a, b, hyper):
    r = 5**0.5 * np.linalg.norm((a[:, None] - b) / hyper.length_scales, axis=-1)
    return hyper.signal_stddev**2 * (1 + r + r**2 / 3) * np.exp(-r)


def covariance(points, hyper):
    return matern(points, points, hyper) + hyper.noise_stddev**2 * np.eye(len(points))


def plain_posterior(points, values, hyper, at):
    cross = matern(at, points, hyper)
    weights = cross @ np.linalg.inv(covariance(points, hyper))
    variance = hyper.signal_stddev**2 - np.sum(weights * cross, 1)
    return values.mean() + weights @ (values - values.mean()), values.std() * np.sqrt(variance)


def noisy(seed, count, noise):
    rng = np.random.default_rng(seed)
    points = rng.random((count, 2))
    return points, 3 + np.sin(6 * points[:, 0]) + noise * rng.standard_normal(count)


@pytest.mark.parametrize(("seed", "count"), [(0, 3), (1, 20), (2, 64)])
def test_the_posterior_and_expected_improvement_agree_with_numpy(seed, count):
    points, values = noisy(seed, count, noise=0.1)
    posterior, at = Posterior(points, values), np.random.default_rng(9).random((64, 2))
    mean, stddev = plain_posterior(points, values, posterior.hyperparameters, at)
    gap = plain_posterior(points, values, posterior.hyperparameters, points)[0].min() - mean
    expected = gap * stats.norm.cdf(gap / stddev) + stddev * stats.norm.pdf(gap / stddev)
    np.testing.assert_allclose(posterior.predict(at), (mean, stddev), rtol=0, atol=1e-6)
    np.testing.assert_allclose(posterior.expected_improvement(at), expected, rtol=0, atol=1e-6)
    assert expected.max() > 1e-4
    assert not jax.config.jax_enable_x64


def test_padding_does_not_change_the_marginal_likelihood():
    points, values = noisy(0, 7, noise=0.1)
    hyper = gaussian_process.Hyperparameters(np.array([0.3, 30.0]), 1.7, 0.2)
    observations = gaussian_process.Observations.padded(points, values)
    with jax.enable_x64():
        ours = float(jax.jit(gaussian_process.log_marginal_likelihood)(hyper, observations))
    plain = stats.multivariate_normal(cov=covariance(points, hyper)).logpdf(values)
    assert ours == pytest.approx(plain, abs=1e-6)


def test_it_learns_the_noise_and_which_axis_matters():
    posterior = Posterior(*noisy(3, 60, noise=0.2))
    assert posterior.noise == pytest.approx(0.2, rel=0.3)
    along, across = posterior.hyperparameters.length_scales
    assert across > 4 * along


def test_the_incumbent_is_not_the_luckiest_trial():
    points, values = noisy(4, 60, noise=0.3)
    lucky = np.argmin(abs(points[:, 0] - 0.55))
    values[lucky] = values.min() - 0.05
    incumbent = Posterior(points, values).incumbent
    assert incumbent != lucky
    assert points[incumbent, 0] == pytest.approx(np.pi / 4, abs=0.08)


def test_expected_improvement_keeps_its_value_and_its_slope_in_the_tails():
    def by_quadrature(z):
        scale = max(1, -z)
        area = integrate.quad(lambda t: t * np.exp(z * t / scale - (t / scale) ** 2 / 2), 0, 60)[0]
        return stats.norm.logpdf(z) + np.log(area / scale**2)

    zs = np.array([3, 0, -1, -8, -19.9, -20.1, -40, -1e3, -1e6])
    with jax.enable_x64():
        both = jax.vmap(jax.value_and_grad(acquisition.log_expected_improvement), (0, None, None))
        logs, slopes = jax.device_get(jax.jit(both)(-zs, 1.0, 0.0))
    np.testing.assert_allclose(logs, list(map(by_quadrature, zs)), rtol=1e-12, atol=1e-7)
    assert (slopes < 0).all()
    np.testing.assert_allclose(slopes[-2:], zs[-2:], rtol=1e-5)


def test_the_first_candidate_beats_a_fine_grid():
    posterior = Posterior(*noisy(5, 12, noise=0.05))
    candidates = posterior.candidates(np.zeros((0, 2)), np.random.default_rng(0))
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 8 * 12)] * 2), -1).reshape(-1, 64, 2)
    highest = max(posterior.expected_improvement(part).max() for part in grid)
    assert posterior.expected_improvement(candidates[:64])[0] >= highest * (1 - 1e-4)
    assert ((candidates >= 0) & (candidates <= 1)).all()
