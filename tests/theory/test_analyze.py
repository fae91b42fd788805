import pytest

import incentive_env as ie
from incentive_env import theory


def arms(*priors):
    return [word for prior in priors for word in ("--arm", prior)]


def test_json_has_the_papers_numbers_and_the_price(run_cli, reference):
    found = run_cli("analyze", *arms("beta(1,1)", "beta(6,4)"), "--horizon", 20, "--slack", 0, "--json").json
    assert found["explorable"] == [True, True]
    assert (found["padding"], found["lower_bound"]) == pytest.approx((1 / 11, 1.1))
    assert (found["padding_arm"], found["padding_mixture"]) == (0, [0, 1])
    assert (found["warm_start"], found["initial_sampling"]["rounds"], found["least_sample_complexity"]) == (2, 24, 7)
    optimum = reference["optima"][1]
    price = optimum["optimal_bic_regret"] - optimum["bayes_optimal_regret"]
    assert found["price_of_incentives"] == pytest.approx(price, abs=1e-6)
    assert found["missing"] == {}


@pytest.mark.parametrize(
    "priors",
    [
        ("beta(0.5,0.5)", "beta(2,1)"),
        ("beta(0.01,0.01)", "beta(0.02,0.01)", "beta(1,3)"),
        ("beta(1e6,1e6)", "beta(2,1)"),
        ("beta(1e6,1e6)", "beta(2,200)"),
        ("beta(2,200)", "beta(3,200)", "beta(2,300)"),
        ("discrete({0.5:1})", "beta(2,1)"),
        ("normal(0.5,1)", "truncnorm(0.4,0.2)", "uniform(0.1,0.6)"),
    ],
)
def test_awkward_priors_give_numbers_or_a_reason(run_cli, priors):
    found = run_cli("analyze", *arms(*priors), "--optimum", "never", "--json").json
    assert min(found["padding"], found["lower_bound"], found["warm_start"], found["warm_start_theorem"]) > 0
    if found["initial_sampling"] is None:
        assert "samples of each arm" in found["missing"]["initial_sampling"]
    else:
        assert found["initial_sampling"]["all_explored_by"] >= found["lower_bound"]


def test_a_number_beyond_floats_is_null_with_its_logarithm():
    analysis = theory.analyze(ie.Instance(["beta(3000,300)", "beta(300,3000)"], 10), optimum="never")
    summary = analysis.summary()
    assert summary["padding"] is summary["lower_bound"] is None
    assert summary["log10_padding"] < -1000 < 1000 < summary["log10_lower_bound"]
    assert f"e{int(summary['log10_lower_bound'])}" in str(analysis)


def test_disjoint_supports_are_explained(run_cli):
    shown = run_cli("analyze", *arms("uniform(0.1,0.4)", "uniform(0.6,0.9)"), "--horizon", 5)
    assert "No BIC policy can ever recommend arm 0" in " ".join(shown.out.split())
    found = run_cli("analyze", *arms("uniform(0.1,0.4)", "uniform(0.6,0.9)"), "--horizon", 5, "--json").json
    assert (found["explorable"], found["blocked_by"], found["padding"]) == ([False, True], [1, None], None)


def test_equal_means_need_no_warm_start(run_cli):
    found = run_cli("analyze", "--scenario", "equal", "--json").json
    assert (found["lower_bound"], found["warm_start"], found["least_sample_complexity"]) == (0, 0, 10)


def test_names_stay_text():
    analysis = theory.analyze(ie.Instance({"[bold]a\x1b": "beta(2,1)", "b": "beta(1,1)"}, 10), optimum="never")
    assert "[bold]a\\x1b" in str(analysis)
    assert analysis.summary()["settings"]["names"] == ["[bold]a\x1b", "b"]


def test_bad_options_get_one_message(run_cli):
    finished = run_cli("analyze", "--depth", 1)
    assert finished.status == 2
    assert "the least that will do is 3" in finished.err


def test_regret_falls_with_the_budget_to_the_bayes_optimum():
    analysis = theory.analyze(ie.Instance(["beta(6,4)", "beta(1,1)"], 20))
    regrets = [point.regret for point in analysis.regret_by_budget]
    assert regrets == sorted(set(regrets), reverse=True)
    assert (regrets[0], regrets[-1]) == pytest.approx((analysis.price.bic_regret, analysis.price.bayes_optimal_regret))
    assert "budget for payments" in str(analysis)


def test_chosen_budgets_give_the_reference_optima(run_cli, reference):
    found = run_cli("analyze", "--horizon", 20, "--budget", 0.05, "--budget", 0.02, "--json").json
    expected = {case["budget"]: case["regret"] for case in reference["optima_for_populations"] if case["budget"]}
    assert {row["budget"]: row["regret"] for row in found["regret_by_budget"]} == pytest.approx(expected, abs=1e-4)
    assert "at least 0" in run_cli("analyze", "--budget", -1).err
