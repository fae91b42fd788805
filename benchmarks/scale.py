"""Time and peak memory of every feature at one size and at ten times it: `python benchmarks/scale.py [WORD ...]`.

Words choose the rows whose titles contain them. The priors are random, so no row is one that the code was tuned on.
Each row runs in a process of its own, on one core, after a warm-up that absorbs compilation.
"""

import contextlib
import io
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

import incentive_env as ie
from incentive_agents.shield import shielded_index
from incentive_env.cli.main import main

WORLDS = 4096


def betas(arms: int) -> list[str]:
    rng = np.random.default_rng(arms)
    return [f"beta({a:.3f},{b:.3f})" for a, b in rng.uniform(2, 4, (arms, 2))]


def mixture(components: int) -> ie.Mixture:
    priors = betas(3 * components)
    return ie.Mixture([(1 / components, priors[place::components]) for place in range(components)])


def linear(arms: int, dimensions: int = 4) -> ie.Linear:
    rng = np.random.default_rng(arms)
    return ie.Linear(rng.normal(size=(arms, dimensions)), rng.normal(0, 0.2, dimensions), np.eye(dimensions))


def evaluate(policy: str, arms: object, horizon: int = 100, worlds: int = WORLDS, **settings: Any) -> ie.Report:
    return ie.evaluate(policy, ie.Instance(arms, horizon, **settings), worlds=worlds, method="sampled", workers=1)


def play(policy: str, arms: object, horizon: int = 100, worlds: int = WORLDS, **settings: Any) -> None:
    """One pass with agents who always obey, so that the time does not depend on what an audit finds."""
    evaluate(policy, arms, horizon, worlds, population="trusting", **settings)


def types(count: int) -> list[ie.Bayesian]:
    return [ie.Bayesian(1 / count, tolerance=0.01 * place) for place in range(count)]


def step(worlds: int, arms: object, reward: str = "agent") -> None:
    env = gym.make_vec("IncentivizedBandit-v0", num_envs=worlds, arms=arms, horizon=100, reward=reward)
    env.reset(seed=0)
    for actions in np.random.default_rng(0).integers(env.single_action_space.n, size=(100, worlds)):
        env.step(actions)


def serve(visitors: int) -> None:
    server = shielded_index().fit(ie.Instance(betas(2), 20)).serve(rng=0)
    for visitor in range(visitors):
        server.record(server.recommend(), reward=visitor % 2)


def ratings(items: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    trials = rng.integers(1, 200, items)
    successes = rng.binomial(trials, rng.beta(3, 4, items))
    return pd.DataFrame({"group": rng.integers(5, size=items), "successes": successes, "trials": trials})


def command(name: str, arms: list[str], *options: object) -> None:
    """In this process, so without Python's start and the imports."""
    arguments = [name, *map(str, options), *(f"--arm={prior}" for prior in arms)]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        if name == "fit":
            ratings(int(arguments.pop(1))).to_csv("log.csv", index=False)
        assert main(arguments) == 0


SAMPLED = ("--worlds", WORLDS, "--workers", 1)
# A row's title ends with what grows. Then come its smaller size, and the work.
ROWS: dict[str, tuple[int, Callable[[int], object]]] = {
    "`evaluate`: worlds": (20_000, lambda n: evaluate("thompson", ["beta(2,3)"] * 4, worlds=n)),
    "`evaluate`: rounds": (500, lambda n: evaluate("thompson", ["beta(2,3)"] * 4, n)),
    "`evaluate`: arms": (10, lambda n: evaluate("greedy", betas(n))),
    "`evaluate`, not BIC: worlds": (4096, lambda n: evaluate("thompson", betas(4), worlds=n)),
    "`evaluate`, exact: rounds": (10, lambda n: ie.evaluate("index", ie.Instance(betas(2), n), method="exact")),
    "`evaluate`: agent types": (2, lambda n: evaluate("greedy", betas(4), population=types(n))),
    "`evaluate`, `paid`: rounds": (50, lambda n: evaluate("paid(thompson)", betas(4), n)),
    "`thompson`: batch": (10**5, lambda n: play("thompson", betas(4), 20, batch=n)),
    "`index`, by quadrature: batch": (
        10**5,
        lambda n: play("index", ["uniform(0,0.8)", "truncnorm(0.4,0.2)"], 20, batch=n),
    ),
    "`thompson`, mixture: components": (3, lambda n: play("thompson", mixture(n))),
    "`thompson`, linear: arms": (30, lambda n: play("thompson", linear(n), 50)),
    "`thompson`, linear: dimensions": (3, lambda n: play("thompson", linear(40, n), 20)),
    "`index`, noiseless: arms": (4, lambda n: play("index", [f"normal({arm / n},1,noise=0)" for arm in range(n)])),
    "Vector env: worlds": (4096, lambda n: step(n, betas(4))),
    "Vector env, shaped reward: arms": (3, lambda n: step(512, betas(n), "shaped")),
    "Shield's fit: rounds": (100, lambda n: shielded_index().fit(ie.Instance(betas(3), n))),
    "Shield's fit: arms": (5, lambda n: shielded_index().fit(ie.Instance(betas(n), 30))),
    "Server: visitors": (5000, serve),
    "`optimal_bic`: rounds": (10, lambda n: ie.theory.optimal_bic(ie.Instance(betas(2), n))),
    "`fit_priors`: items": (50_000, lambda n: ie.fit_priors(ratings(n))),
    "`sweep`: seeds": (
        2,
        lambda n: ie.sweep(["greedy"], ie.Instance(betas(4), 100), range(n), worlds=WORLDS, workers=1),
    ),
    "`stress`: rounds": (20, lambda n: ie.stress(["greedy"], ie.Instance(betas(4), n), worlds=WORLDS, workers=1)),
    "Command `evaluate --out`: rounds": (
        100,
        lambda n: command("evaluate", betas(4), "greedy", "--horizon", n, "--out", Path("saved"), *SAMPLED),
    ),
    "Command `bench`: rounds": (20, lambda n: command("bench", betas(3), "--horizon", n, *SAMPLED)),
    "Command `analyze`: arms": (10, lambda n: command("analyze", betas(n))),
    "Command `train`, a shield: rounds": (
        30,
        lambda n: command("train", betas(5), "shielded-index", "--horizon", n, "--out", "shield.json"),
    ),
    "Command `fit`: items": (50_000, lambda n: command("fit", [], n, "log.csv", "--out", "fitted.toml")),
}


def measure(title: str) -> str:
    size, work = ROWS[title]
    work(size + 1)
    seconds, megabytes = [], []
    for scale in (1, 10):
        start = time.process_time()
        work(scale * size)
        seconds.append(time.process_time() - start)
        megabytes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
    times = f"{seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[1] / seconds[0]:.1f}"
    return f"| {title} | {size:,} | {times} | {megabytes[0]:,.0f} | {megabytes[1]:,.0f} |"


if __name__ == "__main__":
    print("| Work: what grows | Size | Seconds | At ten times | Ratio | Peak MB | At ten times |\n" + "|---" * 7 + "|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for title in ROWS:
            if not sys.argv[1:] or any(word in title for word in sys.argv[1:]):
                print(pool.submit(measure, title).result(), flush=True)
