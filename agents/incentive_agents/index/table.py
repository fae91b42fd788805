"""Gittins indices of a Bernoulli arm's first pulls, by calibration against a sure reward.

With a sure reward r on offer for ever, and discount g, going on with the arm is worth

    Q(n, s) = m(n, s) - r + g E[max(Q(n + 1, s'), 0)]

more than retiring. The index of (n pulls, s successes) is the r at which Q(n, s) = 0.
"""

import math

import numpy as np

from incentive_agents.index.formula import ClosedForm
from incentive_env.beliefs.counts import uniform_types
from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.priors import Prior
from incentive_env.support.arrays import Floats, Singles
from incentive_env.support.kernels import lean_kernel

# Pulls between the deepest state kept and the frontier, where the closed form takes over.
_LOOKAHEAD = 48
_VALUE, _TIME = range(2)


def states_within(depth: int) -> int:
    """The number of states with fewer than `depth` pulls. State (n, s) is number `states_within(n) + s`."""
    return depth * (depth + 1) // 2


def bonus_table(prior: Prior, depth: int, lifetimes: Floats) -> Singles:
    """Index minus posterior mean [L, S], for each of L `lifetimes`, in the S states with fewer than `depth` pulls."""
    frontier = depth + _LOOKAHEAD
    posteriors, last = make_beliefs([prior], frontier), slice(states_within(frontier), None)
    pulls, totals = uniform_types(*(column[:, None] for column in np.tril_indices(frontier + 1)))
    mean, spread = posteriors.mean(pulls, totals), posteriors.std(pulls[last], totals[last])
    closed_form = ClosedForm(posteriors)
    table = np.zeros((len(lifetimes), states_within(depth)), np.float32)
    for row, lifetime in zip(table, lifetimes, strict=True):
        if lifetime > 1:
            bonus = closed_form.fill(np.full(spread.shape, np.nan), pulls[last], totals[last], mean[last], lifetime)
            levels = _levels(prior, mean[last].min(), (mean[last] + bonus).max())
            scale = np.maximum(np.minimum(bonus, spread), 1e-300).ravel()
            after, now = np.empty((2, 2, frontier + 1, levels.size))
            _calibrate(mean.ravel(), scale, levels, lifetime, after, now, row)
    return table


def _levels(prior: Prior, low: float, high: float) -> Floats:
    """Sure rewards to try: some across all indices, closer together near the ends, and some where the prior is."""
    across = low + (high - low) * np.sin(np.linspace(0, math.pi / 2, 128)) ** 2
    near = np.linspace(max(prior.mean - 3 * prior.std, low), min(prior.mean + 4 * prior.std, high), 32)
    return np.sort(np.concatenate([across, near]))


@lean_kernel
def _going_on(m: float, sure: float, discount: float, after: Floats, s: int, level: int) -> tuple[float, float]:
    """Q, and minus its slope in r, which is the discounted number of pulls to come."""
    up, down = discount * m, discount * (1 - m)
    value = m - sure + up * after[_VALUE, s + 1, level] + down * after[_VALUE, s, level]
    return value, 1 + up * after[_TIME, s + 1, level] + down * after[_TIME, s, level]


@lean_kernel
def _calibrate(
    mean: Floats, scale: Floats, levels: Floats, lifetime: float, after: Floats, now: Floats, bonus: Singles
) -> None:
    """Fill `bonus`. `after` and `now` are scratch, [2, successes, levels], for max(Q, 0) and minus its slope.

    On the frontier the mean is taken to drift as a Brownian motion, whose bonus is `scale`.
    """
    discount, frontier = 1 - 1 / lifetime, scale.size - 1
    for s in range(frontier + 1):
        for level in range(levels.size):
            lead = mean[frontier * (frontier + 1) // 2 + s] - levels[level]
            retires = math.exp(-min(lead / scale[s] + 1, 40.0)) if lead > -scale[s] else 1.0
            after[_VALUE, s, level] = lifetime * (lead + scale[s] * retires) if retires < 1 else 0.0
            after[_TIME, s, level] = lifetime * (1 - retires)
    for pulls in range(frontier - 1, -1, -1):
        for s in range(pulls + 1):
            state = pulls * (pulls + 1) // 2 + s
            m, worth_it = mean[state], 0
            for level in range(levels.size):
                value, time = _going_on(m, levels[level], discount, after, s, level)
                now[_VALUE, s, level], now[_TIME, s, level] = (value, time) if value > 0 else (0.0, 0.0)
                worth_it += value > 0
            if state < bonus.size:
                # Q is convex in r, so a Newton step from either side of its root is a close lower bound.
                for level in range(max(worth_it - 1, 0), min(worth_it + 1, levels.size)):
                    value, time = _going_on(m, levels[level], discount, after, s, level)
                    bonus[state] = max(bonus[state], levels[level] + value / time - m)
        after, now = now, after
