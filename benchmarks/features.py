"""Nanoseconds of processor time per pull in `evaluate`, by policy and prior family: `python benchmarks/features.py`.

Agents always obey, so each figure is one pass through the worlds, with its tallies. Preparing a policy is left out.
"""

import sys
import time

import incentive_env as ie
from incentive_env.policy.interface import prepared

INSTANCES = {
    "3 Beta": ["beta(5,3)", "beta(3,3)", "beta(1.5,2)"],
    "30 Beta": [f"beta({2 + arm / 100},2)" for arm in range(30)],
    "3 sparse Beta": ["beta(0.6,0.5)", "beta(0.5,0.5)", "beta(0.4,0.5)"],
    "3 normal": ["normal(1,2)", "normal(0.5,1,noise=3)", "normal(0,2)"],
    "3 discrete": ["discrete({0.2:0.4,0.8:0.6})", "discrete({0.1:0.5,0.9:0.5})", "discrete({0.3:0.6,0.5:0.2,0.7:0.2})"],
    "3 by quadrature": ["truncnorm(0.6,0.2)", "uniform(0.2,0.8)", "uniform(0.1,0.7)"],
    "3 noiseless": ["uniform(0,3,noise=0)", "normal(1,2,noise=0)", "uniform(-2,3,noise=0)"],
    "Mixture of 2 x 3 Beta": ie.Mixture(
        [(0.7, ["beta(5,3)", "beta(3,3)", "beta(2,4)"]), (0.3, ["beta(2,4)", "beta(4,3)", "beta(5,2)"])]
    ),
    "3 jointly normal": ie.MultiNormal([0.5, 0.2, 0], [[1, 0.3, -0.2], [0.3, 1, 0.5], [-0.2, 0.5, 2]]),
}
POLICIES = ["greedy", "epsilon-greedy", "ucb", "bayes-ucb", "thompson", "bic-thompson", "hidden-exploration", "index"]
WORLDS, HORIZON = 8192, 200

if __name__ == "__main__":
    print("| Policy |", " | ".join(INSTANCES), "|\n" + "|---" * (len(INSTANCES) + 1) + "|")
    for name in sys.argv[1:] or POLICIES:
        costs = []
        for arms in INSTANCES.values():
            instance = ie.Instance(arms, HORIZON, population="trusting")
            try:
                policy = prepared(ie.make_policy(name), instance)
            except ie.InputError:
                costs.append("refused")
                continue
            ie.evaluate(policy, instance, worlds=100, method="sampled")
            start = time.process_time()
            ie.evaluate(policy, instance, worlds=WORLDS, method="sampled", workers=1)
            costs.append(f"{(time.process_time() - start) / (WORLDS * HORIZON) * 1e9:,.0f}")
        print(f"| `{name}` |", " | ".join(costs), "|", flush=True)
