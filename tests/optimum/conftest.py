"""An independent answer: the linear program over state-action probabilities, solved by HiGHS."""

import itertools

import numpy as np
import pytest
from scipy import optimize, sparse

from incentive_env import Instance


def _responses(agent, values, arms):
    best = values.max()
    first = int(np.flatnonzero(values >= best - 1e-11)[0])
    return [arm if values[arm] + agent.tolerance >= best - 1e-11 else first for arm in range(arms)]


def _best_value(instance, incentives=True, sampling=False, budget=0.0):
    """The most expected reward, or with `sampling` the best chance of sampling every arm. None if infeasible."""
    arms, horizon, agents = instance.num_arms, instance.horizon, instance.perspectives
    rows, layer = {((0, 0),) * arms: 0}, [((0, 0),) * arms]
    # The first columns are each round's and arm's expected outlay, and the last inequality is the budget.
    outlays, constraints = horizon * arms, horizon * arms * arms * len(agents)
    flow, worth = [], [0.0] * outlays
    gains = [(1, row, row // (arms * len(agents))) for row in range(constraints)]
    gains += [(-1, constraints, column) for column in range(outlays)]
    for played in range(horizon):
        known, counts = len(rows), np.array(layer)
        history = counts[..., 0], counts[..., 1].astype(float)
        means = instance.beliefs.mean(*history)
        values = [agent.values(*history, means) for agent in agents]
        ratios = [agent.likelihood_ratio(*history) for agent in agents]
        for (place, state), arm in itertools.product(enumerate(layer), range(arms)):
            column, mean, pulled = len(worth), means[place], np.zeros(arms)
            for number, (agent, value, ratio) in enumerate(zip(agents, values, ratios, strict=True)):
                pulled[_responses(agent, value[place], arms)[arm] if agent.informed else arm] += agent.share
                if agent.bayesian and incentives:
                    leads = ratio[place] * (value[place, arm] - value[place] + agent.tolerance)
                    first = ((played * arms + arm) * len(agents) + number) * arms
                    gains += [(lead, first + other, column) for other, lead in enumerate(leads)]
            sampled = all(n or a == arm or not instance.explorable[a] for a, (n, _) in enumerate(state))
            worth.append(sampled and played == horizon - 1 if sampling else pulled @ mean)
            flow.append((1, rows[state], column))
            for pull, won in itertools.product(np.flatnonzero(pulled), (0, 1) if played < horizon - 1 else ()):
                if chance := pulled[pull] * (mean[pull] if won else 1 - mean[pull]):
                    child = (*state[:pull], (state[pull][0] + 1, state[pull][1] + won), *state[pull + 1 :])
                    flow.append((-chance, rows.setdefault(child, len(rows)), column))
        layer = list(rows)[known:]

    def matrix(entries):
        values, *places = zip(*entries, strict=True)
        return sparse.coo_array((values, places), shape=(max(places[0]) + 1, len(worth)))

    found = optimize.linprog(
        -np.array(worth, float),
        -matrix(gains),
        np.append(np.zeros(constraints), budget),
        matrix(flow),
        np.arange(len(rows)) == 0,
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    assert found.status in (0, 2)
    return -found.fun if found.success else None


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
def best_value():
    return _best_value


@pytest.fixture(scope="session")
def random_instance():
    return _random_instance
