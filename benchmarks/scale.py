"""Time and peak memory of `evaluate` as worlds, rounds and arms grow: `python benchmarks/scale.py`.

Each size runs Thompson sampling on equal Beta priors, in a process of its own, on every core.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import incentive_env as ie

# Worlds, rounds and arms: a base, ten times each of its sizes, and then two extremes.
SIZES = [
    (20_000, 1000, 4),
    (200_000, 1000, 4),
    (20_000, 10_000, 4),
    (20_000, 1000, 40),
    (1_000_000, 1000, 10),
    (1000, 1_000_000, 2),
]


def measure(worlds: int, rounds: int, arms: int) -> str:
    ie.evaluate("thompson", ie.Instance(["beta(1,1)"] * arms, 10), worlds=100, method="sampled")
    start = time.process_time()
    ie.evaluate("thompson", ie.Instance(["beta(1,1)"] * arms, rounds), worlds=worlds, method="sampled")
    seconds, kilobytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"| {worlds:,} | {rounds:,} | {arms} | {seconds:.1f} | {kilobytes / 1000:,.0f} |"


if __name__ == "__main__":
    print("| Worlds | Rounds | Arms | Processor seconds | Peak MB |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for size in SIZES:
            print(pool.submit(measure, *size).result(), flush=True)
