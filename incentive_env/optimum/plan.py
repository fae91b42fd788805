"""A policy on a lattice, and the repair that makes any such policy exactly BIC."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from incentive_env.optimum.kernels import advance, tally_leads
from incentive_env.optimum.lattice import Lattice
from incentive_env.optimum.problem import Bits, Problem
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


class Appraisal(NamedTuple):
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

    def make_bic(self, problem: Problem, outlay: Floats | None = None) -> Appraisal:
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
            this_round = _Round(weights, transitions.views(played, moves.mean, states), moves.mean, tie)
            needed = this_round.needed(chances)
            shortfalls[played] = needed.max()
            if needed.any() and anchor is not None:
                share_of_need = min(max(problem.budget - paid, 0) / needed.sum(), 1)
                purse = outlay[played] if outlay is not None and played < len(outlay) else share_of_need * needed
                if (needed > purse).any():
                    self.repairs[played], chances = this_round.repair(chances, purse, anchor)
                needed = np.minimum(this_round.needed(chances), purse)
            paid += float(needed.sum())
            after = np.zeros(lattice.width(played + 1))
            reward += advance(weights, chances, moves, after)
        value = problem.reward_weight * reward + float(after @ problem.prize)
        return Appraisal(value if paid <= problem.budget * (1 + 1e-12) else -math.inf, paid, shortfalls)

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
    tie: float

    def needed(self, chances: Floats) -> Floats:
        """[K]: the expected outlay at which every type obeys each recommendation."""
        if self._gains(chances).min(initial=0) >= 0:
            return np.zeros(chances.shape[1])
        moments = Moments.plus(*self._split_gains(chances, None))
        violated = moments.gain < -self.tie / 2 * moments.chance[..., None]
        return np.asarray((-moments.gain).max(axis=(0, 2), where=violated, initial=0.0))

    def repair(self, chances: Floats, purse: Floats, anchor: int) -> tuple[Repair, Floats]:
        """The repair after which each recommendation needs an outlay of at most `purse` [K], and its chances."""
        shares = affordable_shares(*self._split_gains(chances, anchor), self.tie, target=-purse[:, None])
        thinned = Repair(shares, anchor).apply(chances, self.views, self.mean, self.tie)
        if self.needed(thinned)[anchor] <= purse[anchor] * (1 + 1e-12):
            return Repair(shares, anchor), thinned
        # Mixing moves the anchor's gains in a straight line, to those of recommending it everywhere.
        everywhere = np.tile(np.eye(chances.shape[1])[anchor], (len(chances), 1))
        now, then = (self._gains(these)[anchor] + purse[anchor] for these in (thinned, everywhere))
        repair = Repair(shares, anchor, float((now[now < 0] / (now - np.maximum(then, 0))[now < 0]).max(initial=0)))
        return repair, repair.apply(chances, self.views, self.mean, self.tie)

    def _gains(self, chances: Floats) -> Floats:
        """[K, C]."""
        tally = np.empty((3, chances.shape[1], self.views.tolerances.size * chances.shape[1]))
        tally_leads(self.weights, chances, self.views, tally)
        return np.asarray(tally[1] - tally[2])

    def _split_gains(self, chances: Floats, anchor: int | None) -> tuple[Moments, Moments]:
        """Those of the recommendations that lead, and of those that trail."""
        ratios, values, tolerances = self.views
        allowance = tolerances[:, None, None] * (1 - np.eye(values.shape[2]))
        leading = leading_arms(values, tolerances, self.tie, anchor)
        return split_gains(ratios * self.weights, chances, values, allowance, leading)
