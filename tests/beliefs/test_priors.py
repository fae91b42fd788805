import math
import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import incentive_env as ie
from incentive_env.beliefs.prior_forms import as_prior

FAMILIES = [
    "beta(6,4)",
    "beta(0.5,0.5)",
    "normal(0.5,1,noise=2)",
    "discrete({0.1:0.3,0.9:0.7})",
    "uniform(0.2,0.6)",
    "truncnorm(0.6,0.1)",
    "scipy.triang(0.3)",
]


def history(arms, pulls, totals, worlds=1, horizon=1000):
    rows = np.ones((worlds, 1), int)
    instance = ie.Instance(arms, horizon)
    return ie.History.from_counts(instance, 1, rows * pulls, rows * totals, rng=np.random.default_rng(0))


@pytest.mark.parametrize(
    ("text", "mean", "std"),
    [
        ("beta(6,4)", 0.6, math.sqrt(0.24 / 11)),
        ("normal(0.5,2)", 0.5, 2),
        ("discrete({0.1:0.3,0.9:0.7})", 0.66, 0.8 * math.sqrt(0.21)),
        ("uniform(0.2,0.6)", 0.4, 0.4 / math.sqrt(12)),
        ("truncnorm(0.6,0.1)", stats.truncnorm(-6, 4, 0.6, 0.1).mean(), stats.truncnorm(-6, 4, 0.6, 0.1).std()),
        ("truncnorm(0.6,0.0001)", 0.6, 0.0001),
    ],
)
def test_prior_moments(text, mean, std, posterior_moments):
    prior = as_prior(text)
    assert (prior.mean, prior.std) == pytest.approx((mean, std), rel=1e-9)
    assert posterior_moments(prior, 0, 0) == pytest.approx((mean, std), rel=1e-7)


@pytest.mark.parametrize("text", FAMILIES)
def test_text_form_reads_back(text):
    prior = as_prior(text)
    assert prior.text == text
    assert pickle.loads(pickle.dumps(prior)) == prior


def test_conjugate_and_discrete_posteriors(posterior_moments):
    assert posterior_moments(as_prior("beta(6,4)"), 5, 1)[0] == pytest.approx(7 / 15)
    assert posterior_moments(as_prior("normal(0.5,1,noise=2)"), 4, 6) == pytest.approx((1, math.sqrt(0.5)))
    assert posterior_moments(as_prior("discrete({0.1:0.3,0.9:0.7})"), 1, 0)[0] == pytest.approx(0.09 / 0.34)
    assert posterior_moments(as_prior("discrete({0.1:0.3,0.9:0.7})"), 100_000, 50_000)[0] == pytest.approx(0.66)
    assert posterior_moments(as_prior("discrete({0:0.5,1:0.5})"), 3, 3) == (1, 0)


@pytest.mark.parametrize(
    ("pulls", "successes"), [(7, 3), (900, 500), (100_000, 40_000), (100_000, 60_000), (100_000, 90_000)]
)
def test_quadrature_stays_right_after_many_pulls(pulls, successes, posterior_moments):
    x = np.linspace(0.2, 0.6, 2_000_001)
    log = successes * np.log(x) + (pulls - successes) * np.log1p(-x)
    density = np.exp(log - log.max())
    mass = integrate.simpson(density)
    mean = integrate.simpson(density * x) / mass
    std = math.sqrt(integrate.simpson(density * (x - mean) ** 2) / mass)
    found = posterior_moments(as_prior("uniform(0.2,0.6)"), pulls, successes)
    assert found[0] == pytest.approx(mean, abs=1e-9)
    assert found[1] == pytest.approx(std, rel=1e-5)


def test_frozen_scipy_distributions(posterior_moments):
    assert as_prior(stats.beta(2, 3)) == as_prior("beta(2,3)")
    assert as_prior(stats.bernoulli(0.25)) == as_prior("discrete({0:0.75,1:0.25})")
    assert as_prior(stats.triang(0.3)).mean == pytest.approx(1.3 / 3, abs=1e-7)
    assert as_prior(stats.arcsine(loc=0.2, scale=0.4)).mean == pytest.approx(0.4, abs=1e-6)
    assert posterior_moments(as_prior(stats.arcsine()), 10, 0)[0] == pytest.approx(0.5 / 11, abs=1e-7)
    assert as_prior(stats.norm(0.5, scale=2)) == as_prior("normal(0.5,2)")
    histogram = stats.rv_histogram(([1, 0, 3], [0.1, 0.3, 0.5, 0.7]), density=False)
    assert as_prior(histogram()).mean == pytest.approx(0.5, abs=1e-6)
    with pytest.raises(ie.InputError, match=r"\[0, 1\]"):
        as_prior(stats.expon())


