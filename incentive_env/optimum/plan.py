"""A policy on a lattice, and the repair that makes any such policy exactly BIC."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from incentive_env.optimum.kernels import advance
from incentive_env.optimum.lattice import Lattice
from incentive_env.optimum.problem import NO_VIEWS, Bits, Problem
from incentive_env.optimum.scope import prior_leads
from incentive_env.optimum.transitions import Views, bayesian_types, views_of
from incentive_env.population.thinning import Moments, affordable_shares, leading_arms, split_gains, thin
from incentive_env.support.arrays import Floats, Ints


class Repair(NamedTuple):
    """What removes one round's violations.

    First the round is thinned, keeping `shares` [K] of each arm's trailing recommendations. That can hurt the `anchor`,
    an arm that all types accept on their priors, which takes over wherever they agree on no other. So a share
    `to_anchor` of all recommendations then goes to it regardless of the state, which restores its gains.
    """

    shares: Floats
    anchor: int
    to_anchor: float = 0.0

    def apply(self, chances: Floats, views: Views, mean: Floats, tie: float) -> Floats:
        leading = leading_arms(views.values, views.tolerances, tie, self.anchor)
        repaired = (1 - self.to_anchor) * thin(chances, leading, mean, self.shares, tie)
        repaired[:, self.anchor] += self.to_anchor
        return repaired


class Outcome(NamedTuple):
    """A repaired plan's `value`, which is -inf if it overspends, and its expected outlay."""

    value: float
    paid: float
    shortfalls: Floats  # [T] each round's largest negative gain before repairs and payments


@dataclass
class Plan:
    """The `chances` [S, K] of the first rounds, then the best arms of `choices`, and the `repairs` by round."""

    lattice: Lattice
    choices: list[Bits]
    chances: list[Floats] = field(default_factory=list)
    repairs: dict[int, Repair] = field(default_factory=dict)

    def probabilities(self, played: int, pulls: Ints, totals: Floats, mean: Floats) -> Floats:
        """[N, K] after `played` rounds. Here every array has a column for each arm of the instance."""
        lattice, instance = self.lattice, self.lattice.instance
        chances = self._unrepaired(played, lattice.number(pulls, totals))
        if played in self.repairs:
            views = views_of(lattice, bayesian_types(instance), pulls, totals, mean)
            chances = self.repairs[played].apply(
                chances, views, mean.take(lattice.arms, axis=1), instance.tie_tolerance
            )
        result = np.zeros(pulls.shape)
        result[:, lattice.arms] = chances
        return result

    def make_bic(self, problem: Problem, outlay: Floats | None = None) -> Outcome:
        """Play the plan forward, and repair every round whose violations cannot be paid for.

        Args:
            problem: What the plan is for.
            outlay: What each recommendation of the first rounds may spend, [W, K]. Later rounds spend what is left of
                the budget, as they come.
        """
        lattice, transitions, tie = self.lattice, problem.transitions, self.lattice.instance.tie_tolerance
        leads = prior_leads(lattice.instance, lattice.arms)
        anchor = int(leads.argmax()) if leads.max() >= -tie else None
        after, reward, paid, shortfalls = np.ones(1), 0.0, 0.0, np.zeros(lattice.horizon)
        for played in range(lattice.horizon):
            states = np.flatnonzero(after > 0)
            weights, chances, moves = after[states], self._unrepaired(played, states), transitions.moves(played, states)
            this_round = _Round(weights, transitions.views(played, moves.mean, states), moves.mean, anchor, tie)
            lead, trail = this_round.gains(chances)
            needed = _needed(lead.plus(trail), tie)
            shortfalls[played] = needed.max()
            if needed.any() and anchor is not None:
                share_of_need = min(max(problem.budget - paid, 0) / needed.sum(), 1)
                purse = outlay[played] if outlay is not None and played < len(outlay) else share_of_need * needed
                if (needed > purse).any():
                    shares = affordable_shares(lead, trail, tie, target=-purse[:, None])
                    self.repairs[played], chances, needed = this_round.repair(Repair(shares, anchor), chances, purse)
                needed = np.minimum(needed, purse)
            paid += float(needed.sum())
            after = np.zeros(lattice.width(played + 1))
            reward += advance(weights, chances, moves, NO_VIEWS, after, np.empty((0, 0, 0)))
        value = problem.reward_weight * reward + float(after @ problem.prize)
        return Outcome(value if paid <= problem.budget * (1 + 1e-12) else -math.inf, paid, shortfalls)

    def _unrepaired(self, played: int, states: Ints) -> Floats:
        if played < len(self.chances):
            return self.chances[played].take(states, axis=0)
        arms = self.lattice.arms.size
        bits = states * arms + np.arange(arms)[:, None]
        best = self.choices[played].take(bits >> 3) >> (bits & 7) & 1
        return np.ascontiguousarray((best / best.sum(axis=0)).T)


class _Round(NamedTuple):
    """The S states that a plan reaches in one round."""

    weights: Floats
    views: Views
    mean: Floats
    anchor: int | None
    tie: float

    def gains(self, chances: Floats) -> tuple[Moments, Moments]:
        """Those of the recommendations that lead, and of those that trail."""
        ratios, values, tolerances = self.views
        allowance = tolerances[:, None, None] * (1 - np.eye(values.shape[2]))
        leading = leading_arms(values, tolerances, self.tie, self.anchor)
        return split_gains(ratios * self.weights, chances, values, allowance, leading)

    def repair(self, thinning: Repair, chances: Floats, purse: Floats) -> tuple[Repair, Floats, Floats]:
        """Complete a repair. Returns it, the repaired chances, and the most outlay [K] that they need."""
        thinned, anchor = thinning.apply(chances, self.views, self.mean, self.tie), thinning.anchor
        moments = Moments.plus(*self.gains(thinned))
        needed = _needed(moments, self.tie)
        if needed[anchor] <= purse[anchor] * (1 + 1e-12):
            return thinning, thinned, needed
        # Mixing moves the anchor's gains in a straight line, to those of recommending it everywhere.
        everywhere = np.zeros(chances.shape)
        everywhere[:, anchor] = 1
        now, then = (one.gain[:, anchor] + purse[anchor] for one in (moments, Moments.plus(*self.gains(everywhere))))
        short = now < 0
        repair = thinning._replace(to_anchor=float((now[short] / (now - np.maximum(then, 0))[short]).max()))
        return repair, repair.apply(chances, self.views, self.mean, self.tie), needed


def _needed(moments: Moments, tie: float) -> Floats:
    """[K]: the expected outlay at which every type obeys each recommendation."""
    violated = moments.gain < -tie / 2 * moments.chance[..., None]
    return np.asarray((-moments.gain).max(axis=(0, 2), where=violated, initial=0.0))
