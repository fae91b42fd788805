"""The first round in which each arm can be recommended.

Until then no finite price would keep an arm out, so knowing it spares the solver its hardest work. `reach` looks at
one rival at a time. Here the rivals share the pulls that there have been, which with three arms can take much longer.
"""

import numpy as np

from incentive_env.optimum.lattice import Transitions
from incentive_env.support.arrays import Flags, Floats


def allowed_arms(transitions: Transitions) -> Flags:
    """[T, K]: false only where no BIC policy can recommend the arm."""
    lattice = transitions.lattice
    allowed = np.zeros((lattice.horizon, lattice.arms.size), bool)
    # An arm that has never been pulled looks best where every pull so far has failed.
    failed = np.zeros(1, np.int64)
    for played, now in enumerate(allowed):
        mean = transitions.mean(played, failed)
        for arm in np.flatnonzero(~now):
            allowed[played:, arm] = _can_lead(mean[:, [arm]] - mean, lattice.instance.tie_tolerance)
        if now.all():
            break
        failed = np.unique(transitions.children[failed][:, now, 0]).astype(np.int64)
    return allowed


def _can_lead(leads: Floats, tolerance: float) -> bool:
    """False if some mixture of the rivals beats the arm in every state, given its `leads` [S, K] over them."""
    if leads.max(axis=0).min() < -tolerance:
        return False
    if leads.min(axis=1).max() >= -tolerance:
        return True
    from scipy.optimize import linprog

    # The mixture q that minimises the best lead z: leads q <= z.
    states, arms = leads.shape
    last = np.eye(arms + 1)[-1]
    bounds = [(0, None)] * arms + [(None, None)]
    found = linprog(last, np.c_[leads, -np.ones(states)], np.zeros(states), [1 - last], [1], bounds)
    return found.x is None or bool((leads @ np.maximum(found.x[:-1], 0)).max() >= -tolerance)
