"""The optimum for populations, budgets and mixtures."""

import numpy as np
import pytest

import incentive_env as ie
from incentive_env.optimum import bayes_optimal_regret, is_quick, least_sample_complexity, optimal_bic

ARMS = ["beta(6,4)", "beta(1,1)"]
DIVIDED = [ie.Bayesian(0.5), ie.Bayesian(0.5, taste=[0, 0.15])]


def played_optimum(instance, budget=0.0):
    """The optimum, once the exact engine has agreed with it."""
    optimum, report = optimal_bic(instance, budget), ie.evaluate(f"optimal(budget={budget})", instance, method="exact")
    assert report.violation is None
    assert report.regret.mean == pytest.approx(optimum.regret, abs=1e-9)
    assert report.subsidy.mean <= budget + 1e-9
    assert not budget or report.paid.mean == pytest.approx(optimum.paid, abs=1e-8)
    assert 0 <= optimum.regret - optimum.lower_bound <= 1e-5
    return optimum


def random_case(seed):
    """A small instance with up to three types, on independent or correlated arms, and perhaps a budget."""
    rng = np.random.default_rng(seed)
    arms, budget = int(rng.choice([2, 2, 3])), float(rng.choice([0, 0, 0.01, 0.1]))
    shapes = rng.uniform(0.4, 1.5, (arms, 2)) + np.eye(arms, 1) * rng.uniform(0, [4, 2])

    def priors(shapes):
        return [f"beta({a:.2f},{b:.2f})" for a, b in shapes]

    def agent(share):
        options = {
            "tolerance": rng.choice([0, 0, 0.03]),
            "taste": (rng.normal(0, 0.06, arms) * rng.integers(2)).round(2),
        }
        if not budget and rng.random() < 0.4:
            options["beliefs"] = priors(shapes * rng.uniform(0.7, 1.4, shapes.shape))
        kind = rng.choice([ie.Bayesian, ie.Trusting, ie.Bayesian if budget else ie.Informed], p=[0.7, 0.1, 0.2])
        return kind(share) if kind is ie.Trusting else kind(share, **options)

    mixture = ie.Mixture([(0.6, priors(shapes)), (0.4, rng.choice([0, 0.2, 0.5, 0.9], arms).tolist())])
    population = [agent(share) for share in [[1], [0.7, 0.3], [0.5, 0.25, 0.25]][rng.integers(3)]]
    return ie.Instance(mixture if seed % 3 == 0 else priors(shapes), {2: 9, 3: 6}[arms], population=population), budget


def test_reference_optima_for_populations_and_budgets(reference):
    for case in reference["optima_for_populations"]:
        instance = ie.Instance(case["arms"], case["horizon"], population=case["population"])
        assert played_optimum(instance, case["budget"]).regret == pytest.approx(case["regret"], abs=1e-6)


def test_reference_mixtures(reference):
    for case in reference["mixtures"]:
        instance = ie.Instance(ie.Mixture(case["mixture"]), case["horizon"])
        assert played_optimum(instance).regret == pytest.approx(case["optimal_bic_regret"], abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_random_cases_agree_with_the_linear_program(seed, best_value):
    instance, budget = random_case(seed)
    if (value := best_value(instance, budget=budget)) is None:
        with pytest.raises(ie.InputError, match="no BIC policy exists"):
            optimal_bic(instance, budget)
        return
    optimum, bayes = played_optimum(instance, budget), bayes_optimal_regret(instance)
    assert optimum.lower_bound - 1e-8 <= bayes + best_value(instance, incentives=False) - value <= optimum.regret + 1e-8
    assert ie.evaluate("bayes-optimal", instance).regret_if_obeyed.mean == pytest.approx(bayes, abs=1e-10)


def test_trusting_agents_and_an_ample_budget_get_the_bayes_optimum():
    instance = ie.Instance(ARMS, 20)
    assert optimal_bic(instance.replace(population="trusting")).regret == pytest.approx(bayes_optimal_regret(instance))
    ample = played_optimum(instance, 100)
    assert ample.regret == pytest.approx(bayes_optimal_regret(instance))
    assert ample.paid == pytest.approx(ie.evaluate("bayes-optimal", instance).subsidy.mean)


def test_a_budget_buys_an_arm_that_is_otherwise_unexplorable():
    instance = ie.Instance(["discrete({0.55:1})", "beta(1,1)"], 20)
    assert played_optimum(instance, 0.02).regret < played_optimum(instance).regret - 0.1


def test_a_small_budget_starts_exploration_that_would_need_a_rare_event():
    instance = ie.Instance(["beta(28,12)", "beta(1,1)"], 36)
    assert played_optimum(instance, 0.001).regret < played_optimum(instance).regret - 0.1


def test_types_that_agree_on_nothing_must_be_paid(best_value):
    instance = ie.Instance(ARMS, 8, population=DIVIDED)
    assert not is_quick(instance)
    with pytest.raises(ie.InputError, match=r"no BIC policy exists.*prefers arm 0.*prefers arm 1.*payment of 0.05"):
        ie.evaluate("optimal", instance)
    assert best_value(instance, budget=0.06) is None
    with pytest.raises(ie.InputError, match=r"no BIC policy exists: a budget of 0.06"):
        optimal_bic(instance, 0.06)
    price = best_value(instance, incentives=False) - best_value(instance, budget=0.12)
    assert played_optimum(instance, 0.12).regret == pytest.approx(bayes_optimal_regret(instance) + price, abs=1e-5)


@pytest.mark.parametrize(
    ("policy", "changes", "message"),
    [
        ("optimal", {"batch": 2}, "one agent in each round"),
        ("bayes-optimal", {"batch": 2}, "one agent in each round"),
        ("optimal", {"arms": ie.MultiNormal([0.5, 0], [[1, 0.5], [0.5, 1]])}, "Bernoulli"),
        ("optimal", {"arms": ["uniform(0,1,noise=0)"] * 2}, "Bernoulli"),
        ("optimal(budget=1)", {"population": "informed"}, "what informed agents pull"),
        ("optimal(budget=1)", {"population": ie.Bayesian(beliefs=ARMS[::-1])}, "beliefs of their own"),
        ("optimal(budget=-1)", {}, "at least 0"),
    ],
)
def test_refusals_come_before_any_work(policy, changes, message):
    with pytest.raises(ie.InputError, match=message):
        ie.make_policy(policy).check(ie.Instance(ARMS, 10).replace(**changes))


def test_the_least_sample_complexity_is_the_default_agents():
    with pytest.raises(ie.InputError, match="default agents"):
        least_sample_complexity(ie.Instance(ARMS, 10, population=DIVIDED))
