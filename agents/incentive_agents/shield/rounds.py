"""Fitting one round's rule to a distribution of histories, exact or sampled."""

from collections.abc import Callable

import numpy as np

from incentive_agents.shield.prices import Cases, Solver
from incentive_agents.shield.rule import Rule
from incentive_agents.shield.slack import Slack
from incentive_env.population.thinning import Moments, shares_to_keep
from incentive_env.support.arrays import Floats


class RuleFinder:
    """Fits the rounds in turn, each starting from the last one's prices."""

    def __init__(self, arms: int) -> None:
        self._guess = np.zeros((arms, arms))
        #: Cases x arms that the solver has gone through so far.
        self.work = 0

    def find(self, lead: Moments, trail: Moments, cases: Callable[[], Cases], slack: Slack) -> Rule | None:
        """A rule that gives every gain its slack. `lead` and `trail` are the inner policy's own moments."""
        failing = slack.missed_by(lead.plus(trail))
        if not (trail.chance[failing] > slack.negligible).any():
            return Rule(None, _keep(lead, trail, slack)) if failing.any() else None
        seen = cases()
        solver = Solver(seen, slack, self._guess)
        pricing, lead, trail = solver.solve()
        self.work += solver.passes * seen.mean.size
        return Rule(pricing, np.where(pricing.closed, 1.0, _keep(lead, trail, slack)))


def _keep(lead: Moments, trail: Moments, slack: Slack) -> Floats:
    """[K]. An arm that no share can certify keeps nothing, so that it is safe in histories that were never seen."""
    whole = lead.plus(trail)
    keep = np.where(slack.missed_by(whole), shares_to_keep(lead, trail, slack.tolerance, slack.of(whole) * 1.001), 1)
    return np.where(slack.missed_by(lead.plus(trail, keep)), 0.0, keep)
