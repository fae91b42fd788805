"""How far an agent's values of the arms can have moved by each round, under any BIC policy."""

from typing import NamedTuple

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.population.perspective import Perspective
from incentive_env.support.arrays import Flags, Floats, Ints

_NEGLIGIBLE_CHANCE = 1e-13


class Outlook(NamedTuple):
    """What is known of one Bayesian type before any world is played. Its values are posterior means plus tastes."""

    prior_values: Floats  # [K]
    tolerance: Floats  # [T, K] what it gives up to follow each recommendation, payments included
    tie_tolerance: float
    low: Floats  # [T, K] bounds on its values in every history; they may be infinite
    high: Floats
    likely_low: Floats  # [T, K] finite bounds that hold but for a negligible chance
    likely_high: Floats


def outlook(instance: Instance, agent: Perspective, payments: Floats | float = 0.0) -> Outlook:
    """The outlook of `agent`, one of `instance.perspectives`, who is paid `payments` [T, K] for obeying."""
    pulls = most_pulls(instance, payments)
    low, high = _value_bounds(agent, pulls)
    likely_low, likely_high = _value_bounds(agent, pulls, _NEGLIGIBLE_CHANCE)
    tolerance = np.broadcast_to(agent.tolerance + payments, pulls.shape)
    return Outlook(agent.prior_values, tolerance, instance.tie_tolerance, low, high, likely_low, likely_high)


def recommendable(instance: Instance) -> Flags:
    """[T, K]. False where some Bayesian type prefers another arm in every possible history."""
    pulls = most_pulls(instance)
    allowed = np.ones(pulls.shape, bool)
    for agent in instance.perspectives:
        if agent.bayesian:
            allowed &= _acceptable(instance, agent, pulls, 0.0)
    return allowed


def most_pulls(instance: Instance, payments: Floats | float = 0.0) -> Ints:
    """[T, K]: how often each arm can have been pulled before each round.

    An arm cannot be pulled until the first round in which some history could make it acceptable to someone. Trusting
    agents do not count beside Bayesian ones, since they pull only what the Bayesian ones may be told.
    """
    agents, played = instance.perspectives, np.arange(instance.horizon)[:, None]
    if any(agent.bayesian for agent in agents):
        agents = tuple(agent for agent in agents if agent.bayesian or agent.informed)
    opens = np.full(instance.num_arms, instance.horizon)
    while True:
        pulls: Ints = np.maximum(played - opens, 0) * instance.batch
        closed = opens == instance.horizon
        if not closed.any():
            return pulls
        opening = closed & np.any([_acceptable(instance, agent, pulls, payments) for agent in agents], axis=0)
        if not opening.any():
            return pulls
        # The next arms to open may in turn let others open, so the later rounds are worked out again.
        first = int(opening.any(axis=1).argmax())
        opens[opening[first]] = first


def _acceptable(instance: Instance, agent: Perspective, pulls: Ints, payments: Floats | float) -> Flags:
    """[T, K]: whether some history with at most `pulls` could bring the arm within tolerance of the best."""
    low, high = _value_bounds(agent, pulls)
    return np.asarray(high + agent.tolerance + payments >= low.max(axis=1, keepdims=True) - instance.tie_tolerance)


def _value_bounds(agent: Perspective, pulls: Ints, miss: float = 0.0) -> tuple[Floats, Floats]:
    low, high = agent.beliefs.mean_bounds(pulls, miss)
    return low + agent.taste, high + agent.taste
