"""The shield persuades every Bayesian type, or says that it cannot."""

import numpy as np
import pytest

import incentive_env as ie
from incentive_agents import Shield
from incentive_agents.shield import fitting
from incentive_agents.shield.plan import Unpersuaded

TWO = ie.Instance(["beta(6,4)", "beta(1,1)"], 15)
THREE = ie.Instance(["beta(2,1)", "beta(1,1)", "beta(1,2)"], 9)
POPULATIONS = {
    "tastes": TWO.replace(population=["bayesian(0.5,taste=[0.05,0])", "bayesian(0.5,taste=[0,0.08])"]),
    "far beliefs": TWO.replace(population=["bayesian(0.5)", "bayesian(0.5,beliefs=[beta(4,8),beta(1,3)])"]),
    "compromise": TWO.replace(population=["bayesian(0.5,tolerance=0.11)", "bayesian(0.5,taste=[0,0.2])"]),
    "informed": TWO.replace(population=["bayesian(0.6)", "informed(0.3)", "trusting(0.1)"]),
    "three": THREE.replace(
        population=[
            "bayesian(0.5,tolerance=0.05)",
            "bayesian(0.3,beliefs=[beta(3,1),beta(2,2),beta(2,3)])",
            "trusting(0.2)",
        ]
    ),
}


@pytest.mark.parametrize("exact_cells", [1e7, 0], ids=["exact", "sampled"])
@pytest.mark.parametrize("instance", POPULATIONS.values(), ids=POPULATIONS)
@pytest.mark.parametrize("policy", ["index", "thompson"])
def test_every_type_obeys_and_it_still_explores(policy, instance, exact_cells, monkeypatch):
    monkeypatch.setattr(fitting, "_EXACT_CELLS", exact_cells)
    report = ie.evaluate(Shield(policy, worlds=8192), instance, method="exact")
    assert report.verdict == "bic"
    assert report.rounds.explored[-1, :2].min() > 0.3


def test_the_reference_optima_are_within_three_percent(reference):
    for case in reference["optima_for_populations"]:
        if case["budget"] == 0:
            instance = ie.Instance(case["arms"], case["horizon"], population=case["population"])
            report = ie.evaluate("shielded-index(margin=0)", instance)
            assert report.verdict == "bic"
            assert case["regret"] - 1e-6 <= report.regret.mean <= 1.03 * case["regret"]


def test_with_nobody_to_persuade_the_policy_is_left_alone():
    instance = TWO.replace(population=["trusting(0.5)", "informed(0.5)"])
    assert Shield("ucb").fit(instance).plan.rounds == [None] * instance.horizon
    gaussian = ie.Instance(["normal(1,1)", "normal(0,1)"], 3, population="trusting()")
    assert Shield("ucb", worlds=100).fit(gaussian).plan.rounds == [None] * 3


def test_where_it_cannot_persuade_it_is_greedy_and_plans_for_the_refusals():
    instance = TWO.replace(population=["bayesian(0.5)", "bayesian(0.5,taste=[0,0.2])"])
    shield = Shield("index").fit(instance)
    report, greedy = ie.evaluate(shield, instance), ie.evaluate("greedy", instance)
    expected = np.array(
        [plan.responses if isinstance(plan, Unpersuaded) else [[0, 1], [0, 1]] for plan in shield.plan.rounds]
    )
    given = report.rounds.told > 0
    assert expected[0].tolist() == [[0, 0], [1, 1]]
    assert (report.responses[:, given] == expected.transpose(1, 0, 2)[:, given]).all()
    assert not isinstance(shield.plan.rounds[-1], Unpersuaded)
    assert "greedy, and plans for the refusals" in report.notes[0]
    assert report.regret.mean < greedy.regret.mean
