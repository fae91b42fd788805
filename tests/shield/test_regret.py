"""The named shields come close to the best that BIC allows, or say why not."""

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents.shield import Shield, shielded_index
from incentive_agents.shield.importance import RareStarts
from incentive_env.optimum import optimal_bic

KNIFE_EDGE = "shielded-index(margin=0)"


def test_newcomer_is_within_one_percent_of_the_optimum():
    report = ie.evaluate(KNIFE_EDGE, "newcomer")
    assert report.verdict == "bic"
    assert 1.9023 <= report.regret.mean <= 1.01 * 1.9023


def test_reference_optima_are_within_three_percent(reference):
    for case in reference["optima"]:
        regret = ie.evaluate(KNIFE_EDGE, ie.Instance(case["arms"], case["horizon"])).regret.mean
        assert case["optimal_bic_regret"] - 1e-6 <= regret <= 1.03 * case["optimal_bic_regret"]


@pytest.mark.parametrize("seed", range(8))
def test_random_instances_are_within_three_percent(seed):
    arms = 2 + seed % 2
    priors = [f"beta({a},{b})" for a, b in np.random.default_rng(seed).integers(1, 6, (arms, 2))]
    instance = ie.Instance(priors, 25 if arms == 2 else 12)
    assert ie.evaluate(KNIFE_EDGE, instance).regret.mean <= 1.03 * optimal_bic(instance).lower_bound


def test_the_explorer_is_as_quick_as_any_policy(reference):
    for case in reference["least_sample_complexity"]:
        report = ie.evaluate("shielded-explorer(margin=0)", ie.Instance(case["arms"], 20))
        assert (report.verdict, report.all_explored_by) == ("bic", case["rounds"])


def test_the_explorer_is_eight_times_quicker_than_initial_sampling_on_three_arms(reference):
    """The reference counts initial sampling's rounds with no slack, which is fewer than `bic-thompson` takes."""
    (case,) = (case for case in reference["initial_sampling_rounds_without_slack"] if len(case["arms"]) == 3)
    instance = ie.Instance(case["arms"], case["tight"] // 8)
    assert ie.evaluate("shielded-explorer(worlds=32768)", instance, workers=1).rounds.explored[-1].min() == 1


def test_ladder_starts_its_last_arm_from_rare_worlds():
    shielded, greedy = (ie.evaluate(name, "ladder", workers=1) for name in ("shielded-index", "greedy"))
    assert (shielded.verdict, shielded.notes) == ("no-violation-found", ())
    assert greedy.rounds.explored[99, 4] < 0.01
    assert shielded.rounds.explored[99, 4] > 0.2
    assert shielded.regret.high < 0.4 * greedy.regret.mean


def test_a_start_too_rare_for_any_sample_is_found_exactly():
    instance = ie.Instance(["beta(30,10)", "beta(1,1)"], 100)
    report = ie.evaluate("shielded-index", instance)
    assert report.verdict == "bic"
    assert report.rounds.explored[-1, 1] > 0.5


def test_an_arm_out_of_reach_is_named():
    instance = ie.Instance({"old": "normal(0.5,0.05)", "new": "normal(0,3)"}, 20)
    assert "allowed new only where" in shielded_index(worlds=4096).fit(instance).notes()[0]


def test_an_unexplorable_arm_is_never_recommended_and_needs_no_note():
    report = ie.evaluate("shielded-explorer", ie.Instance(["uniform(0.6,0.9)", "beta(1,1)"], 15))
    assert (report.verdict, report.notes, report.rounds.told[:, 1].max()) == ("bic", (), 0)


def test_wanting_a_closed_arm_does_not_blur_the_choice_between_the_others():
    class Wishful(ie.ScorePolicy):
        exact = parallel = True

        def scores(self, history):
            return history.mean + np.array([0, 0, 100])

    instance = ie.Instance(["uniform(0.45,0.9)", "uniform(0.4,0.9)", "beta(1,2)"], 15)
    shielded, greedy = (ie.evaluate(policy, instance).regret.mean for policy in (Shield(Wishful, margin=0), "greedy"))
    assert shielded == pytest.approx(greedy, abs=1e-9)


def test_importance_sampling_keeps_the_prior_and_favours_rare_starts():
    instance = ie.SCENARIOS["ladder"]
    means, ratios = RareStarts(instance.beliefs, instance.explorable, 0).draw(np.random.default_rng(0), 200_000)
    assert ratios @ means / ratios.size == pytest.approx(instance.prior_means, rel=0.01)
    poor, chance = (means[:, :4] < 1 / 3).all(axis=1), np.prod([prior.cdf(1 / 3) for prior in instance.arms[:4]])
    assert ratios @ poor / ratios.size == pytest.approx(chance, rel=0.1)
    assert poor.mean() > 20 * chance
