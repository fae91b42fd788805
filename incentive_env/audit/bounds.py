"""How far posterior means can have moved by each round, under any BIC policy."""

import numpy as np

from incentive_env.beliefs.families import Families, posterior_mean
from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Flags, Floats
from incentive_env.support.kernels import kernel

# Past this many pulls, the ends of the support stand in for the extreme posterior means.
_DEEPEST = 2048


def reach(instance: Instance) -> tuple[Floats, Floats, Flags]:
    """Each arm's lowest and highest possible posterior mean, and whether it may be recommended. All [T, K].

    An arm may not be recommended in a round in which another arm strictly beats it in every possible history.
    It can only have been pulled in rounds in which it was allowed.
    """
    support = np.array([prior.support for prior in instance.arms])
    return _reach(instance.beliefs.families, support, instance.horizon, instance.tie_tolerance)


@kernel
def _reach(families: Families, support: Floats, horizon: int, tolerance: float) -> tuple[Floats, Floats, Flags]:
    arms = len(support)
    low, high, allowed = np.empty((horizon, arms)), np.empty((horizon, arms)), np.empty((horizon, arms), np.bool_)
    pulls = np.zeros(arms)
    for played in range(horizon):
        floor = -np.inf
        for arm in range(arms):
            if pulls[arm] > (_DEEPEST if support[arm, 1] < np.inf else 0):
                low[played, arm], high[played, arm] = support[arm, 0], support[arm, 1]
            else:
                low[played, arm] = posterior_mean(families, arm, pulls[arm], 0.0)
                high[played, arm] = posterior_mean(families, arm, pulls[arm], pulls[arm])
            floor = max(floor, low[played, arm])
        for arm in range(arms):
            allowed[played, arm] = high[played, arm] >= floor - tolerance
            pulls[arm] += allowed[played, arm]
    return low, high, allowed
