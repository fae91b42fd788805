"""Time incentive-env beside its peers in one run, and print the ratios: `python benchmarks/peers.py [PART ...]`.

The sides take turns, after a warm-up that absorbs compilation, and each keeps its best time. That is processor
time, except where cores are compared.
"""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from baselines import (
    bayes_ucb_loop,
    epsilon_greedy_loop,
    gaussian_loop,
    linear_loop,
    numba_loop,
    numpy_loop,
    pymab_run,
    rank_one_loop,
    ucb_loop,
)

import incentive_env as ie
from incentive_env.evaluation.harness import audit_only
from incentive_env.policy.interface import prepared

ID = "IncentivizedBandit-v0"
#: Does some work, and returns how many pulls or steps that was.
Job = Callable[[], int]
Race = tuple[str, Job, Mapping[str, Job]]


def evaluated(policy: object, instance: ie.Instance, worlds: int, workers: int = 1) -> int:
    ie.evaluate(policy, instance, worlds=worlds, method="sampled", workers=workers)
    return instance.horizon * worlds


def audited(policy: ie.Policy, instance: ie.Instance, worlds: int) -> int:
    """The audit's one pass, with none of the replays that a violation or a close call leads to."""
    audit_only(prepared(policy, instance), instance, worlds, 0)
    return instance.horizon * worlds


def equal_arms(arms: int, prior: str = "beta(1,1)") -> ie.Instance:
    return ie.Instance([prior] * arms, 1000)


def thompson(arms: int, worlds: int, workers: int = 1, prior: str = "beta(1,1)") -> int:
    return evaluated("thompson", equal_arms(arms, prior), worlds, workers)


def peer_loop(loop: Callable[..., float], arms: int, worlds: int) -> int:
    loop(arms, 1000, worlds, np.random.default_rng(0))
    return 1000 * worlds


