"""Solving for one round's prices. They minimise the convex function

    f(y) = E[log sum_a exp(-penalty_a + sum_b y[a, b] (m_a - m_b))] - sum y[a, b] target[a, b],    y >= 0,

whose gradient is gain - target. The answer need not be exact, because thinning follows.
"""

from typing import NamedTuple

import numpy as np

from agents.shield.rule import SHARPNESS, soft_max
from agents.shield.slack import Slack
from incentive_env.model.arrays import Flags, Floats, Ints
from incentive_env.model.thinning import Moments, split_moments

_MOST_STEPS = 60
# Gains aim this far past their slack, and any within that distance of the aim will do.
_AIM = 0.15
# Greedy has gains above this share of its own, so no target is out of reach.
_MOST_OF_GREEDY = 0.9
_PAIRS_PER_ARM = 4
_CURVATURE_CELLS = 200_000


class Problem(NamedTuple):
    weights: Floats  # [R]
    mean: Floats  # [R, K]
    penalty: Floats  # [R, K]
    closed: Flags  # [K]
    greedy_gain: Floats  # [K, K]
    slack: Slack


class Point(NamedTuple):
    prices: Floats
    probabilities: Floats
    log_normaliser: Floats
    lead: Moments
    trail: Moments


def solve(problem: Problem, start: Floats) -> Point:
    """Damped Newton steps from the prices `start`, which are usually the last round's."""
    point, damping = _at(problem, np.where(problem.closed[:, None], 0.0, start)), 0.3 / SHARPNESS
    moved = True
    for _ in range(_MOST_STEPS):
        if moved:
            moments = point.lead.plus(point.trail)
            slack = np.minimum(problem.slack.of(moments), _MOST_OF_GREEDY / (1 + _AIM) * problem.greedy_gain)
            excess = moments.gain - (1 + _AIM) * slack
            close = _AIM * slack + problem.slack.tolerance / 4 * moments.chance[:, None]
            short = (excess < -close) & ~problem.closed[:, None]
            if not (short | (excess > close) & (point.prices > 0)).any():
                break
            spread = moments.squares + problem.greedy_gain**2 + 1e-300
            pairs = _pairs_to_move(point.prices, np.where(short, excess / np.sqrt(spread), 0))
            scale = 1 / np.sqrt(spread[pairs])
            curvature = _curvature(problem, point, *pairs) * scale * scale[:, None]
        prices = point.prices.copy()
        step = _bounded_step(curvature, damping, excess[pairs] * scale, prices[pairs] / scale)
        prices[pairs] = np.where(step > -prices[pairs] / scale, np.maximum(prices[pairs] + step * scale, 0), 0)
        trial = _at(problem, prices)
        # Row by row, so that a rare arm's progress is not lost in rounding.
        change = problem.weights @ (trial.log_normaliser - point.log_normaliser)
        change -= (1 + _AIM) * np.vdot(prices - point.prices, slack)
        promised = step @ (excess[pairs] * scale + curvature @ step / 2)
        if moved := change < 0:
            point = trial
        damping *= 0.25 if change < 0.6 * promised else 1 if change < 0.2 * promised else 5
        damping = max(damping, 1e-9)
    return point


def _at(problem: Problem, prices: Floats) -> Point:
    probabilities, log_normaliser = soft_max(problem.penalty, problem.mean, prices)
    lead, trail = split_moments(problem.weights, probabilities, problem.mean, problem.slack.tolerance)
    return Point(prices, probabilities, log_normaliser, lead, trail)


def _pairs_to_move(prices: Floats, shortfall: Floats) -> tuple[Ints, Ints]:
    """The pairs that have a price, and each arm's worst one that has none, while it has few."""
    moving = prices > 0
    unpriced = np.where(moving, 0, shortfall)
    told = np.flatnonzero((unpriced.min(axis=1) < 0) & (moving.sum(axis=1) < _PAIRS_PER_ARM))
    moving[told, unpriced[told].argmin(axis=1)] = True
    told, other = np.nonzero(moving)
    return told, other


def _curvature(problem: Problem, point: Point, told: Ints, other: Ints) -> Floats:
    """The Hessian over these pairs, E[Cov(X_i, X_j | state)]. Only rows with a real choice count, or some of them."""
    rows = np.flatnonzero(np.einsum("rk,rk->r", point.probabilities, point.probabilities) < 1 - 1e-4)
    stride = 1 + rows.size * told.size // _CURVATURE_CELLS
    rows = rows[::stride]
    mean, weights = problem.mean[rows], stride * problem.weights[rows, None]
    difference = mean[:, told] - mean[:, other]
    expected = point.probabilities[rows][:, told] * difference
    weighted = (weights * expected).T
    return np.asarray((weighted @ difference) * (told == told[:, None]) - weighted @ expected)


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