@pytest.mark.parametrize("text", FAMILIES)
@pytest.mark.parametrize(("pulls", "total"), [(0, 0), (9, 4), (800, 440)])
def test_samples_follow_the_quantiles_and_the_moments(text, pulls, total):
    seen = history([text, "beta(1,1)"], [pulls, 0], [total, 0], worlds=20_000)
    draws = seen.sample()[:, 0]
    assert draws.mean() == pytest.approx(seen.mean[0, 0], abs=4 * seen.std[0, 0] / math.sqrt(draws.size) + 1e-12)
    assert draws.std() == pytest.approx(seen.std[0, 0], rel=0.04, abs=1e-12)
    for level in (0.05, 0.5, 0.9):
        quantile = seen.quantile(level)[0, 0]
        assert (draws < quantile).mean() - 0.015 < level < (draws <= quantile).mean() + 0.015


def test_best_arm_known_answers():
    assert history(["beta(2,1)", "beta(1,1)"], [0, 0], [0, 0]).prob_best()[0] == pytest.approx(
        [2 / 3, 1 / 3], abs=1e-11
    )
    gaussian = history(["normal(1,1)", "normal(0,0.01)"], [0, 0], [0, 0])
    assert gaussian.prob_best()[0, 0] == pytest.approx(stats.norm.cdf(1 / math.hypot(1, 0.01)), abs=1e-7)
    coins = history(["discrete({0.5:1})", "discrete({0.5:0.5,0.2:0.5})", "discrete({0.5:1})"], [0] * 3, [0] * 3)
    assert coins.prob_best()[0] == pytest.approx([5 / 12, 1 / 6, 5 / 12], abs=1e-12)
    ten = history(["beta(1,1)"] * 10, [0] * 10, [0] * 10)
    assert ten.instance.beliefs.best_arm(ten.pulls, ten.totals)[1] == pytest.approx(10 / 11, abs=1e-11)
    narrow = history(["beta(1e6,1e6)", "beta(0.01,0.02)"], [0, 0], [0, 0])
    assert narrow.prob_best()[0, 1] == pytest.approx(stats.beta(0.01, 0.02).sf(0.5), abs=1e-8)


@pytest.mark.parametrize(
    "arms", [FAMILIES, ["beta(2,200)", "beta(1,150)"], ["normal(0,1)", "normal(0.3,0.1)", "normal(-1,3)"]]
)
def test_best_arm_agrees_with_sampling(arms):
    pulls, totals = np.arange(len(arms)) * 3, np.arange(len(arms))
    one, draws = history(arms, pulls, totals), history(arms, pulls, totals, worlds=100_000).sample()
    chance, best = one.instance.beliefs.best_arm(one.pulls, one.totals)
    assert chance[0] == pytest.approx(np.bincount(draws.argmax(axis=1), minlength=len(arms)) / len(draws), abs=0.006)
    assert best[0] == pytest.approx(draws.max(axis=1).mean(), abs=4 * draws.max(axis=1).std() / math.sqrt(len(draws)))


@pytest.mark.parametrize(
    ("arms", "horizon", "cause"),
    [
        (["beta(-1,1)", "beta(1,1)"], 5, "alpha must be positive"),
        (["beta(nan,1)", "beta(1,1)"], 5, "finite"),
        (["normal(0,0)", "beta(1,1)"], 5, "standard deviation must be positive"),
        (["beta(1)", "beta(1,1)"], 5, "takes alpha, beta"),
        (["bta(1,1)", "beta(1,1)"], 5, "did you mean 'beta'"),
        (["discrete({0.1:0.3})", "beta(1,1)"], 5, "add up to 1"),
        (["discrete({0.1:0.5,0.1:0.5})", "beta(1,1)"], 5, "twice"),
        (["uniform(0.6,0.2)", "beta(1,1)"], 5, "lower end"),
        (["beta(len('ab'),1)", "beta(1,1)"], 5, "must be a finite number"),
        (["beta(1+1,1)", "beta(1,1)"], 5, "cannot read"),
        ([0.5, 0.4], 5, "a prior is text"),
        (["beta(1,1)"], 5, "at least two arms"),
        ("beta(1,1)", 5, "list of priors"),
        (["beta(1,1)"] * 2, 0, "horizon"),
        (["beta(1,1)"] * 2, 2.5, "horizon"),
    ],
)
def test_bad_instances_name_the_cause(arms, horizon, cause):
    with pytest.raises(ie.InputError, match=cause):
        ie.Instance(arms, horizon)
