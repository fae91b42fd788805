"""Short runs that fail if learning breaks. The bars are far from what any seed scores, so none had to be chosen."""

import pytest

import incentive_env as ie

INSTANCE = ie.Instance(["beta(6,4)", "beta(1,1)"], 30)


@pytest.fixture(scope="module")
def halfway():
    """From the regret of greedy to that of the best BIC policy."""
    return sum(ie.evaluate(policy, INSTANCE).regret.mean for policy in ("greedy", "optimal")) / 2


def test_default_ppo_learns_to_explore_and_ends_obeyed(halfway):
    report = ie.evaluate("ppo", INSTANCE)
    assert "final weights" in report.notes[1]
    assert report.regret.mean < halfway
    assert report.obedience > 0.99


@pytest.mark.parametrize("text", ["a2c(shielded, steps=300_000)", "dqn(shielded, steps=150_000)"])
def test_the_shielded_recipe_learns_to_explore(halfway, text):
    report = ie.evaluate(text, INSTANCE)
    assert report.regret.mean < halfway
    assert report.verdict == "bic"
