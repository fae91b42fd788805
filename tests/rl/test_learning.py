"""Short seeded runs that fail if learning breaks."""

import pytest

import incentive_env as ie
from incentive_agents.rl import ppo


def test_shaped_ppo_learns_to_explore_and_be_obeyed():
    """Greedy has regret 4.9, and an untrained policy 9.1. At this small budget a low `gae_lambda` is steadier."""
    report = ie.evaluate(ppo("shaped", steps=1_200_000, gae_lambda=0.5), "newcomer", method="sampled", worlds=10_000)
    assert report.regret.mean < 4.2
    assert report.obedience > 0.95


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
