"""Short seeded runs that fail if learning breaks."""

import pytest

import incentive_env as ie
from agents.rl import ppo


def test_shaped_ppo_learns_to_explore_and_be_obeyed():
    """Greedy has regret 4.9, and an untrained policy 9.1.

    About one run in seven falls short at this budget, and rounding on another processor decides which, so a second
    seed stands by.
    """
    learners = (ppo("shaped", steps=1_200_000, gae_lambda=0.5, seed=seed) for seed in (0, 1))
    reports = (ie.evaluate(learner, "newcomer", method="sampled", worlds=10_000) for learner in learners)
    assert any(report.regret.mean < 4.2 and report.obedience > 0.95 for report in reports)


@pytest.mark.parametrize(
    "text",
    [
        "ppo(shielded, steps=150_000)",
        "a2c(shielded, steps=300_000)",
        "dqn(shielded, steps=150_000)",
    ],
)
def test_the_shielded_recipe_closes_most_of_the_gap_from_greedy_to_the_index(text):
    instance = ie.Instance(["beta(6,4)", "beta(1,1)"], 30)
    greedy, learnt, index = (ie.evaluate(one, instance) for one in ("greedy", text, "shielded-index"))
    assert learnt.regret.mean < (greedy.regret.mean + index.regret.mean) / 2
    assert learnt.verdict != "not-bic"
