"""Gittins indices of a Bernoulli arm's first pulls, by calibration against a sure reward.

With a sure reward r on offer for ever, and discount g, going on with the arm is worth

    Q(n, s) = m(n, s) - r + g E[max(Q(n + 1, s'), 0)]

more than retiring. The index of (n pulls, s successes) is the r at which Q(n, s) = 0.
"""

import math

import numpy as np

from agents.index.formula import ClosedForm
from incentive_env.model.arrays import Floats, Singles, lean_kernel
from incentive_env.model.posteriors import Posteriors
from incentive_env.model.priors import Prior

# Pulls between the deepest state kept and the frontier, where the closed form takes over.
_LOOKAHEAD = 48
_LEVELS = 64


def states_within(depth: int) -> int:
    """The number of states with fewer than `depth` pulls. State (n, s) is number `states_within(n) + s`."""
    return depth * (depth + 1) // 2


def bonus_table(prior: Prior, depth: int, lifetimes: Floats) -> Singles:
    """Index minus posterior mean [L, S], for each of L `lifetimes`, in the S states with fewer than `depth` pulls."""
    frontier = depth + _LOOKAHEAD
    posteriors, last = Posteriors([prior], frontier), slice(states_within(frontier), None)
    pulls, totals = (column[:, None] for column in np.tril_indices(frontier + 1))
    mean, spread = posteriors.mean(pulls, totals), posteriors.std(pulls[last], totals[last])
    closed_form = ClosedForm([prior], posteriors.families)
    table = np.zeros((len(lifetimes), states_within(depth)), np.float32)
    for row, lifetime in zip(table, lifetimes, strict=True):
        if lifetime > 1:
            bonus = closed_form.fill(np.full(spread.shape, np.nan), pulls[last], totals[last], mean[last], lifetime)
            levels = _levels(prior, mean[last].min(), (mean[last] + bonus).max())
            scale = np.maximum(np.minimum(bonus, spread), 1e-300).ravel()
            value, time = np.empty((2, frontier + 1, levels.size))
            _calibrate(mean.ravel(), scale, levels, lifetime, value, time, row)
    return table


def _levels(prior: Prior, low: float, high: float) -> Floats:
    """Sure rewards to try: some across all indices, closer together near the ends, and some where the prior is."""
    across = low + (high - low) * np.sin(np.linspace(0, math.pi / 2, _LEVELS)) ** 2
    near = np.linspace(max(prior.mean - 3 * prior.std, low), min(prior.mean + 4 * prior.std, high), _LEVELS)
    return np.sort(np.concatenate([across, near]))


@lean_kernel
def _calibrate(
    mean: Floats, scale: Floats, levels: Floats, lifetime: float, value: Floats, time: Floats, bonus: Singles
) -> None:
    """Fill `bonus`. For each success count and level, `value` is max(Q, 0), and `time` is minus its slope in r.

    On the frontier the mean is taken to drift as a Brownian motion, whose bonus is `scale`.
    """
    discount, frontier = 1 - 1 / lifetime, scale.size - 1
    for s in range(frontier + 1):
        for level in range(levels.size):
            lead = mean[frontier * (frontier + 1) // 2 + s] - levels[level]
            retires = math.exp(-max(lead / scale[s] + 1, 0.0))
            value[s, level], time[s, level] = lifetime * max(lead + scale[s] * retires, 0.0), lifetime * (1 - retires)
            value[s, level] *= retires < 1
    for pulls in range(frontier - 1, -1, -1):
        for s in range(pulls + 1):
            state = pulls * (pulls + 1) // 2 + s
            m, worth_it = mean[state], 0
            up, down = discount * m, discount * (1 - m)
            values, times, next_values, next_times = value[s], time[s], value[s + 1], time[s + 1]
            for level in range(levels.size):
                values[level] = m - levels[level] + up * next_values[level] + down * values[level]
                times[level] = 1 + up * next_times[level] + down * times[level]
                worth_it += values[level] > 0
            if state < bonus.size:
                # Q is convex in r, so a Newton step from either side of its root is a close lower bound.
                for level in range(max(worth_it - 1, 0), min(worth_it + 1, levels.size)):
                    bonus[state] = max(bonus[state], levels[level] + values[level] / times[level] - m)
            for level in range(levels.size):
                times[level] *= values[level] > 0
                values[level] = max(values[level], 0.0)
