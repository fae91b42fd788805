import pytest

import incentive_env as ie

SHORT = ie.Instance(["beta(6,4)", "beta(1,1)"], 20)


def test_paid_thompson_sampling_is_obeyed_and_pays_its_subsidy():
    unpaid, paid = ie.evaluate("thompson"), ie.evaluate("paid(thompson)")
    assert (paid.verdict, paid.obedience, unpaid.paid) == ("bic", 1, None)
    assert paid.regret == unpaid.regret_if_obeyed
    assert paid.paid == paid.subsidy == unpaid.subsidy
    assert paid.rounds.payment[0] == pytest.approx([0, 0.1])


def test_a_bic_policy_needs_no_payment():
    assert ie.evaluate("paid(epsilon-greedy(epsilon=0))", SHORT).paid.high == 0
    assert ie.evaluate("greedy", "gaussian", worlds=200).subsidy.high == 0


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"population": ["bayesian(0.3,taste=[0.02,0])", "bayesian(0.3)", "informed(0.4)"]},
        {"horizon": 5, "batch": 4},
    ],
)
@pytest.mark.parametrize("actual", [None, ["bayesian(0.5,taste=[0.05,0])", "informed(0.5)"]])
def test_engines_agree_on_payments(options, actual, covers):
    exact, sampled = (
        ie.evaluate("paid(thompson)", SHORT.replace(**options), method=method, actual_population=actual)
        for method in ("exact", "sampled")
    )
    assert (sampled.verdict == "not-bic") == (exact.verdict == "not-bic") == (actual is not None)
    assert covers(sampled.regret_if_obeyed, exact.regret_if_obeyed.mean)
    assert covers(sampled.subsidy, exact.subsidy.mean)
    assert sampled.paid.mean == pytest.approx(exact.paid.mean, rel=0.15, abs=0.002)


def test_payments_are_planned_for_the_instance_and_not_for_who_comes():
    planned = ie.evaluate("paid(thompson)", SHORT)
    met = ie.evaluate("paid(thompson)", SHORT, actual_population="bayesian(taste=[0.01,0])")
    assert met.rounds.payment == pytest.approx(planned.rounds.payment)
    assert (met.verdict, met.violation.round) == ("not-bic", 1)
    trusted = ie.evaluate("paid(thompson)", SHORT, actual_population="trusting")
    assert (trusted.paid.mean, trusted.subsidy.mean) == (pytest.approx(planned.paid.mean), 0)
