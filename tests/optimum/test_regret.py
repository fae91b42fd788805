import numpy as np
import pytest

import incentive_env as ie
from incentive_env.model.scenarios import SCENARIOS
from incentive_env.optimum import bayes_optimal_regret, is_quick, optimal_bic
from incentive_env.support.errors import InputError, TooLargeError


def checked_optimum(instance, gap=1e-6):
    """The optimum, once the exact engine has agreed with it."""
    optimum, report = optimal_bic(instance), ie.evaluate("optimal", instance, method="exact")
    assert report.verdict == "bic"
    assert report.regret.mean == pytest.approx(optimum.regret, abs=1e-9)
    assert 0 <= optimum.regret - optimum.lower_bound <= gap
    return optimum


def test_reference_optima(reference):
    for case in reference["optima"]:
        instance = ie.Instance(case["arms"], case["horizon"])
        assert bayes_optimal_regret(instance) == pytest.approx(case["bayes_optimal_regret"], abs=1e-7)
        assert checked_optimum(instance).regret == pytest.approx(case["optimal_bic_regret"], abs=2e-7)


def test_jackos_value():
    regret = bayes_optimal_regret(ie.Instance(["beta(1,1)"] * 2, 60))
    assert 60 * 2 / 3 - regret == pytest.approx(38.562343246635564, abs=1e-11)


def test_newcomer():
    assert is_quick(SCENARIOS["newcomer"])
    assert 1.9023 < checked_optimum(SCENARIOS["newcomer"]).lower_bound < 1.9024
    assert bayes_optimal_regret(SCENARIOS["newcomer"]) == pytest.approx(1.7008, abs=1e-4)


def test_random_instances_agree_with_the_linear_program(best_value, random_instance):
    prices = []
    for instance in map(random_instance, range(24)):
        price = best_value(instance, incentives=False) - best_value(instance)
        optimum, bayes = checked_optimum(instance), bayes_optimal_regret(instance)
        assert optimum.lower_bound - 1e-8 <= bayes + price <= optimum.regret + 1e-8, instance
        assert ie.evaluate("bayes-optimal", instance).regret_if_obeyed.mean == pytest.approx(bayes, abs=1e-10)
        prices.append(price)
    assert np.count_nonzero(np.array(prices) > 1e-4) >= 12


@pytest.mark.parametrize(
    ("arms", "horizon"),
    [
        (["beta(30,20)", "beta(1,1)"], 40),
        (["beta(1,1)", "discrete({0.4:0.001,0.7:0.999})"], 36),
        (["beta(7,3)", "beta(6,4)", "discrete({0.1:0.6,1:0.4})"], 16),
    ],
)
def test_exploration_that_starts_from_rare_events(arms, horizon):
    instance = ie.Instance(arms, horizon)
    regret = checked_optimum(instance, gap=1e-5).regret
    assert bayes_optimal_regret(instance) + 0.01 < regret < ie.evaluate("greedy", instance).regret.mean


def test_the_order_of_arms_does_not_matter():
    arms = ["beta(1,1)", "beta(6,4)", "beta(0.4,0.5)"]
    forward, backward = (ie.evaluate("optimal", ie.Instance(order, 10)) for order in (arms, arms[::-1]))
    assert forward.regret.mean == pytest.approx(backward.regret.mean, abs=1e-7)


def test_an_unexplorable_arm_is_never_recommended_and_adds_no_states():
    instance = ie.Instance(["beta(1,2)", "uniform(0.4,0.8)", "beta(1,3)"], 1000)
    assert is_quick(instance)
    assert checked_regret_of_always(instance, arm=1) == pytest.approx(optimal_bic(instance).regret, rel=1e-9)
    with pytest.raises(TooLargeError):
        bayes_optimal_regret(instance)


def checked_regret_of_always(instance, arm):
    """Regret grows in step with the horizon when one arm is always played."""
    report = ie.evaluate("optimal", ie.Instance(instance.arms, 5))
    assert (report.rounds.explored[-1] == np.eye(instance.num_arms)[arm]).all()
    return report.regret.mean * instance.horizon / 5


@pytest.mark.parametrize("arms", [["discrete({0.3:1})", "discrete({0.6:1})"], ["discrete({0.5:1})"] * 3])
def test_known_arms_have_no_regret(arms):
    assert bayes_optimal_regret(ie.Instance(arms, 7)) == pytest.approx(0, abs=1e-12)
    assert checked_optimum(ie.Instance(arms, 7)).regret == pytest.approx(0, abs=1e-12)


def test_one_round():
    assert checked_optimum(ie.Instance(["beta(1,1)"] * 30, 1)).regret == pytest.approx(30 / 31 - 1 / 2)


@pytest.mark.parametrize("solve", [bayes_optimal_regret, optimal_bic])
def test_refusals(solve):
    with pytest.raises(TooLargeError, match=r"41,917,125,250 states. The longest horizon that fits is 3\d\d"):
        solve(SCENARIOS["skeptics"])
    with pytest.raises(TooLargeError, match=r"about 1e\d+ states"):
        solve(ie.Instance(["beta(1,1)"] * 200, 10**9))
    with pytest.raises(InputError, match="Bernoulli"):
        solve(SCENARIOS["gaussian"])


def test_only_the_smallest_scenario_is_quick():
    assert [name for name, instance in SCENARIOS.items() if is_quick(instance)] == ["newcomer"]
