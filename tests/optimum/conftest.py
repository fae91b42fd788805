"""An independent answer: the linear program over state-action probabilities, solved by HiGHS."""

import itertools
from functools import partial

import numpy as np
import pytest
from scipy import optimize, sparse

from incentive_env import Instance


def _best_value(posterior_moments, instance, incentives=True, sampling=False):
    """The most expected reward, or with `sampling` the best chance of sampling every explorable arm."""
    arms, horizon = instance.num_arms, instance.horizon
    pulls = np.arange(horizon)[:, None]
    means = [posterior_moments(prior, pulls, np.minimum(pulls, pulls.T))[0] for prior in instance.arms]
    rows, layer = {((0, 0),) * arms: 0}, [((0, 0),) * arms]
    flow, gains, worth = [], [], []
    for played in range(horizon):
        known = len(rows)
        for state, arm in itertools.product(layer, range(arms)):
            column, mean = len(worth), [table[counts] for table, counts in zip(means, state, strict=True)]
            sampled = all(n or a == arm or not instance.explorable[a] for a, (n, _) in enumerate(state))
            worth.append(sampled and played == horizon - 1 if sampling else mean[arm])
            flow.append((1, rows[state], column))
            gains += [(mean[arm] - mean[b], (played * arms + arm) * arms + b, column) for b in range(arms)]
            for won in (0, 1) if played < horizon - 1 else ():
                child = (*state[:arm], (state[arm][0] + 1, state[arm][1] + won), *state[arm + 1 :])
                flow.append((-mean[arm] if won else mean[arm] - 1, rows.setdefault(child, len(rows)), column))
        layer = list(rows)[known:]

    def matrix(entries):
        values, *places = zip(*entries, strict=True)
        return sparse.coo_array((values, places))

    found = optimize.linprog(
        -np.array(worth, float),
        -matrix(gains) * incentives,
        np.zeros(horizon * arms * arms),
        matrix(flow),
        np.arange(len(rows)) == 0,
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    assert found.success
    return -found.fun


def _random_instance(seed):
    """A favourite and some long shots, in any order, so that incentives usually bind."""
    rng = np.random.default_rng(seed)
    favourites = [f"beta({rng.integers(3, 8)},{rng.integers(2, 4)})", "uniform(0.2,1)", "discrete({0.1:0.2,0.7:0.8})"]
    arms = [rng.choice(favourites, p=[0.6, 0.2, 0.2])]
    for _ in range(rng.choice([1, 1, 2, 2, 3])):
        wide = f"beta({rng.uniform(0.2, 0.6):.2f},{rng.uniform(0.3, 0.5):.2f})"
        others = [wide, "beta(1,1)", "discrete({0:0.5,1:0.5})", "discrete({0.5:1})", "truncnorm(0.5,0.4)", arms[-1]]
        arms.append(rng.choice(others, p=[0.4, 0.2, 0.1, 0.1, 0.1, 0.1]))
    return Instance([str(arm) for arm in rng.permutation(arms)], {2: 11, 3: 7, 4: 5}[len(arms)])


@pytest.fixture(scope="session")
def best_value(posterior_moments):
    return partial(_best_value, posterior_moments)


@pytest.fixture(scope="session")
def random_instance():
    return _random_instance
