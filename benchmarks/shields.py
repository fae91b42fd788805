"""The figures in docs/shield.md: `python benchmarks/shields.py regret|small|explorer|obedience`.

`obedience [POLICY SEEDS SCENARIO...]` plays 200,000 worlds for each fit, which takes about an hour for each policy.
"""

import sys
import time

import gymnasium as gym
import numpy as np

import incentive_env as ie
from incentive_env.optimum import least_sample_complexity, optimal_bic
from incentive_env.policy.interface import prepared

BASELINES = ["greedy", "bic-thompson", "hidden-exploration"]
SHIELDS = ["shielded-index", "shielded-thompson", "shielded-explorer"]


def regret() -> None:
    for scenario in ie.SCENARIOS:
        for name in BASELINES + SHIELDS:
            policy, started = ie.make_policy(name), time.process_time()
            prepared(policy, ie.SCENARIOS[scenario])
            fitting = f"(prepared in {time.process_time() - started:.1f} s)"
            report = ie.evaluate(policy, scenario, workers=1)
            error = report.regret.high - report.regret.mean
            print(f"{scenario} {name}: {report.regret.mean:.4f} +- {error:.2f}, {report.verdict} {fitting}", flush=True)


def random_prior(rng: np.random.Generator) -> str:
    low, high = np.sort(rng.choice(np.arange(1, 20), 2, replace=False)) / 20
    chance, beta = rng.integers(1, 10) / 10, "beta({:.2f},{:.2f})".format(*np.exp(rng.uniform(-1, 2.7, 2)))
    return str(
        rng.choice([beta, beta, f"uniform({low},{high})", f"discrete({{{low}:{chance},{high}:{1 - chance:.1f}}})"])
    )


def small() -> None:
    """How far `shielded-index` is above the certified lower bound, on random instances."""
    rng, excess = np.random.default_rng(2), []
    for arms in rng.choice([2, 3], 500):
        instance = ie.Instance([random_prior(rng) for _ in range(arms)], int(rng.integers(8, 51 if arms == 2 else 18)))
        report = ie.evaluate("shielded-index", instance, method="exact")
        assert report.verdict == "bic"
        excess.append((report.regret.mean + 1e-9) / (optimal_bic(instance).lower_bound + 1e-9) - 1)
    print(f"mean {np.mean(excess):.2%}, worst {max(excess):.2%}")


def explorer() -> None:
    for first in ("beta(2,1)", "beta(3,2)", "beta(6,4)", "beta(12,8)"):
        instance = ie.Instance([first, "beta(1,1)"], 30)
        rounds = ie.evaluate("shielded-explorer", instance).all_explored_by
        print(f"{instance}: {rounds} rounds, and the least possible is {least_sample_complexity(instance)}")
    long_trio = ie.Instance(ie.SCENARIOS["trio"].arms, 1000)
    rounds = ie.evaluate("shielded-explorer", "trio").all_explored_by
    print(f"trio: {rounds} rounds, and initial sampling takes {ie.evaluate('bic-thompson', long_trio).all_explored_by}")


def obedience(name: str = "shielded-index", seeds: str = "10", *scenarios: str) -> None:
    for seed in range(int(seeds)):
        for scenario in scenarios or ie.SCENARIOS:
            envs = gym.make_vec("IncentivizedBandit-v0", 200_000, scenario=scenario)
            predictor = ie.as_predictor(f"{name}(seed={seed})", envs)
            observations, info = envs.reset(seed=seed)
            for _ in range(ie.SCENARIOS[scenario].horizon):
                observations, _, _, _, info = envs.step(predictor.predict(observations)[0])
            obeyed, regret = info["obedience"].mean(), info["regret"].mean()
            print(f"{scenario} {name} seed {seed}: obeyed {obeyed:.5%}, regret {regret:.3f}", flush=True)


if __name__ == "__main__":
    {part.__name__: part for part in (regret, small, explorer, obedience)}[sys.argv[1]](*sys.argv[2:])
