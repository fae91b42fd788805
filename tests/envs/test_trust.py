"""Agents trust until they have proof, for as long as it stays in the record."""

import gymnasium as gym
import numpy as np
import pytest

import incentive_env as ie

ID = "IncentivizedBandit-v0"
NEWCOMER = ["beta(6,4)", "beta(1,1)"]


def greedy_but_in_round_12(history):
    """Arm 1 is better in some histories by then, so only a bet can show that this is not BIC."""
    return np.ones(len(history), int) if history.round == 12 else history.mean.argmax(axis=1)


def obeyed(env, actions):
    env.reset()
    return [env.step(action)[4]["obeyed"] for action in actions]


@pytest.mark.parametrize("policy", ["greedy", "bic-thompson", "shielded-index"])
def test_bic_policies_are_obeyed_from_the_first_episode_among_many_arms(play, policy):
    policy = ie.make_policy(policy)
    for worlds in (1, 8, 64):
        assert (play(gym.make_vec(ID, worlds, scenario="courses", horizon=30), policy, 12)["obedience"] == 1).all()


def test_an_impossible_recommendation_ends_trust_from_its_round_until_it_leaves_the_record():
    env = gym.make(ID, arms=NEWCOMER, horizon=12, memory=8)
    env.reset(seed=0)
    late, early_and_late = [0] * 11 + [1], [0, 1] + [0] * 9 + [1]
    assert all(obeyed(env, late))
    assert obeyed(env, early_and_late) == [action == 0 for action in early_and_late]
    forgiven = [obeyed(env, late)[-1] for _ in range(12)]
    assert not any(forgiven[:8])
    assert all(forgiven[-2:])


def test_a_bet_ends_trust_once_enough_worlds_have_been_seen(play):
    refused = ~play(gym.make_vec(ID, 10, arms=NEWCOMER, horizon=12), greedy_but_in_round_12, 60)["obeyed"].any(axis=1)
    assert 0 < refused.argmax() < 20
    assert refused[refused.argmax() :].all()


def test_a_single_env_follows_a_change_of_policy(play):
    instance = ie.Instance(NEWCOMER, 15)
    env = gym.make(ID, scenario=instance, memory=100)
    assert play(env, "thompson", 150)["obedience"][50:].mean() == pytest.approx(
        ie.evaluate("thompson", instance).obedience, abs=0.06
    )
    assert (play(env, "optimal", 200, seed=None)["obedience"][130:] == 1).all()


@pytest.mark.parametrize("worlds", [1, 2000])
def test_a_broken_announcement_is_dropped(play, worlds):
    instance, episodes = ie.Instance(NEWCOMER, 40), 30 if worlds == 1 else 2
    announced, plain = (gym.make_vec(ID, worlds, scenario=instance, announce=one) for one in ("bic-thompson", None))
    broken, unannounced = (play(envs, "thompson", episodes)["regret"][episodes // 2 :] for envs in (announced, plain))
    assert broken.mean() == pytest.approx(unannounced.mean(), rel=0.02)
    # A seed brings the announcement back.
    assert (play(announced, "bic-thompson")["obedience"] == 1).all()


def test_announced_violations_do_not_break_an_announcement(play):
    envs = gym.make_vec(ID, 2000, arms=NEWCOMER, horizon=20, announce="thompson")
    # Only an announcement that was worked out exactly has no evidence behind it.
    assert not play(envs, "thompson", 3)["evidence"].any()
    assert not play(envs, "greedy", 3)["evidence"].any()


def test_a_new_violation_breaks_the_announcement_of_a_policy_that_has_others(play):
    def also_in_round_1(history):
        return np.ones(len(history), int) if history.round == 1 else greedy_but_in_round_12(history)

    envs = gym.make_vec(ID, 1000, arms=NEWCOMER, horizon=12, announce=greedy_but_in_round_12)
    assert (play(envs, greedy_but_in_round_12, 2)["evidence"] > 10_000).all()
    assert (play(envs, also_in_round_1, 2)["evidence"] <= 1500).all()
