import numpy as np
import pytest

import incentive_env as ie

EQUAL = ie.Instance(["beta(1,1)"] * 2, 12)


@pytest.fixture
def sampled(plain):
    def reports(policy, instance, seeds, worlds):
        function = plain(policy)
        return [ie.evaluate(function, instance, worlds=worlds, seed=seed, workers=1) for seed in range(seeds)]

    return reports


@pytest.mark.parametrize(("policy", "arms"), [("thompson", ["beta(1,1)"] * 2), ("uniform", ["beta(6,4)", "beta(1,1)"])])
def test_intervals_cover_at_their_nominal_rate(policy, arms, sampled):
    instance = ie.Instance(arms, 12)
    truth = ie.evaluate(policy, instance, method="exact")
    reports = sampled(policy, instance, 400, 1000)
    for name in ("regret", "regret_if_obeyed"):
        covered = [getattr(one, name).low <= getattr(truth, name).mean <= getattr(one, name).high for one in reports]
        assert 0.92 <= np.mean(covered) <= 0.98


def test_paired_intervals_cover_and_are_narrower(sampled):
    truth = ie.evaluate("thompson", EQUAL).regret.mean - ie.evaluate("epsilon-greedy", EQUAL).regret.mean
    pairs = list(zip(sampled("thompson", EQUAL, 300, 1000), sampled("epsilon-greedy", EQUAL, 300, 1000), strict=True))
    differences = [first.minus(second) for first, second in pairs]
    assert 0.91 <= np.mean([one.low <= truth <= one.high for one in differences]) <= 0.985
    unpaired = pairs[0][0].minus(pairs[1][1])
    assert differences[0].high - differences[0].low < unpaired.high - unpaired.low


@pytest.mark.parametrize(
    ("policy", "arms", "horizon", "worlds"),
    [
        # Every margin is exactly zero.
        ("uniform", ["beta(1,1)"] * 3, 12, 1000),
        ("uniform", ["normal(0,1)"] * 2, 12, 30),
        # Most samples miss the rare arm that pays for all the small losses, which fools a z-test.
        ("uniform", ["discrete({0:0.998,1:0.002})", "discrete({0.002:1})"], 12, 200),
        ("bic-thompson(slack=0)", ["beta(2,1)", "beta(1,1)"], 18, 500),
    ],
)
def test_bic_policies_are_rarely_accused(policy, arms, horizon, worlds, sampled):
    reports = sampled(policy, ie.Instance(arms, horizon), 300, worlds)
    assert sum(report.verdict == "not-bic" for report in reports) <= 3


def test_agents_with_their_own_beliefs_rarely_accuse(sampled):
    """The arms are alike to these agents, so every margin is zero. The instance's priors are far from theirs."""
    population = [ie.Bayesian(0.5, beliefs=["beta(1,3)"] * 2), ie.Bayesian(0.5, beliefs=["beta(0.2,0.2)"] * 2)]
    reports = sampled("uniform", ie.Instance(["beta(30,10)", "beta(5,5)"], 8, population=population), 300, 200)
    assert sum(report.verdict == "not-bic" for report in reports) <= 3


def test_resolution_shrinks_with_the_worlds():
    coarse, fine = (ie.evaluate("thompson", EQUAL, method="sampled", worlds=n).resolution for n in (1000, 100_000))
    assert 0 < 8 * fine < coarse
