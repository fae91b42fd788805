"""What every kind of beliefs must satisfy, checked against importance sampling from its own prior."""

import json
import pickle
import tomllib

import numpy as np
import pytest
import tomli_w
from scipy import special

from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.joint_priors import Linear, Mixture, MultiNormal

COV = [[1, 0.5, 0.2], [0.5, 1, 0.7], [0.2, 0.7, 1]]
KINDS = {
    "beta": ["beta(6,4)", "beta(0.5,0.5)", "beta(2,3)"],
    "families": ["uniform(0.2,0.9)", "normal(0.5,0.3,noise=2)", "discrete({0.1:0.3,0.6:0.7})"],
    "mixture": Mixture([(0.3, ["beta(8,2)", 0.6, "uniform(0,0.5)"]), (0.7, ["beta(3,7)", "beta(4,6)", 0.4])]),
    "table": Mixture([(0.4, [0.3, 0.8, 0.5]), (0.6, [0.7, 0.2, 0.5])]),
    "gaussian mixture": Mixture([(0.5, ["normal(1,1)", 0.5, 0.2]), (0.5, [-0.2, "normal(0,0.5)", "normal(0,1)"])]),
    "multinormal": MultiNormal([0.5, 0, -0.25], COV, noise=[1, 2, 0.5]),
    "singular": MultiNormal([0.5, 0, 0.2], [[1, -1, 0], [-1, 1, 0], [0, 0, 0]]),
    "linear": Linear([[1, 0], [0.6, 0.8], [-1, 0.5]], [0.3, 0.1], [[1, 0.3], [0.3, 0.5]], noise=1.5),
}
PULLS, TOTALS = np.array([[5, 0, 3]]), np.array([[3.0, 0, 1]])


@pytest.fixture(params=KINDS, scope="module")
def beliefs(request):
    return make_beliefs(KINDS[request.param], 100)


@pytest.fixture(scope="module")
def weighted(beliefs):
    """Draws from the prior, and their likelihoods."""
    means = beliefs.draw(np.random.default_rng(0), 100_000)
    logs = 0
    for mu, noise, pulls, total in zip(means.T, beliefs.noise, PULLS[0], TOTALS[0], strict=True):
        if noise is None:
            logs += special.xlogy(total, mu) + special.xlog1py(pulls - total, -mu)
        elif pulls:
            logs -= pulls * (total / pulls - mu) ** 2 / (2 * noise**2)
    return means, np.exp(logs)


def test_the_prior_is_described_truly(beliefs, weighted):
    assert weighted[0].mean(axis=0) == pytest.approx(beliefs.prior_means, abs=0.015)
    assert weighted[0].std(axis=0) == pytest.approx(beliefs.prior_stds, abs=0.015)
    assert beliefs.mean(0 * PULLS, 0 * TOTALS)[0] == pytest.approx(beliefs.prior_means, abs=1e-12)
    assert beliefs.log_evidence(0 * PULLS, 0 * TOTALS) == pytest.approx(0, abs=1e-12)
    for means, marginal in zip(weighted[0].T, beliefs.marginals, strict=True):
        point = marginal.quantile(0.8)
        assert (means < point).mean() - 0.006 < 0.8 < (means <= point).mean() + 0.006


def test_the_posterior_follows_bayes_rule(beliefs, weighted):
    means, likelihood = weighted
    weights = likelihood / likelihood.sum()
    assert beliefs.log_evidence(PULLS, TOTALS) == pytest.approx(np.log(likelihood.mean()), abs=0.02)
    assert beliefs.mean(PULLS, TOTALS)[0] == pytest.approx(weights @ means, abs=0.02)
    assert beliefs.std(PULLS, TOTALS)[0] == pytest.approx(np.sqrt(weights @ (means - weights @ means) ** 2), abs=0.02)
    for level in (0.1, 0.75):
        point = beliefs.quantile(PULLS, TOTALS, level)
        assert np.all(weights @ (means < point) < level + 0.01)
        assert np.all(weights @ (means <= point) > level - 0.01)


def test_draws_are_joint_and_agree_with_the_best_arm(beliefs, weighted):
    draws = beliefs.sample(PULLS, TOTALS, np.random.default_rng(1), draws=50_000)[:, 0]
    assert np.cov(draws.T) == pytest.approx(np.cov(weighted[0].T, aweights=weighted[1]), abs=0.025)
    chance, best = beliefs.best_arm(PULLS, TOTALS)
    assert chance[0] == pytest.approx(np.bincount(draws.argmax(axis=1), minlength=3) / len(draws), abs=0.012)
    assert best == pytest.approx(draws.max(axis=1).mean(), abs=0.012)


def test_the_posterior_serves_as_a_new_prior(beliefs):
    later = make_beliefs(beliefs.after(PULLS[0], TOTALS[0]), 100)
    more, rewards = np.array([[1, 4, 2]]), np.array([[0.0, 3, 1]])
    for form in (later, make_beliefs(later.to_data(), 100)):
        assert form.mean(more, rewards) == pytest.approx(beliefs.mean(PULLS + more, TOTALS + rewards), abs=1e-9)
        assert form.std(more, rewards) == pytest.approx(beliefs.std(PULLS + more, TOTALS + rewards), abs=1e-7)


def test_every_form_reads_back(beliefs):
    data = beliefs.to_data()
    for form in (json.loads(json.dumps(data)), tomllib.loads(tomli_w.dumps({"arms": data}))["arms"], beliefs.arms):
        assert make_beliefs(form, 7) == beliefs
    assert pickle.loads(pickle.dumps(beliefs)).key == beliefs.key
    if not beliefs.independent:
        assert make_beliefs(beliefs.arms.text, 7) == make_beliefs([beliefs.arms.text], 7) == beliefs


def test_bounds_hold_in_every_history(beliefs):
    rng, limits = np.random.default_rng(2), np.array([4, 0, 2])
    means, pulls = beliefs.draw(rng, 4000), rng.integers(limits + 1, size=(4000, 3))
    totals = np.column_stack(
        [
            rng.binomial(n, mu) if noise is None else rng.normal(n * mu, noise * np.sqrt(n))
            for mu, n, noise in zip(means.T, pulls.T, beliefs.noise, strict=True)
        ]
    ).astype(float)
    found = beliefs.mean(pulls, totals)
    for miss in (0, 1e-6):
        low, high = beliefs.mean_bounds(limits, miss)
        assert np.all((low - 1e-12 <= found) & (found <= high + 1e-12))
    assert np.isfinite([low, high]).all()
    assert beliefs.mean_bounds([[0, 0, 0]]) == pytest.approx(np.tile(beliefs.prior_means, (2, 1, 1)))
