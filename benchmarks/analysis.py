"""CPU seconds of `analyze` on random instances, by prior family: `python benchmarks/analysis.py [FAMILY...]`."""

import math
import sys
import time

import numpy as np

import incentive_env as ie

RNG = np.random.default_rng(0)
FAMILIES = {
    "Beta": lambda: f"beta({RNG.uniform(1, 8):.2f},{RNG.uniform(1, 8):.2f})",
    "click rates": lambda: f"beta({RNG.uniform(1, 4):.2f},{RNG.uniform(100, 300):.0f})",
    "normal": lambda: f"normal({RNG.uniform(0, 1):.2f},{RNG.uniform(0.5, 2):.2f})",
    "discrete": lambda: f"discrete({{{RNG.uniform(0, 0.3):.2f}:0.4,0.5:0.2,{RNG.uniform(0.6, 1):.2f}:0.4}})",
    "uniform": lambda: f"uniform({RNG.uniform(0, 0.3):.2f},{RNG.uniform(0.6, 1):.2f})",
    "truncated normal": lambda: f"truncnorm({RNG.uniform(0.3, 0.7):.2f},{RNG.uniform(0.1, 0.3):.2f})",
}


def seconds(family: str, arms: int) -> float:
    instance, start = ie.Instance([FAMILIES[family]() for _ in range(arms)], 1000), time.process_time()
    analysis = ie.theory.analyze(instance)
    if None in (analysis.padding, analysis.lower_bound, analysis.warm_start, analysis.schedule):
        print(f"{family}, {arms} arms: {analysis.missing}", file=sys.stderr)
    return time.process_time() - start


if __name__ == "__main__":
    seconds("uniform", 3)  # Load the libraries first.
    print("| Priors, each drawn at random | 5 arms, worst of five | 50 arms | 500 arms | Exponent of K |")
    print("|---|---|---|---|---|")
    for name in sys.argv[1:] or FAMILIES:
        few, some, many = max(seconds(name, 5) for _ in range(5)), seconds(name, 50), seconds(name, 500)
        print(f"| {name} | {few:.1f} | {some:.1f} | {many:.0f} | {math.log10(many / some):.1f} |", flush=True)
