"""The audit: does a sample of worlds prove that one type of agent should refuse some recommendation?

In each world let X = (v_a - v_b + tolerance) 1{A = a}, where v holds the type's values of the arms. The type obeys
if E[X] >= 0 for every round, a and b. There are two kinds of proof that it should not:

- An impossible recommendation. The priors bound v, and if a loses to b in every history, one world is enough.
- A fair bet against E[X] >= 0. One unit of capital is spread over many bets, half on single rounds and half on sums
  over windows of rounds, which catch a small loss that lasts. The proof is to win 1 / `false_alarm_rate`.
"""

import math
from typing import NamedTuple

import numpy as np

from incentive_env.audit.betting import least_winning_loss, log_winnings
from incentive_env.audit.bounds import Outlook
from incentive_env.audit.tally import COUNT, SQUARES, SUM
from incentive_env.results.report import Violation
from incentive_env.support.arrays import Flags, Floats, Ints, Singles
from incentive_env.support.kernels import kernel, lean_kernel

FALSE_ALARM_RATE = 0.01


class Audit(NamedTuple):
    """The terms of an audit of T rounds and K arms, which are fixed before any world is seen."""

    tolerance: Floats  # [T, K] the type's tolerance, plus any payment for following the recommendation
    tie_tolerance: float
    low: Floats  # [T, K] sure bounds on the values
    high: Floats
    likely_low: Floats  # [T, K] bounds that hold but for a negligible chance
    likely_high: Floats
    rivals: Ints  # [K, R] the arms that each arm's windows are summed against: the two best others by prior value
    window_edges: Ints  # [W + 1] window w holds rounds edges[w] + 1 to edges[w + 1]
    log_target: float  # what a bet on a single round must win to be proof by itself
    window_log_targets: Floats  # [W] the same for a bet on a window


