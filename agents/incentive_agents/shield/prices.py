"""Solving for one round's prices. They minimise the convex function

    f(y) = E[log sum_a exp(-penalty_a + sum_b y[a, b] (m_a - m_b))] - sum y[a, b] target[a, b],    y >= 0,

whose gradient is gain - target. The answer need not be exact, because thinning follows.

An arm whose targets cannot be met would drive its prices to infinity, so it is closed. Its own prices show when:
no policy gets more of sum_b y[a, b] gain[a, b] than the one that recommends a wherever that sum's terms are positive.
"""

from typing import NamedTuple

import numpy as np

from incentive_agents.shield.rule import SHARPNESS, Pricing, penalties, soft_max
from incentive_agents.shield.slack import Slack
from incentive_env.population.thinning import Moments, split_moments
from incentive_env.support.arrays import Flags, Floats, Ints

_MOST_PASSES = 100
# Gains aim this share past their slack, and any within that distance of the aim will do.
_AIM = 0.15
_MOST_PAIRS = 256
_CURVATURE_CELLS = 400_000


class Cases(NamedTuple):
    """R histories, each with what the inner policy proposes there."""

    weights: Floats  # [R]
    variance_weights: Floats  # [R]
    mean: Floats  # [R, K]
    scores: Floats  # [R, K]

    def moments(self, probabilities: Floats, tolerance: float) -> tuple[Moments, Moments]:
        return split_moments(self.weights, probabilities, self.mean, tolerance, self.variance_weights)

    def typical_shortfall(self, closed: Flags) -> float:
        """How much score the policy gives up, on average, when it is made to play greedy. That frees it of its units.

        A wish for a `closed` arm does not count: it could dwarf the differences between the arms that are left.
        """
        stride = 1 + len(self.mean) // 20_000
        weights, mean, scores = self.weights[::stride], self.mean[::stride], self.scores[::stride]
        with np.errstate(invalid="ignore"):
            greedy = scores[np.arange(len(mean)), mean.argmax(axis=1)]
            shortfall = scores.max(axis=1, where=~closed, initial=-np.inf) - greedy
        counted = np.isfinite(shortfall) & (shortfall > 0)
        # If it gives up nothing, it is greedy already, and no difference in score is too small to follow.
        return float(np.average(shortfall[counted], weights=weights[counted])) if counted.any() else 1e-100


class Point(NamedTuple):
    prices: Floats
    probabilities: Floats
    log_normaliser: Floats
    lead: Moments
    trail: Moments


