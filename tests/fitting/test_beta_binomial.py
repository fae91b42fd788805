import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

import incentive_env as ie
from incentive_env.fitting.beta_binomial import fit_beta
from incentive_env.fitting.evidence import CannotFit


def draw(alpha, beta, items, most_trials, seed=0):
    rng = np.random.default_rng(seed)
    trials = rng.integers(1, most_trials + 1, items)
    return rng.binomial(trials, rng.beta(alpha, beta, items)).astype(float), trials.astype(float)


def test_equally_common_counts_mean_a_uniform_prior():
    assert fit_beta(np.arange(11.0).repeat(3), np.full(33, 10.0)).text == "beta(1,1)"


@pytest.mark.parametrize(
    ("alpha", "beta", "most_trials"), [(6, 4, 50), (0.2, 0.3, 8), (2, 2000, 10**5), (3000, 5000, 10**5), (5, 5, 10**8)]
)
def test_it_finds_the_maximum_of_scipys_likelihood(alpha, beta, most_trials):
    successes, trials = draw(alpha, beta, 200, most_trials)
    best = optimize.minimize(
        lambda x: -stats.betabinom.logpmf(successes, trials, *np.exp(x)).sum(),
        np.log([alpha, beta]),
        method="Nelder-Mead",
    )
    prior = fit_beta(successes, trials)
    assert [prior.alpha, prior.beta] == pytest.approx(np.exp(best.x), rel=2e-3)


def test_it_recovers_the_prior_from_two_trials_an_item():
    prior = fit_beta(*draw(2, 3, 400_000, 2))
    assert [prior.alpha, prior.beta] == pytest.approx([2, 3], rel=0.05)


def test_chance_seldom_passes_for_spread():
    refused = 0
    for seed in range(100):
        try:
            fit_beta(*draw(3e11, 7e11, 40, 10 ** (1 + seed % 8), seed))
        except CannotFit as reason:
            refused += "no spread" in str(reason)
    assert refused >= 95


@pytest.mark.parametrize(
    ("successes", "trials", "message"),
    [
        ([1, 9], [10, 10], "2 items, and a fit needs at least 5"),
        ([0] * 9, [10] * 9, "every trial is a failure"),
        ([10] * 9, [10] * 9, "every trial is a success"),
        ([5] * 9, [10] * 9, "could all have a success rate of 0.5"),
        ([0, 1] * 9, [1] * 18, "single trial"),
        ([0, 10] * 9, [10] * 18, "both a success and a failure"),
    ],
)
def test_weak_data_gets_a_reason_and_no_prior(successes, trials, message):
    with pytest.raises(CannotFit, match=message):
        fit_beta(np.array(successes, float), np.array(trials, float))


def test_courses_is_what_its_example_refits():
    fitted = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "refit_courses.py"))["fitted"]
    courses = ie.load_scenario("courses")
    assert tuple(fitted.priors) == courses.names
    assert sum(size.trials for size in fitted.sizes.values()) == 73_421
    for refitted, shipped in zip(fitted.priors.values(), courses.arms, strict=True):
        assert [refitted.alpha, refitted.beta] == pytest.approx([shipped.alpha, shipped.beta], rel=1e-4)