def make_audit(outlook: Outlook, false_alarm_rate: float = FALSE_ALARM_RATE, rounds: int | None = None) -> Audit:
    """Set the terms of an audit.

    Args:
        outlook: The type of agent.
        false_alarm_rate: The greatest chance of finding a violation where there is none. At 0, no bets are
            made.
        rounds: How many rounds to audit, from the first. By default, all.
    """
    low, high = outlook.low[:rounds].copy(), outlook.high[:rounds].copy()
    rounds, arms = low.shape
    ranked = np.argsort(-outlook.prior_values, kind="stable")
    rivals = np.array([ranked[ranked != arm][:2] for arm in range(arms)])
    # Each window ends four times as late as the one before, and a longer one gets more of the capital.
    edges = np.unique(rounds // 4 ** np.arange(17))
    weights = np.sqrt(np.diff(edges))
    log_odds = -math.log(false_alarm_rate) if false_alarm_rate else math.inf
    return Audit(
        tolerance=np.array(outlook.tolerance[:rounds], float, order="C"),
        tie_tolerance=float(outlook.tie_tolerance),
        low=low,
        high=high,
        likely_low=np.maximum(low, outlook.likely_low[:rounds]),
        likely_high=np.minimum(high, outlook.likely_high[:rounds]),
        rivals=rivals,
        window_edges=edges,
        log_target=log_odds + math.log(2 * rounds * arms * (arms - 1)),
        window_log_targets=log_odds + np.log(2 * rivals.size * weights.sum() / weights),
    )


def find_violation(
    audit: Audit, tallies: Floats, window_squares: Floats, possible: Flags | None = None
) -> Violation | None:
    """The first violation that the worlds prove, if there is one. Its margin leaves out the tolerance.

    Args:
        audit: The terms.
        tallies: Each round's tally, [T, 3, K, K + 1].
        window_squares: The sum over worlds of the square of each world's window sum, [W, K, R].
        possible: Where the policy gave a positive probability, whether or not it was drawn, [T, K].
    """
    if possible is None:
        possible = np.zeros(audit.low.shape, bool)
    by_round, by_window = _log_shares(audit, tallies, window_squares, possible)
    if sum(np.exp(np.minimum(logs[logs > -math.inf], 1)).sum() for logs in (by_round, by_window)) < 1:
        return None

    (played, told, _), round_share = _first_convincing(by_round)
    (window, window_told, rival), window_share = _first_convincing(by_window)
    start, stop = audit.window_edges[window : window + 2]
    if window_share > round_share or (window_share == 0 and stop <= played):
        told, preferred = window_told, audit.rivals[window_told, rival]
    else:
        start, stop = played, played + 1
        convincing = by_round[played, told] >= round_share
        preferred = np.where(convincing, tallies[played, SUM, told, :COUNT], math.inf).argmin()
    lost, given = tallies[start:stop, SUM, told][:, [preferred, COUNT]].sum(axis=0)
    margin = lost / given if given else audit.high[start, told] - audit.low[start, preferred]
    return Violation(int(start) + 1, int(stop), told, int(preferred), float(margin))


@lean_kernel
def proves_violation(audit: Audit, tally: Floats, played: int, told: int) -> bool:
    """Whether one round's tally is proof by itself against the recommendation `told`."""
    for other in range(len(audit.rivals)):  # noqa: SIM110 (Numba compiles no generator)
        if _round_log_share(audit, tally, played, told, other, False) >= 0:
            return True
    return False


@kernel
def resolution(audit: Audit, tallies: Floats, worlds: int) -> float:
    """The size of a negative gain that would have been proved in any single round, by this many worlds."""
    loss = 0.0
    for played in range(len(tallies)):
        for told in range(len(audit.rivals)):
            for other in range(len(audit.rivals)):
                if other != told:
                    _, squares = _sums(audit, tallies[played], played, told, other)
                    loss = max(loss, least_winning_loss(squares, _bound(audit, played, told, other), audit.log_target))
    return loss / worlds


@lean_kernel
def add_to_window(audit: Audit, window: Singles, played: int, values: Floats, recommended: Ints) -> None:
    """Add one round's X to each world's window sums [N, K, R], given its values [N, K] and recommendation [N]."""
    rivals, tolerance = audit.rivals, audit.tolerance[played]
    for world in range(recommended.size):
        told = np.uint64(recommended[world])
        own = values[world, told] + tolerance[told]
        window[world, told, 0] += own - values[world, np.uint64(rivals[told, 0])]
        if rivals.shape[1] > 1:
            window[world, told, 1] += own - values[world, np.uint64(rivals[told, 1])]


def add_probabilities_to_window(
    audit: Audit, window: Singles, played: int, values: Floats, probabilities: Floats
) -> None:
    """As `add_to_window`, where each world's recommendation is a row of `probabilities` [N, K]."""
    own = values + audit.tolerance[played]
    window += probabilities[:, :, None] * (own[:, :, None] - values[:, audit.rivals])


def close_window(window: Singles) -> Floats:
    """Empty the worlds' window sums [..., N, K, R], and return the sum of their squares, [..., K, R]."""
    squares: Floats = np.einsum("...nkr,...nkr->...kr", window, window, dtype=float)
    window[:] = 0
    return squares


@kernel
def _log_shares(audit: Audit, tallies: Floats, window_squares: Floats, possible: Flags) -> tuple[Floats, Floats]:
    """The log of each bet's share of the winnings that make a proof: by round [T, K, K], and by window [W, K, R]."""
    (rounds, arms), edges = possible.shape, audit.window_edges
    by_round, by_window = np.empty((rounds, arms, arms)), np.empty(window_squares.shape)
    for told in range(arms):
        for played in range(rounds):
            for other in range(arms):
                share = _round_log_share(audit, tallies[played], played, told, other, possible[played, told])
                by_round[played, told, other] = share
        for window in range(len(window_squares)):
            for rival in range(audit.rivals.shape[1]):
                other, total, bound = audit.rivals[told, rival], 0.0, 0.0
                for played in range(edges[window], edges[window + 1]):
                    total += _sums(audit, tallies[played], played, told, other)[0]
                    bound += _bound(audit, played, told, other)
                winnings = log_winnings(total, window_squares[window, told, rival], bound)
                by_window[window, told, rival] = winnings - audit.window_log_targets[window]
    return by_round, by_window


@lean_kernel
def _round_log_share(audit: Audit, tally: Floats, played: int, told: int, other: int, possible: bool) -> float:
    if other == told:
        return -math.inf
    total, squares = _sums(audit, tally, played, told, other)
    best_case = audit.high[played, told] + audit.tolerance[played, told] - audit.low[played, other]
    # Where `told` cannot win in any history, one losing world is proof. Where it must lose, so is any probability.
    if (best_case <= audit.tie_tolerance and total < 0) or (best_case < -audit.tie_tolerance and possible):
        return math.inf
    return log_winnings(total, squares, _bound(audit, played, told, other)) - audit.log_target


@lean_kernel
def _sums(audit: Audit, tally: Floats, played: int, told: int, other: int) -> tuple[float, float]:
    """sum(X) and sum(X^2). A tie counts in the recommendation's favour."""
    tolerance, count = audit.tolerance[played, told], tally[SUM, told, COUNT]
    total, squares = tally[SUM, told, other], tally[SQUARES, told, other]
    return total + (tolerance + audit.tie_tolerance) * count, squares + tolerance * (2 * total + tolerance * count)


@lean_kernel
def _bound(audit: Audit, played: int, told: int, other: int) -> float:
    """A positive upper bound on X. Any higher one is valid too, and one far below the losses would waste the bet."""
    gain = audit.likely_high[played, told] + audit.tolerance[played, told] - audit.likely_low[played, other]
    loss = audit.likely_high[played, other] - audit.likely_low[played, told]
    return float(max(gain, loss / 8, audit.tie_tolerance))


def _first_convincing(log_shares: Floats) -> tuple[tuple[int, ...], float]:
    """The first bet that is proof by itself, or else the one that comes closest, and its log share, capped at 0."""
    capped = np.minimum(log_shares, 0)
    return tuple(map(int, np.unravel_index(capped.argmax(), capped.shape))), float(capped.max())