class Solver:
    """Damped Newton steps. It starts from `guess` [K, K], and leaves there a guess for the next round."""

    _point: Point

    def __init__(self, cases: Cases, slack: Slack, guess: Floats) -> None:
        self._cases, self._slack, self._guess = cases, slack, guess
        # About the price that starts to overrule the policy.
        self._modest_price = SHARPNESS / max(float(np.ptp(cases.mean)), slack.tolerance)
        self._damping, self._spread = 0.3 / SHARPNESS, np.zeros(guess.shape)
        #: How often it has gone through the cases.
        self.passes = 0
        self._close(self._hopeless(guess), guess)

    def solve(self) -> tuple[Pricing, Moments, Moments]:
        """The prices, and the moments under them where each arm leads and trails."""
        while self.passes < _MOST_PASSES:
            prices, _, _, lead, trail = self._point
            moments = lead.plus(trail)
            slack = self._slack.of(moments)
            excess = moments.gain - (1 + _AIM) * slack
            near = _AIM * slack + self._slack.tolerance / 4 * moments.chance[:, None]
            # Thinning deals with the arms that are not worth a price.
            worth_it = (trail.chance > self._slack.negligible) | (trail.chance > 0) & prices.any(axis=1)
            short = (excess < -near) & worth_it[:, None]
            if not (short | (excess > near) & (prices > 0)).any():
                break
            if (hopeless := self._hopeless(prices * short.any(axis=1, keepdims=True))).any():
                directions = prices[hopeless] / prices[hopeless].sum(axis=1, keepdims=True)
                self._guess[hopeless] = self._modest_price * directions
                self._close(self._closed | hopeless, prices)
                continue
            # Each pair's scale. It falls slowly, since a step that went too far leaves no recommendations to measure.
            squares = np.maximum(moments.squares, (slack / self._slack.error) ** 2)
            self._spread = np.maximum(squares, self._spread / 10) + 1e-280
            self._step(_pairs_to_move(prices, np.where(short, excess / np.sqrt(self._spread), 0)), excess, slack)
        self._guess[~self._closed] = self._point.prices[~self._closed]
        return Pricing(self._unit, self._closed, self._point.prices), self._point.lead, self._point.trail

    def _step(self, pairs: tuple[Ints, Ints], excess: Floats, slack: Floats) -> None:
        """Move to a point with a lower f, damping the step until it finds one."""
        point, scale = self._point, 1 / np.sqrt(self._spread[pairs])
        curvature, gradient = self._curvature(*pairs) * scale * scale[:, None], excess[pairs] * scale
        room = point.prices[pairs] / scale
        longest = (4 * point.prices.sum(axis=1) + 10 * self._modest_price)[pairs[0]] / scale
        while self._point is point and self.passes < _MOST_PASSES:
            step, prices = _bounded_step(curvature, self._damping, gradient, room), point.prices.copy()
            step /= max((step / longest).max(), 1)
            prices[pairs] = (room + step) * scale
            trial = self._at(prices)
            # Row by row, so that a rare arm's progress is not lost in rounding.
            change = self._cases.weights @ (trial.log_normaliser - point.log_normaliser)
            change -= (1 + _AIM) * np.vdot(prices - point.prices, slack)
            if change < 0:
                self._point = trial
            promised = -abs(step @ (gradient + curvature @ step / 2))
            factor = 0.25 if change < 0.6 * promised else 1 if change < 0.2 * promised else 5
            self._damping = max(self._damping * factor, 1e-9)

    def _close(self, closed: Flags, prices: Floats) -> None:
        self._closed, self._unit = closed, self._cases.typical_shortfall(closed)
        self._penalty = penalties(self._cases.scores, self._cases.mean, self._unit, closed, self._slack.tolerance)
        self._point = self._at(np.where(closed[:, None], 0.0, prices))

    def _at(self, prices: Floats) -> Point:
        self.passes += 1
        probabilities, log_normaliser = soft_max(self._penalty, self._cases.mean, prices)
        return Point(prices, probabilities, log_normaliser, *self._cases.moments(probabilities, self._slack.tolerance))

    def _hopeless(self, prices: Floats) -> Flags:
        """[K]: the arms that miss their priced targets even if recommended just where that pays."""
        totals, tolerance = prices.sum(axis=1), self._slack.tolerance
        if not totals.any():
            return np.zeros(totals.size, bool)
        self.passes += 1
        pays = self._cases.mean @ (np.diag(totals) - prices).T > tolerance * totals
        best = Moments.plus(*self._cases.moments(pays.astype(float), tolerance))
        return np.asarray((totals > 0) & ((prices * (best.gain - (1 + _AIM) * self._slack.of(best))).sum(axis=1) <= 0))

    def _curvature(self, told: Ints, other: Ints) -> Floats:
        """The Hessian over these pairs, E[Cov(X_i, X_j | state)], from rows with a real choice, or some of them."""
        probabilities = self._point.probabilities
        rows = np.flatnonzero(np.einsum("rk,rk->r", probabilities, probabilities) < 1 - 1e-4)
        stride = 1 + rows.size * told.size // _CURVATURE_CELLS
        rows = rows[::stride]
        mean, weights = self._cases.mean[rows], stride * self._cases.weights[rows, None]
        difference = mean[:, told] - mean[:, other]
        expected = probabilities[rows][:, told] * difference
        weighted = (weights * expected).T
        return np.asarray((weighted @ difference) * (told == told[:, None]) - weighted @ expected)


def _pairs_to_move(prices: Floats, shortfall: Floats) -> tuple[Ints, Ints]:
    """The pairs that have a price, and each arm's worst one that has none, while there is room."""
    moving = prices > 0
    unpriced = np.where(moving, 0, shortfall)
    told = np.flatnonzero((unpriced.min(axis=1) < 0) & (moving.sum(axis=1) < max(_MOST_PAIRS // len(prices), 2)))
    moving[told, unpriced[told].argmin(axis=1)] = True
    told, other = np.nonzero(moving)
    return told, other


def _bounded_step(curvature: Floats, damping: float, gradient: Floats, room: Floats) -> Floats:
    """A Newton step in which no price falls by more than its `room`: those that would are held there."""
    matrix, step, free = curvature + damping * np.eye(room.size), -room, np.ones(room.size, bool)
    while free.any():
        pull = gradient[free] + matrix[np.ix_(free, ~free)] @ step[~free]
        step[free] = -np.linalg.solve(matrix[np.ix_(free, free)], pull)
        if not (below := step < -room).any():
            break
        step[below], free[below] = -room[below], False
    return step
