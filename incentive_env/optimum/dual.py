"""The smoothed dual of the best BIC policy's linear program, over its first W rounds.

Pricing the constraints gain[t, a, b] >= 0 at y >= 0 leaves backward induction, whose value F(y) no BIC policy can
beat. With soft maxima F is smooth and convex, its gradient is the gain, and Newton's method minimises it.
"""

from typing import NamedTuple

import numpy as np

from incentive_env.optimum.kernels import Terms, advance, back_up_slopes, back_up_softly
from incentive_env.optimum.problem import Problem
from incentive_env.support.arrays import Flags, Floats


class Smoothing(NamedTuple):
    temperatures: Floats  # [W, K]
    caution: float


class Point(NamedTuple):
    """F at some `prices` [W, K, K], and each round's `chances` [S, K] under the policy that attains it."""

    prices: Floats
    smoothing: Smoothing
    value: float
    chances: list[Floats]


class Flow(NamedTuple):
    """Where a point's policy leads: each round's `weights` [S], and [W, K, K] arrays about being told a."""

    weights: list[Floats]
    chance: Floats
    gain: Floats
    win: Floats  # E[(m_a - m_b)+ 1{A = a}]
    loss: Floats  # E[(m_b - m_a)+ 1{A = a}]


class Dual:
    """Later rounds have no prices, so all that matters of them is the value `after` [S] the first `rounds`."""

    def __init__(self, problem: Problem, rounds: int, after: Floats) -> None:
        self._problem, self._after, self.rounds = problem, after, rounds
        self._children, self._means = problem.transitions.children, [problem.transitions.mean(t) for t in range(rounds)]
        self.prior_means: Floats = self._means[0][0]
        #: The work done so far, in states x arms.
        self.spent = 0.0

    def bound(self, prices: Floats) -> float:
        """F without smoothing."""
        return float(self._problem.induct(range(self.rounds), self._after, prices)[0][0])

    def at(self, prices: Floats, smoothing: Smoothing) -> Point:
        self.spent += self._problem.lattice.work(self.rounds)
        after, chances = self._after, [np.empty(mean.shape) for mean in self._means]
        for played in reversed(range(self.rounds)):
            terms = Terms(self._problem.pay, prices[played], self._problem.allowed[played], smoothing.caution)
            mean, temperatures = self._means[played], smoothing.temperatures[played]
            value = np.empty(len(mean))
            back_up_softly(terms, temperatures, mean, self._children, after, value, chances[played])
            after = value
        return Point(prices, smoothing, float(after[0]), chances)

    def flow(self, point: Point) -> Flow:
        weights = [np.ones(1), *(np.zeros(len(rows)) for rows in [*self._means[1:], self._after])]
        tallies = np.zeros((self.rounds, 3, *point.prices.shape[1:]))
        for played, mean in enumerate(self._means):
            advance(weights[played], point.chances[played], mean, self._children, weights[played + 1], tallies[played])
        chance, win, loss = tallies.swapaxes(0, 1)
        return Flow(weights, chance, win - (1 + point.smoothing.caution) * loss, win, loss)

    def hessian(self, point: Point, flow: Flow, free: Flags, least: float) -> Floats:
        """[M, M], by the M prices marked `free` [W, K, K]. Events of probability up to `least` are left out."""
        size, arms = int(free.sum()), free.shape[1]
        hessian, last = np.zeros((size, size)), int(np.nonzero(free)[0].max())
        # Row 0 stands for every state that is left out.
        after, row_of = np.zeros((1, 0)), np.zeros(len(flow.weights[last + 1]), np.uint32)
        for played in range(last, -1, -1):
            states = np.flatnonzero(flow.weights[played] > least)
            pairs = np.ascontiguousarray(np.argwhere(free[played])[::-1])
            seen = after.shape[1] + len(pairs)
            slopes, factors = np.zeros((states.size + 1, seen)), np.empty((states.size * (arms - 1) + 1, seen))
            count = back_up_slopes(
                point.smoothing.caution,
                point.smoothing.temperatures[played],
                pairs,
                flow.weights[played][states],
                point.chances[played].take(states, axis=0),
                self._means[played].take(states, axis=0),
                row_of.take(self._children.take(states, axis=0)),
                after,
                least,
                slopes[1:],
                factors,
            )
            hessian[:seen, :seen] += factors[:count].T @ factors[:count]
            after, row_of = slopes, np.zeros(len(flow.weights[played]), np.uint32)
            row_of[states] = np.arange(1, states.size + 1)
        return hessian[::-1, ::-1]
