"""The first round in which each arm can be recommended without payment.

Until then no finite multiplier would keep an arm out, so knowing it spares the solver its hardest work. The audit's
bounds look at one rival at a time. Here the rivals share the pulls that there have been, which with three arms can
take much longer.
"""

import numpy as np
import scipy

from incentive_env.optimum.transitions import Transitions, Views
from incentive_env.support.arrays import Flags

_MOST_CUTS = 50


def allowed_arms(transitions: Transitions) -> Flags:
    """[T, K]: false only where no BIC policy can recommend the arm."""
    lattice, instance = transitions.lattice, transitions.lattice.instance
    allowed = np.full((lattice.horizon, lattice.arms.size), not transitions.bayesian_types)
    # In the paper's model, an arm that has never been pulled looks best where every pull so far has failed.
    outcomes = [0] if instance.beliefs.independent and instance.has_default_population else [0, 1]
    states = np.zeros(1, np.int64)
    for played, now in enumerate(allowed):
        moves = transitions.moves(played, states)
        views = transitions.views(played, moves.mean, states)
        for arm in np.flatnonzero(~now):
            allowed[played:, arm] = _can_lead(views, int(arm), instance.tie_tolerance)
        if now.all():
            break
        pulled = np.tile(now, (states.size, 1))
        for pulls in moves.informed_pulls:
            np.put_along_axis(pulled, pulls[:, now], True, axis=1)
        reached = np.zeros(lattice.width(played + 1), bool)
        reached[moves.children[pulled][:, outcomes]] = True
        states = np.flatnonzero(reached)
    return allowed


def _can_lead(views: Views, arm: int, tolerance: float) -> bool:
    """False if some mixture of the arm's constraints is violated in every state."""
    plain = views._replace(ratios=np.ones(views.ratios.shape)).leads(arm)
    if plain.max(axis=0).min() < -tolerance:
        return False
    if plain.min(axis=1).max() >= -tolerance:
        return True

    # The mixture q that minimises the best lead z, where leads q <= z. The states that matter are added one by one.
    leads = views.leads(arm) / np.maximum(views.ratios.max(axis=0), 1e-300)[:, None]
    columns, rows = leads.shape[1], set(leads.argmax(axis=0).tolist())
    last, bounds = np.eye(columns + 1)[-1], [(0, None)] * columns + [(None, None)]
    for _ in range(_MOST_CUTS):
        matrix = np.c_[leads[sorted(rows)], -np.ones(len(rows))]
        found = scipy.optimize.linprog(last, matrix, np.zeros(len(rows)), [1 - last], [1], bounds)
        if found.x is None:
            break
        mixed = leads @ np.maximum(found.x[:-1], 0)
        if mixed.max() < -tolerance:
            return False
        if int(mixed.argmax()) in rows or found.x[-1] >= -tolerance:
            break
        rows.add(int(mixed.argmax()))
    return True
