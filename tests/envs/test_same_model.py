"""Stepping the env gives the equilibrium that the exact engine computes."""

import gymnasium as gym
import numpy as np
import pytest

import incentive_env as ie

ID = "IncentivizedBandit-v0"
POLICIES = ["greedy", "thompson", "epsilon-greedy", "bic-thompson"]
INSTANCES = [ie.Instance(["beta(6,4)", "beta(1,1)"], 40), ie.Instance(["beta(3,2)", "beta(1,1)", "beta(1,1)"], 20)]


def episode(env, predictor, **reset):
    observation, _ = env.reset(**reset)
    for _ in range(env.unwrapped.instance.horizon):
        observation, _, _, _, info = env.step(predictor.predict(observation)[0])
    return info["regret"]


@pytest.mark.parametrize("instance", INSTANCES, ids=["two", "three"])
@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("announced", [True, False])
def test_the_first_episode_of_a_vector_env(name, instance, announced):
    policy = ie.make_policy(name)
    envs = gym.make_vec(ID, 4096, scenario=instance, announce=policy if announced else None)
    regret = np.mean([episode(envs, ie.as_predictor(policy, envs), seed=seed) for seed in range(6)])
    assert regret == pytest.approx(ie.evaluate(policy, instance, method="exact").regret.mean, rel=0.05)


def test_a_single_env_settles_and_follows_a_change_of_policy():
    instance = ie.Instance(["beta(6,4)", "beta(1,1)"], 12)
    env = gym.make(ID, scenario=instance)
    env.reset(seed=0)
    for name, episodes in (("greedy", 300), ("thompson", 1000), ("greedy", 1000)):
        predictor, truth = ie.as_predictor(name, env), ie.evaluate(name, instance)
        for _ in range(episodes):
            episode(env, predictor)
        agreed = env.unwrapped.core.state.decisions.response == truth.response
        assert agreed[truth.rounds.told > 0].all()
