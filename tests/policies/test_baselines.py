"""The basic policies on correlated arms, noiseless arms and batches."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

import incentive_env as ie
from incentive_agents import Index
from incentive_env.policy.interface import prepared

BASIC = ["greedy", "epsilon-greedy", "ucb", "bayes-ucb", "thompson", "index"]


def scores(policy, instance, round, pulls, totals):
    return prepared(policy, instance).scores(ie.History.from_counts(instance, round, pulls, totals))[0]


@pytest.mark.parametrize("scenario", ["regimes", "linear", "kremer", "platform"])
@pytest.mark.parametrize("policy", BASIC)
def test_every_policy_learns_in_every_model(policy, scenario):
    instance, truth = ie.load_scenario(scenario, horizon=20), np.random.default_rng(0)
    if policy == "ucb" and scenario == "linear":
        instance = instance.replace(batch=50)
    means = instance.beliefs.draw(truth, 20_000)
    at_random = 20 * instance.batch * (means.max(axis=1) - means.mean(axis=1)).mean()
    report = ie.evaluate(policy, instance.replace(population="trusting"), worlds=300, method="sampled", workers=1)
    assert 0 < report.regret.high < 0.95 * at_random


def test_mixtures_match_the_reference(reference):
    for case in reference["mixtures"]:
        for policy in ("greedy", "thompson"):
            report = ie.evaluate(policy, ie.Instance(ie.Mixture(case["mixture"]), case["horizon"]), method="exact")
            found = {"regret": report.regret.mean, "regret_if_obeyed": report.regret_if_obeyed.mean}
            assert found == pytest.approx(case[policy], abs=1e-8)


@pytest.mark.parametrize(("policy", "regret", "error"), [("greedy", 17.31, 0.16), ("thompson", 10.53, 0.03)])
def test_correlated_normal_arms_match_an_independent_simulation(policy, regret, error):
    arms = ie.MultiNormal([0.5, 0, -0.25], [[1, 0.5, 0.2], [0.5, 1, 0.7], [0.2, 0.7, 1]])
    found = ie.evaluate(policy, ie.Instance(arms, 100, population="trusting"), worlds=20_000, workers=1).regret
    assert abs(found.mean - regret) < 1.5 * math.hypot(found.high - found.mean, error)


def test_greedy_is_obeyed_when_a_pull_makes_an_untried_arm_the_best():
    for arms in (ie.Linear([[1], [-1], [0]], [1], [[1]]), ie.Mixture([(0.6, [0.9, 0.1]), (0.4, [0.2, 0.95])])):
        report = ie.evaluate("greedy", ie.Instance(arms, 6), worlds=2000, method="sampled", workers=1)
        assert (report.violation, report.obedience) == (None, 1)
        assert report.rounds.told[1, 1] > 0


def test_the_index_of_a_noiseless_arm_is_exact():
    """For uniform(-5,5) the index r solves r = n (5 - r)^2 / 20, with n rounds to follow."""
    instance = ie.load_scenario("kremer")
    for round in (2, 10, 19, 20):
        index = optimize.brentq(lambda r, n=20 - round: r - n * (5 - r) ** 2 / 20, 0, 5, xtol=1e-14)
        assert scores(Index(), instance, round, [2, 0], [3.0, 0]) == pytest.approx([1.5, index], abs=1e-11)
    others = ie.Instance(["normal(1,2,noise=0)", "discrete({-1:0.75,3:0.25},noise=0)"], 5)
    normal, atoms = scores(Index(discount=0.9), others, 1, [0, 0], [0, 0])
    assert normal - 1 == pytest.approx(9 * stats.norm(1, 2).expect(lambda x: x - normal, lb=normal))
    assert atoms == pytest.approx(9 * 0.25 * (3 - atoms))


def test_a_large_batch_is_all_but_a_noiseless_pull_to_the_index():
    batched = ie.Instance(["normal(0,1)", "beta(2,2)"], 30, batch=10**6)
    noiseless = ie.Instance(["normal(0,1,noise=0)", "beta(2,2,noise=0)"], 30)
    found, exact = (scores(Index(0.95), one, 1, [0, 0], [0, 0]) - one.prior_means for one in (batched, noiseless))
    assert found == pytest.approx(exact, rel=0.1)


def test_confidence_bounds_count_agents_not_rounds():
    single, batched = (ie.Instance(["beta(6,4)", "beta(1,1)"], 500 // batch, batch=batch) for batch in (1, 50))
    for name in ("ucb", "bayes-ucb"):
        expected = scores(ie.make_policy(name), single, 101, [70, 30], [40, 12])
        assert scores(ie.make_policy(name), batched, 3, [70, 30], [40, 12]) == pytest.approx(expected)


def test_thompson_sampling_splits_a_batch():
    history = ie.History.from_counts(ie.Instance(["beta(2,1)", "beta(1,1)"], 5, batch=100), 1, [0, 0], [0, 0])
    assert ie.make_policy("thompson")(history)[0] == pytest.approx([2 / 3, 1 / 3])
