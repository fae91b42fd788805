"""Batches, correlated arms, noiseless arms, and the limits on size."""

import pytest

import incentive_env as ie
from incentive_agents import Shield
from incentive_agents.shield import fitting

NEWCOMER = ie.SCENARIOS["newcomer"]


@pytest.mark.parametrize("exact_cells", [1e7, 0], ids=["exact", "sampled"])
@pytest.mark.parametrize("policy", ["index", "thompson", "split-batch"])
def test_small_batches_are_exactly_bic(policy, exact_cells, monkeypatch):
    monkeypatch.setattr(fitting, "_EXACT_CELLS", exact_cells)
    report = ie.evaluate(Shield(policy, worlds=4096), NEWCOMER.replace(horizon=5, batch=4), method="exact")
    assert report.verdict == "bic"
    assert report.rounds.explored[-1, 1] > 0.3


def test_a_large_batch_loses_little_more_than_its_first_two_rounds():
    """Round 1 must be arm 0, at a loss of 1/11 for each agent, and round 2 knows nothing of arm 1 either."""
    instance = NEWCOMER.replace(horizon=30, batch=10_000)
    report = ie.evaluate("shielded-batch(worlds=8192)", instance, worlds=8000)
    assert report.verdict == "no-violation-found"
    assert 1 / 11 < report.regret.mean / instance.batch < 2 / 11


def test_in_a_batch_a_few_refusals_do_not_end_exploration():
    instance = NEWCOMER.replace(horizon=10, batch=1000)
    shield, some = Shield("split-batch", worlds=4096), ["bayesian(0.9)", "informed(0.1)"]
    assert ie.evaluate(shield, instance, actual_population=some, worlds=2000).rounds.explored[-1, 1] > 0.9


def test_shields_come_close_to_the_optimum_on_mixtures(reference):
    for case in reference["mixtures"]:
        instance = ie.Instance(ie.Mixture(case["mixture"]), case["horizon"])
        index, best = (ie.evaluate(Shield(policy), instance) for policy in ("index", "bayes-optimal"))
        assert index.verdict == best.verdict == "bic"
        assert case["optimal_bic_regret"] - 1e-6 <= best.regret.mean <= 1.05 * case["optimal_bic_regret"]


def test_the_index_comes_close_to_the_optimum_on_noiseless_arms(reference):
    case = reference["noiseless"][1]
    instance = ie.Instance(case["arms"], case["horizon"])
    report = ie.evaluate("shielded-index(margin=0, worlds=32768)", instance, worlds=50_000)
    assert report.verdict == "no-violation-found"
    assert report.regret.mean == pytest.approx(case["optimal_bic_regret"], rel=0.05)


def test_on_linear_arms_it_is_obeyed_and_beats_greedy():
    arms = ie.Linear([[1, 0], [0, 1], [-1, 0], [0.6, -0.8]], mean=[0.3, 0.1], cov=[[1, 0], [0, 1]])
    instance = ie.Instance(arms, 40)
    shielded, greedy = (ie.evaluate(one, instance, worlds=4000) for one in ("shielded-index(worlds=8192)", "greedy"))
    assert shielded.verdict == "no-violation-found"
    assert shielded.regret.mean < greedy.regret.mean


@pytest.mark.parametrize(("arms", "horizon"), [(1001, 10), (2, 10**7)])
def test_an_instance_past_the_limits_is_refused_before_any_work(arms, horizon):
    with pytest.raises(ie.InputError, match="a shield takes at most"):
        ie.evaluate("shielded-index", ie.Instance(["beta(1,1)"] * arms, horizon))
