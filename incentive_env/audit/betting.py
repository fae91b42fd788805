"""Testing by betting: bets against a mean being at least zero, which stay fair however rare its source.

If X <= B and E[X] >= 0 then, for independent worlds and any stake 0 <= u < 1,

    E prod (1 - u X / B) <= 1,    log prod (1 - u X / B) >= -u sum(X) / B - psi(u) sum(X^2) / B^2,

with psi(u) = -log(1 - u) - u. A weighted average of fair bets is fair too, and by Ville's inequality its winnings
ever reach 1 / alpha with probability at most alpha, however often they are looked at.
"""

import math

import numpy as np

from incentive_env.support.kernels import lean_kernel

# High stakes catch rare losses, where every bit of evidence counts. Low ones catch a small loss amid noise.
_STAKES = np.array([0.99, *(0.7 * 0.5 ** np.arange(10))])
_LOG_WEIGHTS = np.log([0.4, *[0.06] * 10])
_PENALTIES = -np.log1p(-_STAKES) - _STAKES


@lean_kernel
def log_winnings(total: float, squares: float, bound: float) -> float:
    """A lower bound on the log of a bet's winnings, averaged over the stakes, given sum(X), sum(X^2) and B."""
    if total >= 0:
        return -math.inf
    winnings = 0.0
    for stake in range(_STAKES.size):
        log = _LOG_WEIGHTS[stake] - _STAKES[stake] * total / bound - _PENALTIES[stake] * squares / bound**2
        if log > -30:
            winnings += math.exp(min(log, 600.0))
    return math.log(winnings) if winnings else -math.inf


@lean_kernel
def least_winning_loss(squares: float, bound: float, log_target: float) -> float:
    """How far below zero sum(X) must be for the log winnings to reach `log_target`."""
    least = math.inf
    for stake in range(_STAKES.size):
        loss = (log_target - _LOG_WEIGHTS[stake]) * bound + _PENALTIES[stake] * squares / bound
        least = min(least, loss / _STAKES[stake])
    return least
