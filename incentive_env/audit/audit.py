"""The sampled audit: is any gain negative? A BIC policy is accused in at most 1% of runs.

In each world X = (m_a - m_b) 1{A = a}, and the priors bound X from above. One unit of capital is spread over bets
against E[X] >= 0: half on single rounds, half on sums over windows of rounds. Winning 100 is a violation.
"""

import math

import numpy as np

from incentive_env.audit.betting import least_winning_loss, log_winnings
from incentive_env.audit.bounds import reach
from incentive_env.audit.tally import SQUARES, SUM
from incentive_env.model.instance import Instance
from incentive_env.results.report import Violation
from incentive_env.support.arrays import Flags, Floats, Ints, Singles
from incentive_env.support.kernels import lean_kernel

FALSE_ALARM_RATE = 0.01
# A posterior mean is less spread than the prior, so these quantiles bound it but for a negligible chance.
_TAIL = 1e-13


def window_ends(horizon: int) -> list[int]:
    """The last round of each window. Each is four times as long as the one before."""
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
    low, high, _ = reach(instance)
    arms, tolerance = np.arange(instance.num_arms), instance.tie_tolerance
    counts, squares = tallies[:, SUM, :, -1], np.ascontiguousarray(tallies[:, SQUARES, :, :-1])
    gains, bounds = tallies[:, SUM, :, :-1] + tolerance * counts[:, :, None], _bounds(instance, low, high)

    # Each entry is the log of a bet's share of the winnings that make a violation.
    bar = math.log(2 * instance.horizon * arms.size * (arms.size - 1) / FALSE_ALARM_RATE)
    by_round = log_winnings(gains, squares, bounds) - bar
    by_round[:, arms, arms] = -math.inf
    # Where a cannot beat b in any history, one losing world is proof. Where it must lose, so is any probability.
    by_round[(high[:, :, None] <= low[:, None, :] + tolerance) & (gains < 0)] = math.inf
    by_round[(high[:, :, None] < low[:, None, :] - tolerance) & possible[:, :, None]] = math.inf

    edges, rivals = np.array([0, *window_ends(instance.horizon)]), rivals_of(instance)
    window_gains, window_bounds = (
        np.ascontiguousarray(np.add.reduceat(array[:, arms[:, None], rivals], edges[:-1])) for array in (gains, bounds)
    )
    weights = np.sqrt(np.diff(edges))[:, None, None]
    capital = weights / (2 * weights.sum() * rivals.size)
    by_window = log_winnings(window_gains, window_squares, window_bounds) + np.log(capital * FALSE_ALARM_RATE)

    resolution = float(least_winning_loss(squares, bounds, bar)[:, ~np.eye(arms.size, dtype=bool)].max()) / worlds
    if np.exp(np.minimum(by_round, 1)).sum() + np.exp(np.minimum(by_window, 1)).sum() < 1:
        return None, resolution

    (played, told, _), round_share = _first_convincing(by_round)
    (window, summed_told, rival), window_share = _first_convincing(by_window)
    if window_share > round_share or (window_share == 0 and edges[window + 1] <= played):
        start, stop, told, preferred = edges[window], edges[window + 1], summed_told, rivals[summed_told, rival]
    else:
        start, stop = played, played + 1
        preferred = np.where(by_round[played, told] >= round_share, gains[played, told], math.inf).argmin()
    given, lost = counts[start:stop, told].sum(), tallies[start:stop, SUM, told, preferred].sum()
    margin = lost / given if given else high[start, told] - low[start, preferred]
    return Violation(int(start) + 1, int(stop), told, int(preferred), float(margin)), resolution


def _bounds(instance: Instance, low: Floats, high: Floats) -> Floats:
    """[T, K, K]: positive upper bounds on m_a - m_b."""
    tails = np.array([prior.quantile([_TAIL, 1 - _TAIL]) for prior in instance.arms])
    bounds = np.minimum(high, tails[:, 1])[:, :, None] - np.maximum(low, tails[:, 0])[:, None, :]
    # Any higher bound is valid too, and one far below the losses would waste the bet.
    return np.ascontiguousarray(np.maximum(bounds, bounds.transpose(0, 2, 1) / 8).clip(instance.tie_tolerance))


def _first_convincing(log_shares: Floats) -> tuple[tuple[int, ...], float]:
    """The first bet that suffices alone, or else the one that comes closest, and its log share, capped at 0."""
    capped = np.minimum(log_shares, 0)
    return tuple(map(int, np.unravel_index(capped.argmax(), capped.shape))), float(capped.max())
