"""Policies at the edge of BIC, where an error too small for one sample changes the whole equilibrium."""

import numpy as np
import pytest

import incentive_env as ie


def patient_optimist(history):
    return (history.mean + min(history.round - 1, 10) / 10 * history.std).argmax(axis=1)


def test_a_slight_violation_is_found_by_the_exact_start():
    report = ie.evaluate("bic-thompson(slack=-0.1)", "newcomer", horizon=150, worlds=2000)
    assert (report.method, report.verdict, report.violation.round) == ("sampled", "not-bic", 4)
    assert (report.regret.low, report.regret.high) == pytest.approx((150 / 11, 150 / 11))
    assert (report.exact_through, report.world_regret) == (150, None)


def test_the_sampled_method_takes_its_responses_from_the_exact_start(covers):
    report = ie.evaluate("bic-thompson(slack=-0.1)", "newcomer", method="sampled", worlds=2000)
    assert (report.verdict, report.world_regret.size) == ("not-bic", 2000)
    assert covers(report.regret, 100 / 11)


def test_further_worlds_prove_a_violation_that_the_first_sample_misses(covers):
    instance = ie.Instance(["beta(10,4)", "beta(5,5)"], 100)
    truth, report = ie.evaluate(ie.exact(patient_optimist), instance), ie.evaluate(patient_optimist, instance)
    assert truth.regret.mean == pytest.approx(1.314, abs=5e-4)
    assert (report.verdict, report.violation.round) == (truth.verdict, truth.violation.round) == ("not-bic", 8)
    assert covers(report.regret, truth.regret.mean)
    assert report.regret.low > report.regret_if_obeyed.high


def test_a_rare_start_is_caught(covers):
    def slow_sampler(history):
        return (history.mean + min((history.round - 1) / 160, 1) * (history.sample() - history.mean)).argmax(axis=1)

    report = ie.evaluate(slow_sampler, ie.Instance(["beta(28,12)", "beta(1,1)"], 100))
    assert report.verdict == "not-bic"
    assert covers(report.regret, 4.77)


@pytest.mark.parametrize("seed", range(3))
def test_what_stays_open_widens_the_interval(plain, covers, seed):
    """No affordable sample can prove so slight a violation, and yet it starves all later rounds."""
    instance, policy = ie.Instance(["beta(6,4)", "beta(1,1)"], 40), "bic-thompson(slack=-0.001)"
    truth, report = ie.evaluate(policy, instance), ie.evaluate(plain(policy), instance, worlds=2000, seed=seed)
    assert (truth.verdict, report.verdict) == ("not-bic", "no-violation-found")
    assert report.regret_if_obeyed.high < 0.8 * truth.regret.mean
    assert covers(report.regret, truth.regret.mean)
    assert report.regret.high > 0.9 * truth.regret.mean
    assert "too close" in report.notes[-1]


def test_interval_covers_the_borderline_equilibrium(plain):
    """Told the second arm, agents are all but indifferent, round after round."""
    instance = ie.Instance(["beta(3,2)", "beta(1,1)"], 100)
    assert ie.evaluate("thompson", instance).regret.mean == pytest.approx(10)
    reports = [ie.evaluate(plain("thompson"), instance, worlds=1000, seed=seed) for seed in range(20)]
    assert np.mean([report.regret.low <= 10 <= report.regret.high for report in reports]) >= 0.85


def test_doubts_that_cannot_change_the_score_cost_no_further_worlds():
    calls = []

    def uniform(history):
        calls.append(history.round)
        return history.rng.integers(2, size=len(history))

    report = ie.evaluate(uniform, ie.Instance(["beta(1,1)"] * 2, 10), worlds=2000)
    assert report.regret == report.regret_if_obeyed
    assert calls.count(1) == 2


@pytest.mark.parametrize("seed", range(3))
def test_margins_that_are_zero_by_symmetry_do_not_widen_the_interval(seed):
    report = ie.evaluate("uniform", ie.Instance(["beta(1,1)"] * 10, 400), worlds=1000, seed=seed)
    assert report.regret == report.regret_if_obeyed


def test_only_the_exact_engine_says_when_all_arms_are_explored(plain):
    instance = ie.Instance(["beta(6,4)", "beta(1,1)"], 40)
    assert ie.evaluate(plain("bic-thompson"), instance, worlds=200).all_explored_by is None
    assert ie.evaluate("bic-thompson", instance).all_explored_by is not None
