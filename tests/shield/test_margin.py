"""Room for error in agents' beliefs, and the fallback once that is not enough."""

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Shield
from incentive_agents.shield import fitting

NEWCOMER = ie.SCENARIOS["newcomer"].replace(horizon=40)
THREE = ie.Instance(["beta(3,2)", "beta(1,1)", "beta(2,3)"], 12)


def least_margin_over_better_arms(report, instance):
    behind = instance.prior_means > instance.prior_means[:, None]
    told = report.rounds.told[:, :, None]
    return np.divide(
        report.rounds.gain, told, out=np.full(report.rounds.gain.shape, np.inf), where=behind & (told > 0)
    ).min()


@pytest.fixture(scope="module")
def shield():
    return Shield("index").fit(NEWCOMER)


@pytest.mark.parametrize("exact_cells", [1e7, 0], ids=["exact", "sampled"])
@pytest.mark.parametrize("policy", ["index", "thompson", "greedy"])
def test_the_margin_is_kept(policy, exact_cells, monkeypatch):
    monkeypatch.setattr(fitting, "_EXACT_CELLS", exact_cells)
    report = ie.evaluate(Shield(policy, worlds=8192, margin=0.03), THREE, method="exact")
    assert report.verdict == "bic"
    assert report.rounds.told[-1].min() > 0
    assert least_margin_over_better_arms(report, THREE) >= 0.03


def test_the_default_margin_is_a_twentieth_of_the_widest_prior(shield):
    margin = np.sqrt(1 / 12) / 20
    assert margin <= least_margin_over_better_arms(ie.evaluate(shield, NEWCOMER), NEWCOMER) < 1.5 * margin


@pytest.mark.parametrize("beliefs", [["beta(6.1,3.9)", "beta(1,1)"], ["beta(6,4)", "beta(0.98,1.02)"]])
def test_a_belief_that_is_off_by_a_hundredth_changes_nothing(shield, beliefs):
    report = ie.evaluate(shield, NEWCOMER, actual_population=ie.Bayesian(beliefs=beliefs))
    assert (report.verdict, report.regret.mean) == ("bic", pytest.approx(ie.evaluate(shield, NEWCOMER).regret.mean))


@pytest.mark.parametrize(
    "population",
    [["bayesian(beliefs=[beta(7,4),beta(1,1)])"], ["bayesian(0.9)", "bayesian(0.1,taste=[1,0])"]],
    ids=["sceptics", "a tenth always pull arm 0"],
)
def test_after_refusals_it_is_little_worse_than_greedy(shield, population):
    shielded, greedy = (ie.evaluate(one, NEWCOMER, actual_population=population) for one in (shield, "greedy"))
    assert shielded.verdict == "not-bic"
    assert shielded.regret.mean < 1.15 * greedy.regret.mean


def test_the_fallback_keeps_the_inner_policys_memory():
    instance, sceptics = NEWCOMER.replace(horizon=15), "bayesian(taste=[0.05,0])"
    shield = Shield("hidden-exploration")
    exact, sampled = (
        ie.evaluate(shield, instance, actual_population=sceptics, method=method, worlds=8000)
        for method in ("exact", "sampled")
    )
    assert abs(exact.rounds.told - sampled.rounds.told).max() < 0.02


def test_near_twins_are_not_passed_over_for_a_worse_arm():
    """Neither twin can ever lead the other by the margin."""
    twins = ie.MultiNormal([0.1, 0.001, 0], [[1, 0, 0], [0, 1, 0.9999], [0, 0.9999, 1]])
    instance = ie.Instance(twins, 30)
    shielded, greedy = (ie.evaluate(one, instance, worlds=4000) for one in (Shield("greedy", worlds=8192), "greedy"))
    assert shielded.verdict == "no-violation-found"
    assert shielded.regret.mean == pytest.approx(greedy.regret.mean, rel=0.1)


def test_a_negative_margin_is_refused():
    with pytest.raises(ie.InputError, match="margin"):
        Shield("index", margin=-0.01)
