"""The quick numerical methods against slow, independent ones."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from incentive_env.beliefs.beta_quantiles import beta_quantiles
from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.joint_priors import Mixture


@pytest.mark.parametrize(("q", "error"), [(1e-4, 1e-7), (0.3, 1e-9), (0.5, 1e-9), (0.999, 1e-8), (1 - 2e-9, 2e-6)])
def test_beta_quantiles_match_scipy(q, error):
    alpha, beta = np.exp(np.random.default_rng(0).uniform(-1, [[6], [12]], (2, 1500)))
    for a, b in ((alpha, beta), (beta, alpha)):
        expected = special.betaincinv(a, b, q)
        assert np.all(abs(beta_quantiles(a, b, q) - expected) <= error * expected * (1 - expected) + 1e-15)


@pytest.mark.parametrize("most", [100, 10**4, 10**9])
@pytest.mark.parametrize(("alpha", "beta", "rate"), [(1, 1, 0.4), (0.5, 0.5, 1e-4), (40, 2, 0.97)])
def test_the_best_of_two_beta_arms_after_any_number_of_pulls(most, alpha, beta, rate):
    rng = np.random.default_rng(0)
    pulls = np.array([[most, most], [most, 7], [most // 30, most]])
    totals = rng.binomial(pulls, rate).astype(float)
    chance, _ = make_beliefs([f"beta({alpha},{beta})"] * 2, most).best_arm(pulls, totals)
    for found, a, b in zip(chance, alpha + totals, beta + pulls - totals, strict=True):
        narrow = np.argmax(a + b)
        expected, _ = integrate.quad(
            lambda u, a=a, b=b, i=narrow: special.betainc(a[1 - i], b[1 - i], special.betaincinv(a[i], b[i], u)), 0, 1
        )
        assert found[narrow] == pytest.approx(expected, abs=2e-7)


def test_the_best_of_two_beta_arms_after_the_most_pulls_allowed():
    pulls, totals = np.full((1, 2), 10**14), np.array([[3e13, 3e13 + 5e6]])
    chance, _ = make_beliefs(["beta(1,1)"] * 2, 10**14).best_arm(pulls, totals)
    assert chance[0, 1] == pytest.approx(special.ndtr(5e6 / np.sqrt(2e14 * 0.3 * 0.7)), abs=1e-6)


def test_the_best_arm_by_quadrature_after_many_pulls():
    pulls, totals = np.array([[10**7, 10**5, 50]]), np.array([[4e6, 40_100, 17]])
    found, expected = (
        make_beliefs([flat] * 3, 10**7).best_arm(pulls, totals) for flat in ("uniform(0,1)", "beta(1,1)")
    )
    assert np.append(*found) == pytest.approx(np.append(*expected), abs=1e-3)


def test_draws_and_quantiles_avoid_a_gap_in_the_prior():
    histogram = stats.rv_histogram(([1, 0, 3], [0.1, 0.3, 0.5, 0.7]), density=False)
    beliefs, nothing, levels = make_beliefs([histogram()], 9), np.zeros((4, 1), int), [[0], [0.24], [0.26], [1]]
    assert beliefs.quantile(nothing, 1.0 * nothing, levels) == pytest.approx(histogram.ppf(levels), abs=1e-3)
    draws = beliefs.sample(nothing, 1.0 * nothing, np.random.default_rng(0), 5000)
    assert not ((draws > 0.3001) & (draws < 0.4999)).any()
    assert stats.kstest(draws.ravel(), histogram.cdf).pvalue > 1e-4


@pytest.mark.parametrize("q", [1e-6, 0.2, 0.5, 0.999])
def test_a_mixtures_quantiles_invert_its_cdf(q):
    shapes = np.array([[[0.3, 5], [900, 100]], [[40, 2], [100, 900]]])
    lists = [[f"beta({a},{b})" for a, b in priors] for priors in shapes]
    beliefs, rng = make_beliefs(Mixture(zip((0.3, 0.7), lists, strict=True)), 50), np.random.default_rng(0)
    pulls = rng.integers([5, 2], size=(300, 2))
    totals = rng.binomial(pulls, 0.6).astype(float)
    x = beliefs.quantile(pulls, totals, q)
    for side in (-1, 1):
        near = np.clip(x + side * 1e-7, 0, 1)
        below = special.betainc(shapes[:, None, :, 0] + totals, shapes[:, None, :, 1] + pulls - totals, near)
        assert np.all(
            side * ((beliefs.posterior_weights(pulls, totals)[:, :, None] * below).sum(axis=0) - q) > -1e-6 * q
        )


@pytest.mark.parametrize(
    ("arms", "pulls", "chance"),
    [
        (["normal(0.5,1e-12)", "beta(2,1)"], [0, 0], 0.25),
        (["normal(1,1e6)", "beta(1e12,1e-6)"], [0, 0], 0.5),
        (["discrete({0:1})", "discrete({0:0.5,1:0.5},noise=0)"], [0, 3], 0.5),
        (["discrete({1:1})", "beta(1,1e-6)", "normal(-9,1)"], [0, 0, 0], 1),
    ],
)
def test_the_best_arm_among_extreme_priors(arms, pulls, chance):
    found, _ = make_beliefs(arms, 9).best_arm(np.array([pulls]), np.zeros((1, len(arms))))
    assert found[0, 0] == pytest.approx(chance, abs=1e-3)
