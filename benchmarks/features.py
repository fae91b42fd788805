"""Nanoseconds of processor time per pull in `evaluate`, by policy and prior family: `python benchmarks/features.py`.

A policy that is not BIC is played up to four times, and that is included. Preparing a policy is not.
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
}
POLICIES = ["greedy", "epsilon-greedy", "ucb", "bayes-ucb", "thompson", "bic-thompson", "hidden-exploration", "index"]
WORLDS, HORIZON = 4096, 300

if __name__ == "__main__":
    print("| Policy |", " | ".join(INSTANCES), "|\n" + "|---" * (len(INSTANCES) + 1) + "|")
    for name in sys.argv[1:] or POLICIES:
        costs = []
        for arms in INSTANCES.values():
            instance = ie.Instance(arms, HORIZON)
            policy = prepared(ie.make_policy(name), instance)
            ie.evaluate(policy, instance, worlds=2, method="sampled")
            start = time.process_time()
            ie.evaluate(policy, instance, worlds=WORLDS, method="sampled", workers=1)
            costs.append((time.process_time() - start) / (WORLDS * HORIZON) * 1e9)
        print(f"| `{name}` |", " | ".join(f"{cost:,.0f}" for cost in costs), "|", flush=True)
