"""The smoothed Lagrangian dual of the best BIC policy's linear program, with constraints in its first W rounds.

Multipliers y >= 0 on the constraints gain[t, a, c] >= 0 leave plain backward induction, whose value F(y) no BIC policy
can beat. With soft maxima F is smooth and convex, its gradient is the gain, and Newton's method minimises it.

An expected outlay z[t, a] relaxes a recommendation's constraints to gain[t, a, c] + z[t, a] >= 0. The best use of a
budget B puts it where the multipliers add up to the most, which adds B max_{t,a} sum_c y[t, a, c] to F. That maximum
is softened too, and its gradient is the outlay.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from incentive_env.optimum.kernels import Terms, advance, back_up, back_up_slopes, back_up_softly, tally_leads
from incentive_env.optimum.problem import Problem
from incentive_env.support.arrays import Flags, Floats


class Smoothing(NamedTuple):
    """The soft maxima's `temperatures` [W, K], and the extra weight of negative leads."""

    temperatures: Floats
    caution: float

    @property
    def budget_temperature(self) -> float:
        return float(self.temperatures.max())


class Point(NamedTuple):
    """F at some `multipliers` [W, K, C], with each round's `chances` [S, K] and the `outlay` [W, K] that attain it."""

    multipliers: Floats
    smoothing: Smoothing
    value: float
    chances: list[Floats]
    outlay: Floats


class Flow(NamedTuple):
    """Where a point's policy leads: each round's `weights` [S], and [W, K, C] arrays about being told a."""

    weights: list[Floats]
    chance: Floats
    gain: Floats  # F's gradient
    win: Floats  # E[lead+ 1{A = a}]
    loss: Floats  # E[lead- 1{A = a}]


class Dual:
    """Later rounds have no constraints, so all that matters of them is their value after the first `rounds`."""

    def __init__(self, problem: Problem, rounds: int) -> None:
        self._problem, self._after, self.rounds = problem, problem.induct(rounds)[0], rounds
        self._moves = [problem.transitions.moves(played) for played in range(rounds)]
        self._views = [problem.transitions.views(played, moves.mean) for played, moves in enumerate(self._moves)]
        #: [K, C]: each constraint's lead before any evidence.
        self.prior_leads = np.concatenate([self._views[0].leads(arm) for arm in range(problem.lattice.arms.size)])
        #: The work done so far, in states x arms.
        self.work = 0.0

    def bound(self, multipliers: Floats) -> float:
        """F without smoothing."""
        after = self._after
        for played in reversed(range(self.rounds)):
            moves, terms = self._moves[played], self._terms(played, multipliers, 0.0)
            value, best = np.empty(len(moves.mean)), np.empty(moves.mean.shape, bool)
            back_up(terms, moves, self._views[played], after, np.empty(multipliers.shape[1]), value, best)
            after = value
        return float(after[0] + self._problem.budget * multipliers.sum(axis=2).max())

    def at(self, multipliers: Floats, smoothing: Smoothing) -> Point:
        self.work += self._problem.lattice.work(self.rounds)
        after, chances = self._after, [np.empty(moves.mean.shape) for moves in self._moves]
        for played in reversed(range(self.rounds)):
            terms, value = self._terms(played, multipliers, smoothing.caution), np.empty(len(chances[played]))
            moves, views = self._moves[played], self._views[played]
            back_up_softly(terms, smoothing.temperatures[played], moves, views, after, value, chances[played])
            after = value
        budget, totals = self._problem.budget, multipliers.sum(axis=2) / smoothing.budget_temperature
        soft_max = float(np.logaddexp.reduce(totals, axis=None))
        paid = budget * smoothing.budget_temperature * soft_max
        return Point(multipliers, smoothing, float(after[0]) + paid, chances, budget * special.softmax(totals))

    def _terms(self, played: int, multipliers: Floats, caution: float) -> Terms:
        return Terms(self._problem.reward_weight, multipliers[played], self._problem.allowed[played], caution)

    def flow(self, point: Point) -> Flow:
        weights = [np.ones(1), *(np.zeros(len(rows)) for rows in [*point.chances[1:], self._after])]
        tallies = np.zeros((self.rounds, 3, *point.multipliers.shape[1:]))
        for played, (moves, views) in enumerate(zip(self._moves, self._views, strict=True)):
            advance(weights[played], point.chances[played], moves, weights[played + 1])
            tally_leads(weights[played], point.chances[played], views, tallies[played])
        chance, win, loss = tallies.swapaxes(0, 1)
        return Flow(weights, chance, win - (1 + point.smoothing.caution) * loss + point.outlay[..., None], win, loss)

    def hessian(self, point: Point, flow: Flow, free: Flags, least: float) -> Floats:
        """[M, M], by the M multipliers marked `free` [W, K, C]. Events of probability up to `least` are left out."""
        size, arms = int(free.sum()), free.shape[1]
        hessian, last = np.zeros((size, size)), int(np.nonzero(free)[0].max())
        # Row 0 stands for every state that is left out.
        after, row_of = np.zeros((1, 0)), np.zeros(len(flow.weights[last + 1]), np.uint32)
        for played in range(last, -1, -1):
            states = np.flatnonzero(flow.weights[played] > least)
            constraints = np.argwhere(free[played].reshape(arms, -1, arms))[::-1].copy()
            seen = after.shape[1] + len(constraints)
            slopes, factors = np.zeros((states.size + 1, seen)), np.empty((states.size * (arms - 1) + 1, seen))
            count = back_up_slopes(
                point.smoothing.caution,
                point.smoothing.temperatures[played],
                constraints,
                states,
                flow.weights[played],
                point.chances[played],
                self._moves[played],
                self._views[played],
                row_of,
                after,
                least,
                slopes[1:],
                factors,
            )
            hessian[:seen, :seen] += factors[:count].T @ factors[:count]
            after, row_of = slopes, np.zeros(len(flow.weights[played]), np.uint32)
            row_of[states] = np.arange(1, states.size + 1)
        return hessian[::-1, ::-1] + self._budget_hessian(point, free)

    def _budget_hessian(self, point: Point, free: Flags) -> Floats | float:
        """That of a soft maximum: the covariance of its choice, over its temperature."""
        if not self._problem.budget:
            return 0.0
        recommendation = np.flatnonzero(free) // free.shape[2]
        outlay = point.outlay.ravel()[recommendation]
        covariance = outlay[:, None] * ((recommendation[:, None] == recommendation) - outlay / self._problem.budget)
        return np.asarray(covariance / point.smoothing.budget_temperature)
