import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Index
from incentive_agents.index.formula import gaussian_bonus
from incentive_env.optimum import bayes_optimal_regret
from incentive_env.policy.history import History
from incentive_env.policy.interface import prepared
from incentive_env.support.errors import InputError

AWKWARD = [
    *("beta(0.01,0.01)", "beta(1e6,1e6)", "beta(2,200)", "uniform(0.2,0.6)"),
    *("discrete({0.3:1})", "discrete({0:0.5,1:0.5})", "discrete({0.1:0.99,0.9:0.01})"),
    *("normal(0,0.001,noise=5)", "normal(3,100)"),
]


def first_scores(policy, arms, horizon):
    instance, nothing = ie.Instance(arms, horizon), np.zeros((1, len(arms)))
    return prepared(policy, instance).scores(History.from_counts(instance, 1, nothing, nothing))[0]


def gittins_by_bisection(posterior_moments, prior, pulls, successes, discount, depth=500):
    ahead = np.arange(depth + 1)[:, None]
    means = posterior_moments(prior, pulls + ahead, successes + np.minimum(ahead, ahead.T))[0]
    low, high = 0.0, 1.0
    for _ in range(16):
        sure = (low + high) / 2
        value = np.maximum(means[depth] - sure, 0) / (1 - discount)
        for n in reversed(range(depth)):
            m = means[n, : n + 1]
            value = np.maximum(m - sure + discount * (m * value[1:] + (1 - m) * value[:-1]), 0)
        low, high = (sure, high) if value[0] > 0 else (low, sure)
    return low


def test_published_gittins_indices():
    """From the tests of GittinsIndices.jl."""
    scores = first_scores(Index(discount=0.9), ["beta(1,1)", "beta(2,1)", "beta(1,2)", "beta(2,2)"], 10)
    assert scores == pytest.approx([0.7029, 0.8001, 0.5001, 0.6346], abs=6e-5)


@pytest.mark.parametrize("text", ["beta(1,1)", "beta(2,200)", "uniform(0.2,0.6)", "discrete({0.3:0.9,0.45:0.1})"])
@pytest.mark.parametrize(("pulls", "successes", "error"), [(0, 0, 0.01), (20, 7, 0.06), (120, 42, 0.1)])
def test_bonuses_against_bisection(text, pulls, successes, error, posterior_moments):
    instance = ie.Instance([text, text], 300)
    history = History.from_counts(instance, pulls + 1, [[pulls, 0]], [[successes, 0]])
    score, mean = prepared(Index(discount=0.99), instance).scores(history)[0, 0], history.mean[0, 0]
    expected = gittins_by_bisection(posterior_moments, instance.arms[0], pulls, successes, 0.99)
    # Past the table, the closed form for atoms is rough: it only has to keep an unlikely atom in play.
    rough = pulls > 95 and instance.arms[0].atoms.size
    assert score - mean == pytest.approx(expected - mean, rel=0.5 if rough else error)


@pytest.mark.parametrize(("strength", "lifetime"), [(0.3, 4), (1, 10), (10, 10), (4, 100), (100, 30)])
def test_gaussian_formula_against_backward_induction(strength, lifetime):
    lead, shocks = np.linspace(-6, 6, 601), np.linspace(-4, 4, 17)
    weights, value = np.exp(-(shocks**2) / 2) / np.exp(-(shocks**2) / 2).sum(), lifetime * np.maximum(lead, 0)
    for n in strength + np.arange(5 * lifetime)[::-1]:
        # Leads and values are in posterior standard deviations, which shrink with each pull.
        stretch = np.sqrt((n + 1) / n)
        after = np.interp((lead[:, None] + shocks / np.sqrt(n + 1)) * stretch, lead, value) @ weights / stretch
        going_on = lead + (1 - 1 / lifetime) * after
        value = np.maximum(going_on, 0)
    assert gaussian_bonus(strength, lifetime) == pytest.approx(-np.interp(0, going_on, lead), rel=0.07)


def test_gaussian_scores_are_in_the_units_of_the_means():
    plain, scaled = first_scores(Index(), ["normal(0,1,noise=2)", "normal(7,10,noise=20)"], 100)
    assert scaled == pytest.approx(7 + 10 * plain)


def test_awkward_priors_at_any_depth():
    instance, rng = ie.Instance(AWKWARD, 10**6), np.random.default_rng(0)
    policy, highest = prepared(Index(), instance), np.array([prior.support[1] for prior in instance.arms])
    pulls = rng.choice([0, 1, 5, 95, 96, 3000, 10**5], (200, len(AWKWARD)))
    totals = rng.binomial(pulls, np.array([prior.draw(rng, 200) for prior in instance.arms]).T.clip(0, 1))
    histories = [History.from_counts(instance, round, pulls, totals) for round in (1, 999_000, 999_998, 10**6)]
    scores = np.array([policy.scores(history) for history in histories])
    assert (scores <= highest + 1e-7).all()
    assert (np.diff(scores, axis=0) <= 1e-7).all()
    assert (scores[-1] == histories[-1].mean).all()
    assert (scores[0] > scores[-1])[(pulls == 0) & (histories[0].std > 0)].all()


def test_regret_is_within_one_percent_of_bayes_optimal(random_instance):
    longer = [ie.Instance(["beta(6,4)", "beta(1,1)"], 60), ie.Instance(["beta(1,9)", "beta(2,12)"], 40)]
    for instance in [*longer, *map(random_instance, range(12))]:
        regret = ie.evaluate("index", instance, method="exact").regret_if_obeyed.mean
        assert regret == pytest.approx(bayes_optimal_regret(instance), rel=0.01), instance


@pytest.mark.parametrize("discount", [1, -0.1, "0.9"])
def test_a_bad_discount_is_refused(discount):
    with pytest.raises(InputError, match="discount"):
        Index(discount=discount)
