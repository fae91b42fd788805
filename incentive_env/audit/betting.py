"""Bets against a mean being at least zero, which stay fair however rare the events that it comes from.

If X <= B and E[X] >= 0 then, for independent worlds and any stake 0 <= u < 1,

    E prod (1 - u X / B) <= 1,    log prod (1 - u X / B) >= -u sum(X) / B - psi(u) sum(X^2) / B^2,

with psi(u) = -log(1 - u) - u. A weighted average of fair bets is fair too, and by Markov's inequality it reaches
1 / alpha with probability at most alpha.
"""

import math

import numpy as np

from incentive_env.support.arrays import Floats
from incentive_env.support.kernels import kernel

# High stakes catch rare losses, where every bit of evidence counts. Low ones catch a small loss amid noise.
_STAKES = np.array([0.99, *(0.7 * 0.5 ** np.arange(10))])
_WEIGHTS = np.array([0.4, *[0.06] * 10])
_PENALTIES = -np.log1p(-_STAKES) - _STAKES


@kernel
def log_winnings(sums: Floats, squares: Floats, bounds: Floats) -> Floats:
    """The log of each bet's winnings, averaged over the stakes. The arrays have one shape."""
    logs = np.empty(sums.shape)
    for bet in range(sums.size):
        first, second = sums.flat[bet] / bounds.flat[bet], squares.flat[bet] / bounds.flat[bet] ** 2
        winnings = 1e-300
        for stake in range(_STAKES.size):
            log = -_STAKES[stake] * first - _PENALTIES[stake] * second
            if log > -30:
                winnings += _WEIGHTS[stake] * math.exp(min(log, 600.0))
        logs.flat[bet] = math.log(winnings)
    return logs


@kernel
def least_winning_loss(squares: Floats, bounds: Floats, bar: float) -> Floats:
    """How far below zero each sum must be for its log winnings to reach `bar`. The arrays have one shape."""
    losses, needed = np.full(squares.shape, math.inf), bar - np.log(_WEIGHTS)
    for bet in range(squares.size):
        for stake in range(_STAKES.size):
            loss = needed[stake] * bounds.flat[bet] + _PENALTIES[stake] * squares.flat[bet] / bounds.flat[bet]
            losses.flat[bet] = min(losses.flat[bet], loss / _STAKES[stake])
    return losses
