"""The figures in docs/optimum.md: `python benchmarks/optimum.py [index] [solver] [sampling]`, in CPU seconds."""

import sys
import time

import numpy as np

import incentive_env as ie
from incentive_env.model.scenarios import SCENARIOS
from incentive_env.optimum import bayes_optimal_regret, least_sample_complexity, optimal_bic

NEWCOMER = SCENARIOS["newcomer"]
SKEPTICAL = [ie.Bayesian(0.5), ie.Bayesian(0.5, beliefs=["beta(7,4)", "beta(1,1)"])]
# Instances, each with a budget.
SOLVED = [
    (NEWCOMER, 0),
    (NEWCOMER.replace(horizon=200), 0),
    (SCENARIOS["skeptics"].replace(horizon=100), 0),
    (SCENARIOS["trio"].replace(horizon=30), 0),
    (ie.Instance(["beta(28,12)", "beta(1,1)"], 100), 0),
    (ie.Instance(["beta(28,12)", "beta(1,1)"], 100), 0.001),
    (NEWCOMER.replace(population=SKEPTICAL), 0),
]


def index() -> None:
    rng, excess = np.random.default_rng(0), []
    for arms in rng.choice([2, 3], 100):
        priors = [f"beta({a:.1f},{b:.1f})" for a, b in np.exp(rng.uniform(-0.5, 2.3, (arms, 2)))]
        instance = ie.Instance(priors, int(rng.integers(10, 60) if arms == 2 else rng.integers(8, 20)))
        regret = ie.evaluate("index", instance, method="exact").regret_if_obeyed.mean
        excess.append(regret / bayes_optimal_regret(instance) - 1)
    print(f"above Bayes-optimal on 100 random instances: mean {np.mean(excess):.3%}, worst {max(excess):.3%}")


def solver() -> None:
    optimal_bic(NEWCOMER.replace(horizon=10, population=SKEPTICAL))  # Compile first.
    for instance, budget in SOLVED:
        start, optimum = time.process_time(), optimal_bic(instance, budget)
        seconds, bayes = time.process_time() - start, bayes_optimal_regret(instance)
        gap = optimum.regret - optimum.lower_bound
        print(f"{instance}, budget {budget}:")
        print(f"    {bayes:.5f} -> {optimum.regret:.5f}, gap {gap:.0e}, {seconds:.1f} s", flush=True)


def sampling() -> None:
    for name in ["newcomer", "incumbent", "skeptics", "trio"]:
        start = time.process_time()
        try:
            answer = str(least_sample_complexity(SCENARIOS[name]))
        except ie.InputError as refusal:
            answer = str(refusal)
        print(f"{name}: {answer}, {time.process_time() - start:.1f} s", flush=True)


if __name__ == "__main__":
    for part in (solver, sampling, index):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
