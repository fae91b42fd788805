"""How close track-record agents come to agents who know the policy: `python benchmarks/agreement.py [PART ...]`.

The parts are `obedience`, `violators`, `vector` and `single`; all four take about half an hour on one core. A ratio
is of two regrets on the same worlds with the same draws: in the env with default settings, and in the env to which
the policy was announced. It is given as the mean over seeds, with the range.
"""

import sys
from typing import Any

import gymnasium as gym
import numpy as np

import incentive_env as ie
from incentive_env.support.arrays import Floats

ID = "IncentivizedBandit-v0"
POLICIES = ["greedy", "thompson", "epsilon-greedy", "bic-thompson"]
INSTANCES = {
    "newcomer": ie.SCENARIOS["newcomer"],
    "weak priors": ie.Instance(["beta(2,1)", "beta(1,1)", "beta(1,2)"], 100),
    **{f"{name}, T = 100": ie.SCENARIOS[name].replace(horizon=100) for name in ("trio", "ladder", "courses")},
}


def play(env: Any, policy: ie.Policy, episodes: int, seed: int, measure: str = "regret") -> Floats:
    """Each episode's mean `measure` over its worlds."""
    predictor, means = ie.as_predictor(policy, env), []
    for episode in range(episodes):
        observation, _ = env.reset(seed=None if episode else seed, options={"keep_record": True})
        for _ in range(env.unwrapped.instance.horizon):
            observation, _, _, _, info = env.step(predictor.predict(observation)[0])
        means.append(np.mean(info[measure]))
    return np.array(means)


def show(name: str, ratios: list[float]) -> None:
    print(f"{name}: {np.mean(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})", flush=True)


def obedience() -> None:
    """BIC policies, from the first episode on."""
    for name, instance in ie.SCENARIOS.items():
        for text in ("greedy", "bic-thompson", "shielded-index"):
            try:
                (policy := ie.make_policy(text)).check(instance)
            except ie.InputError:
                continue
            for worlds, episodes in ((1, 300), (8, 300), (64, 10), (512, 3)):
                shares = play(gym.make_vec(ID, worlds, scenario=instance), policy, episodes, 0, "obedience")
                print(f"{text}, {name}, {worlds} worlds: {shares.min():.2%} obeyed in the worst episode", flush=True)


def violators(seeds: int = 5) -> None:
    """Policies that are not BIC, in episodes 10 to 300 of a single env."""
    for text in ("thompson", "ucb", "bayes-ucb", "uniform"):
        policy, ratios = ie.make_policy(text), []
        announced = gym.make(ID, announce=policy)
        for seed in range(seeds):
            found, true = (play(env, policy, 300, seed)[9:].sum() for env in (gym.make(ID), announced))
            ratios.append(found / true)
        show(f"{text}, newcomer, episodes 10 to 300", ratios)


def vector(seeds: int = 20) -> None:
    """The first episode of 4,096 worlds."""
    for text in POLICIES:
        for name, instance in INSTANCES.items():
            policy, ratios = ie.make_policy(text), []
            announced = gym.make_vec(ID, 4096, scenario=instance, announce=policy)
            for seed in range(seeds):
                found = play(gym.make_vec(ID, 4096, scenario=instance), policy, 1, seed)
                ratios.append(found.sum() / play(announced, policy, 1, seed).sum())
            show(f"{text}, {name}, first episode of 4,096 worlds", ratios)


def single(seeds: int = 2) -> None:
    """300 episodes of a single env: after 300 of the same policy, or after 500 of another and 2,000 of this one."""
    for text, before in zip(POLICIES, np.roll(POLICIES, 1).tolist(), strict=True):
        for name, instance in INSTANCES.items():
            policy, settled, changed = ie.make_policy(text), [], []
            announced = gym.make(ID, scenario=instance, announce=policy)
            for seed in range(0, 3 * seeds, 3):
                true = play(announced, policy, 300, seed + 2).sum()
                play(env := gym.make(ID, scenario=instance), policy, 300, seed + 1)
                settled.append(play(env, policy, 300, seed + 2).sum() / true)
                play(env := gym.make(ID, scenario=instance), ie.make_policy(before), 500, seed)
                play(env, policy, 2000, seed + 1)
                changed.append(play(env, policy, 300, seed + 2).sum() / true)
            show(f"{text}, {name}, single env", settled)
            show(f"{text}, {name}, single env after {before}", changed)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (obedience, violators, vector, single)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