def harness() -> Iterator[Race]:
    for arms in (2, 10):
        sizes = {"Numba loop": (numba_loop, 10_000), "NumPy loop": (numpy_loop, 10_000), "pymab": (pymab_run, 200)}
        peers = {name: partial(peer_loop, loop, arms, size // arms) for name, (loop, size) in sizes.items()}
        yield f"evaluate, Thompson sampling, K = {arms}", partial(thompson, arms, 20_000), peers


def families() -> Iterator[Race]:
    for prior, loop in {"beta(0.5,0.5)": partial(numba_loop, prior=0.5), "normal(0,1)": gaussian_loop}.items():
        for arms in (2, 10):
            peer = partial(peer_loop, loop, arms, 10_000 // arms)
            yield f"the same on {prior}, K = {arms}", partial(thompson, arms, 20_000, 1, prior), {"Numba loop": peer}


class Constant(ie.Policy):
    """It costs nothing itself, so it shows the floor: what playing the worlds and auditing them cost."""

    parallel = True

    def __call__(self, history: ie.History) -> np.ndarray:
        return np.zeros(len(history), np.int64)


def policies() -> Iterator[Race]:
    loops = {
        "greedy": (partial(epsilon_greedy_loop, epsilon=0.0), 20_000),
        "uniform": (partial(epsilon_greedy_loop, epsilon=1.0), 20_000),
        "epsilon-greedy": (partial(epsilon_greedy_loop, epsilon=0.1), 20_000),
        "ucb": (ucb_loop, 10_000),
        "bayes-ucb": (bayes_ucb_loop, 100),
    }
    for arms in (2, 10):
        for policy, (loop, size) in loops.items():
            ours, peer = (
                partial(evaluated, policy, equal_arms(arms), 20_000),
                partial(peer_loop, loop, arms, size // arms),
            )
            yield f"evaluate, `{policy}`, K = {arms}", ours, {"Numba loop": peer}
        peer = partial(peer_loop, loops["greedy"][0], arms, 20_000 // arms)
        floor = partial(audited, Constant(), equal_arms(arms), 20_000)
        yield f"the floor: one pass of a constant policy, K = {arms}", floor, {"Numba loop of greedy": peer}


def linear() -> Iterator[Race]:
    instance = ie.load_scenario("linear")
    prior = instance.arms

    def peer(loop: Callable[..., float]) -> int:
        loop(prior.features, prior.mean, prior.cov, instance.horizon, 4096, np.random.default_rng(0))
        return instance.horizon * 4096

    peers = {"NumPy loop, Cholesky": partial(peer, linear_loop), "NumPy loop, rank-one": partial(peer, rank_one_loop)}
    yield (
        "the audit's pass, Thompson sampling on `linear`",
        partial(audited, ie.make_policy("thompson"), instance, 8192),
        peers,
    )


def step_vector(env: gym.vector.VectorEnv[Any, Any, Any]) -> int:
    actions = np.random.default_rng(0).integers(2, size=(50, env.num_envs))
    env.reset(seed=0)
    for step in range(2000):
        env.step(actions[step % 50])
    return 2000 * env.num_envs


def step_single(env: gym.Env[Any, Any]) -> int:
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(2, size=100_000).tolist():
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return 100_000


def envs() -> Iterator[Race]:
    ours, cartpole = (gym.make_vec(name, num_envs=4096) for name in (ID, "CartPole-v1"))
    yield "vector step, 4,096 worlds", partial(step_vector, ours), {"native CartPole": partial(step_vector, cartpole)}
    yield (
        "gym.make(...).step",
        partial(step_single, gym.make(ID)),
        {"CartPole-v1": partial(step_single, gym.make("CartPole-v1"))},
    )


def ppo() -> Iterator[Race]:
    import torch
    from stable_baselines3 import PPO

    from incentive_env.envs.sb3 import IncentivizedBanditVecEnv

    class Idle(IncentivizedBanditVecEnv):
        """The same spaces, and no work."""

        def reset(self) -> Any:
            observations = self.observation_space.sample() + np.random.default_rng(0).random(
                (self.num_envs, 1), np.float32
            )
            self.result = observations, observations[:, 0], np.zeros(self.num_envs, bool), [{}] * self.num_envs
            return observations

        def step_wait(self) -> Any:
            return self.result

    def train(env: IncentivizedBanditVecEnv) -> int:
        model = PPO("MlpPolicy", env, n_steps=100, batch_size=2048, n_epochs=4, gamma=1.0, seed=0, device="cpu")
        return int(model.learn(3 * 100 * env.num_envs).num_timesteps)

    torch.set_num_threads(1)
    for reward in ("agent", "shaped"):
        ours = partial(train, ie.make_sb3_env(512, reward=reward))
        yield f"PPO, 512 worlds, {reward} reward", ours, {"an env that does nothing": partial(train, Idle(512))}


def cores() -> Iterator[Race]:
    for arms, worlds in ((2, 200_000), (10, 60_000)):
        yield (
            f"evaluate on two cores, K = {arms}",
            partial(thompson, arms, worlds, 2),
            {"one core": partial(thompson, arms, worlds)},
        )


def sampler() -> Iterator[Race]:
    from incentive_env.beliefs.sampler import draw_beta, draw_normals

    rng, ones = np.random.default_rng(0), np.ones(2)
    pulls = rng.integers(100, size=(10_000, 2))
    wins = rng.binomial(pulls, 0.5).astype(float)
    shapes = 1 + wins, 1 + pulls - wins
    yield (
        "Beta draws",
        lambda: sum(draw_beta(ones, ones, pulls, wins, rng).size for _ in range(500)),
        {"Generator.beta": lambda: sum(rng.beta(*shapes).size for _ in range(100))},
    )
    yield (
        "normal draws",
        lambda: sum(draw_normals(pulls.shape, rng).size for _ in range(2000)),
        {"Generator.standard_normal": lambda: sum(rng.standard_normal(pulls.shape).size for _ in range(500))},
    )


def best_speeds(jobs: list[Job], clock: Callable[[], float], repeats: int = 2) -> list[float]:
    speeds = np.zeros((repeats + 1, len(jobs)))
    for repeat, place in np.ndindex(speeds.shape):
        start = clock()
        speeds[repeat, place] = jobs[place]() / (clock() - start)
    return [float(speed) for speed in speeds[1:].max(axis=0)]


def millions(speed: float) -> str:
    return f"{float(f'{speed / 1e6:.3g}'):,g}M"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (harness, families, policies, linear, envs, ppo, cores, sampler)}
    print("| Work | Ours, per second | Peer | Its speed | Ratio |\n|---|---|---|---|---|")
    for part in sys.argv[1:] or parts:
        for work, job, peers in parts[part]():
            own, *others = best_speeds(
                [job, *peers.values()], time.perf_counter if part == "cores" else time.process_time
            )
            for peer, speed in zip(peers, others, strict=True):
                print(f"| {work} | {millions(own)} | {peer} | {millions(speed)} | {own / speed:.2f} |", flush=True)
