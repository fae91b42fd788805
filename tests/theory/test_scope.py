"""What the theory does outside the paper's model."""

import pytest

import incentive_env as ie
from incentive_env import theory

PLAIN = ie.Instance(["beta(6,4)", "beta(1,1)"], 20)
OUTSIDE = [
    ({"batch": 2}, "one agent in each round"),
    ({"arms": ie.Mixture([(0.4, [0.3, 0.8]), (0.6, [0.7, 0.2])])}, "independent arms"),
    ({"arms": ie.MultiNormal([0.5, 0], [[1, 0.5], [0.5, 1]])}, "independent arms"),
    ({"arms": ["normal(0,1,noise=0)", "normal(1,1)"]}, "noisy"),
    ({"arms": ["uniform(-1,5,noise=0)", "uniform(-5,5,noise=0)"]}, "noisy"),
    ({"arms": [f"beta({shape},100)" for shape in range(1, 502)]}, "500 different priors"),
    ({"arms": ["beta(1,1)"] * 2001}, "at most 2,000 arms"),
]


@pytest.mark.parametrize(("changes", "message"), OUTSIDE)
def test_every_entry_refuses(changes, message):
    checks = [ie.make_policy(name).check for name in ("bic-thompson", "hidden-exploration")]
    functions = [theory.analyze, theory.padding, theory.lower_bound, theory.warm_start, theory.theorem_form]
    for refuse in (*checks, *functions, theory.sampling_schedule, theory.hidden_plan):
        with pytest.raises(ie.InputError, match=message):
            refuse(PLAIN.replace(**changes))


def test_a_diagonal_covariance_is_independent():
    joint = ie.Instance(ie.MultiNormal([0.5, 0], [[1, 0], [0, 1]]), 10)
    assert theory.padding(joint) == theory.padding(joint.replace(arms=["normal(0.5,1)", "normal(0,1)"]))


def test_analyze_is_about_the_default_agent_and_says_so():
    # These agents would never try arm 1.
    plain, other = theory.analyze(PLAIN), theory.analyze(PLAIN.replace(population=ie.Bayesian(taste=[0.6, 0])))
    assert [key for key, value in plain.summary().items() if other.summary()[key] != value] == [
        "settings",
        "explanation",
    ]
    assert "default agent" in other.explain()
    assert "default agent" not in plain.explain()


@pytest.mark.parametrize("policy", ["bic-thompson", "hidden-exploration"])
def test_policies_plan_for_the_default_agent_and_say_so(policy):
    plain = ie.evaluate(policy, PLAIN.replace(horizon=32), method="exact")
    other = ie.evaluate(policy, PLAIN.replace(horizon=32, population=ie.Bayesian(taste=[0.6, 0])), method="exact")
    assert other.regret_if_obeyed.mean == pytest.approx(plain.regret.mean, abs=1e-12)
    assert other.verdict == "not-bic"
    assert any("default agent" in note for note in other.notes)
    assert not any("default agent" in note for note in plain.notes)
