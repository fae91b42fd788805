"""How close track-record agents come to agents who know the policy: `python benchmarks/agreement.py [vector|single]`.

Each figure is the ratio of two regrets on the same worlds with the same draws: in the env with default settings,
and in the env to which the policy was announced. It is given as the mean over seeds, with the range.
"""

import sys
from typing import Any

import gymnasium as gym
import numpy as np

import incentive_env as ie

ID = "IncentivizedBandit-v0"
POLICIES = ["greedy", "thompson", "epsilon-greedy", "bic-thompson"]
INSTANCES = {
    "newcomer": ie.SCENARIOS["newcomer"],
    "trio, T = 100": ie.Instance(ie.SCENARIOS["trio"].arms, 100),
    "weak priors": ie.Instance(["beta(2,1)", "beta(1,1)", "beta(1,2)"], 100),
}


def regret(env: Any, policy: ie.Policy, episodes: int, seed: int) -> float:
    predictor, total = ie.as_predictor(policy, env), 0.0
    for episode in range(episodes):
        observation, _ = env.reset(seed=None if episode else seed, options={"keep_record": True})
        for _ in range(env.unwrapped.instance.horizon):
            observation, _, _, _, info = env.step(predictor.predict(observation)[0])
        total += np.mean(info["regret"])
    return total


def first_episode(instance: ie.Instance, policy: ie.Policy, seeds: int = 20) -> list[float]:
    announced = gym.make_vec(ID, 4096, scenario=instance, announce=policy)
    return [
        regret(gym.make_vec(ID, 4096, scenario=instance), policy, 1, seed) / regret(announced, policy, 1, seed)
        for seed in range(seeds)
    ]


def settled(instance: ie.Instance, policy: ie.Policy, before: str | None, seeds: int = 2) -> list[float]:
    """Over 300 episodes, after 300 of this policy, or after 500 of the policy `before` and 2,000 of this one."""
    announced, ratios = gym.make(ID, scenario=instance, announce=policy), []
    for seed in range(0, 3 * seeds, 3):
        env = gym.make(ID, scenario=instance)
        if before:
            regret(env, ie.make_policy(before), 500, seed)
        regret(env, policy, 2000 if before else 300, seed + 1)
        ratios.append(regret(env, policy, 300, seed + 2) / regret(announced, policy, 300, seed + 2))
    return ratios


def show(name: str, ratios: list[float]) -> None:
    print(f"{name}: {np.mean(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})", flush=True)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["vector", "single"]
    for place, text in enumerate(POLICIES):
        policy = ie.make_policy(text)
        for name, instance in INSTANCES.items():
            if "vector" in parts:
                show(f"{text}, {name}, first episode of 4,096 worlds", first_episode(instance, policy))
            if "single" in parts:
                show(f"{text}, {name}, single env", settled(instance, policy, None))
                show(
                    f"{text}, {name}, single env after {POLICIES[place - 1]}",
                    settled(instance, policy, POLICIES[place - 1]),
                )
        if "vector" in parts:
            show(f"{text}, trio, first episode of 4,096 worlds", first_episode(ie.SCENARIOS["trio"], policy))
