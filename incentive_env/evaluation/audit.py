"""The sampled audit: is any gain negative? A BIC policy is accused in at most 1% of runs.

In each world X = (m_a - m_b) 1{A = a}, and X <= B follows from the priors. If E[X] >= 0 then, for 0 <= u < 1,

    E prod_worlds (1 - u X / B) <= 1,    log prod >= -u sum(X) / B - psi(u) sum(X^2) / B^2,

with psi(u) = -log(1 - u) - u. So the product is a fair bet against BIC, however rare the events that a gain
comes from. A weighted average of fair bets, over stakes u, pairs of arms, rounds and windows of rounds, is fair
too, and by Markov's inequality it reaches 100 with probability at most 1%.
"""

import math

import numpy as np

from incentive_env.evaluation.report import Violation
from incentive_env.model.arrays import Flags, Floats, Ints, Singles, kernel, lean_kernel
from incentive_env.model.instance import Instance
from incentive_env.model.obedience import SQUARES, SUM
from incentive_env.model.reach import reach

FALSE_ALARM_RATE = 0.01
_STAKES = 0.9 * 0.5 ** np.arange(11)
_PENALTIES = -np.log1p(-_STAKES) - _STAKES
# A posterior mean is less spread than the prior, so these quantiles bound it but for a negligible chance.
_TAIL = 1e-13


def window_ends(horizon: int) -> list[int]:
    """The last rounds of the windows over which gains are also summed. Each is four times as long as the last."""
    return [end for power in range(16, -1, -1) if (end := horizon // 4**power)]


def rivals_of(instance: Instance) -> Ints:
    """[K, R]: the arms that each arm's summed gains are taken against, the two best others by prior mean."""
    ranked = np.argsort(-instance.prior_means, kind="stable")
    return np.array([ranked[ranked != arm][:2] for arm in range(instance.num_arms)])


@lean_kernel
def add_to_window(window: Singles, mean: Floats, recommended: Ints, rivals: Ints) -> None:
    """Add this round's X to each world's sums, [N, K, R]."""
    for world in range(recommended.size):
        told = np.uint64(recommended[world])
        window[world, told, 0] += mean[world, told] - mean[world, np.uint64(rivals[told, 0])]
        if rivals.shape[1] > 1:
            window[world, told, 1] += mean[world, told] - mean[world, np.uint64(rivals[told, 1])]


def audit(
    instance: Instance, worlds: int, tallies: Floats, window_squares: Floats, possible: Flags
) -> tuple[Violation | None, float]:
    """The first violation that shows, if any, and the resolution.

    `tallies` is [T, 3, K, K + 1], `window_squares` [W, K, R] holds the sums of squares of each world's window
    sums, and `possible` [T, K] says where the policy returned a positive probability, drawn or not.
    """
    low, high, allowed = reach(instance)
    counts = tallies[:, SUM, :, -1]
    gains = tallies[:, SUM, :, :-1] + instance.tolerance * counts[:, :, None]
    # Where a cannot beat b in any history, one losing world is proof.
    proven = (high[:, :, None] <= low[:, None, :] + instance.tolerance) & (gains < 0)
    proven[possible & ~allowed, :] |= (low == low.max(axis=1, keepdims=True))[np.nonzero(possible & ~allowed)[0]]

    tails = np.array([prior.quantile([_TAIL, 1 - _TAIL]) for prior in instance.arms])
    bounds = np.minimum(high, tails[:, 1])[:, :, None] - np.maximum(low, tails[:, 0])[:, None, :]
    # Any higher bound is valid too, and one far below the losses would waste the bet.
    bounds = np.maximum(np.maximum(bounds, bounds.transpose(0, 2, 1) / 8), instance.tolerance)
    arms = np.arange(instance.num_arms)
    bar = math.log(2 * instance.horizon * arms.size * (arms.size - 1) / FALSE_ALARM_RATE)
    squares = np.ascontiguousarray(tallies[:, SQUARES, :, :-1])
    by_round = _log_winnings(gains, squares, bounds) - bar
    by_round[proven] = math.inf
    by_round[:, arms, arms] = -math.inf

    starts, rivals = [0, *window_ends(instance.horizon)[:-1]], rivals_of(instance)
    summed = [np.add.reduceat(array[:, arms[:, None], rivals], starts) for array in (gains, bounds)]
    by_window = _log_winnings(np.ascontiguousarray(summed[0]), window_squares, np.ascontiguousarray(summed[1]))
    by_window -= math.log(2 * by_window.size / FALSE_ALARM_RATE)

    resolution = _widest_doubt(squares, bounds, bar + math.log(_STAKES.size)) / worlds
    if np.exp(np.minimum(by_round, 1)).sum() + np.exp(np.minimum(by_window, 1)).sum() < 1:
        return None, resolution

    first_round, first_window = _first_convincing(by_round), _first_convincing(by_window)
    start, stop = starts[first_window[0]], window_ends(instance.horizon)[first_window[0]]
    if min(by_window[first_window], 0) > min(by_round[first_round], 0) or (
        by_window[first_window] >= 0 and stop <= first_round[0]
    ):
        told, preferred = first_window[1], int(rivals[first_window[1:]])
    else:
        start, told, _ = first_round
        stop, preferred = (
            start + 1,
            int(np.where(by_round[start, told] >= by_round[first_round], gains[start, told], math.inf).argmin()),
        )
    given = counts[start:stop, told].sum()
    margin = (
        tallies[start:stop, SUM, told, preferred].sum() / given if given else high[start, told] - low[start, preferred]
    )
    return Violation(start + 1, stop, told, preferred, float(margin)), resolution


def _first_convincing(log_shares: Floats) -> tuple[int, ...]:
    """The first bet that reaches the bar alone, or else the one that comes closest."""
    return tuple(map(int, np.unravel_index(np.minimum(log_shares, 0).argmax(), log_shares.shape)))


@kernel
def _log_winnings(sums: Floats, squares: Floats, bounds: Floats) -> Floats:
    """The log of each bet's winnings, averaged over the stakes. A clear win is understated, to stay finite."""
    logs = np.empty(sums.shape)
    for cell in range(sums.size):
        first, second, winnings = (
            sums.flat[cell] / bounds.flat[cell],
            squares.flat[cell] / bounds.flat[cell] ** 2,
            1e-300,
        )
        for stake in range(_STAKES.size):
            log = -_STAKES[stake] * first - _PENALTIES[stake] * second
            if log > -30:
                winnings += math.exp(min(log, 600.0))
        logs.flat[cell] = math.log(winnings / _STAKES.size)
    return logs


@kernel
def _widest_doubt(squares: Floats, bounds: Floats, bar: float) -> float:
    """How far below its estimate any sum could truly be, by the same bet the other way round."""
    widest = 0.0
    for played, told, arm in np.ndindex(squares.shape):
        if told != arm:
            bound, width = bounds[played, arm, told], math.inf
            for stake in range(_STAKES.size):
                width = min(
                    width, (bar * bound + _PENALTIES[stake] * squares[played, told, arm] / bound) / _STAKES[stake]
                )
            widest = max(widest, width)
    return widest
