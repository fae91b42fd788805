"""Removing one round's violations outright, by handing some recommendations to greedy.

Split gain[a, b] = lead[a, b] + trail[a, b], by whether a has the best posterior mean. Then lead >= 0. Where a trails,
keep only a share k[a] of its recommendations, and give the rest to the leading arm. That adds to other arms' leads
alone, so every gain ends up at least lead[a, b] + k[a] trail[a, b], and k = 0 is always BIC.
"""

from typing import NamedTuple

import numpy as np

from incentive_env.support.arrays import Floats, read_only
from incentive_env.support.kernels import lean_kernel


class Moments(NamedTuple):
    """Of X = (m_a - m_b) 1{A = a}, over some of the states."""

    chance: Floats  # [K] P(A = a)
    gain: Floats  # [K, K] E[X]
    squares: Floats  # [K, K] E[X^2]

    def plus(self, other: "Moments", shares: Floats | None = None) -> "Moments":
        """These and `shares` [K] of the other's recommendations, by default all of them."""
        kept = np.ones(self.chance.size) if shares is None else shares
        return Moments(
            self.chance + kept * other.chance,
            self.gain + kept[:, None] * other.gain,
            self.squares + kept[:, None] * other.squares,
        )


def split_moments(
    weights: Floats, probabilities: Floats, mean: Floats, tolerance: float, square_weights: Floats | None = None
) -> tuple[Moments, Moments]:
    """The moments where the recommended arm leads, and where it trails. `probabilities` and `mean` are [S, K].

    The squares take `weights` [S] too, unless they are given their own.
    """
    arms = mean.shape[1]
    chance, gain, squares = np.zeros((2, arms)), np.zeros((2, arms, arms)), np.zeros((2, arms, arms))
    both_weights = read_only(weights), read_only(weights if square_weights is None else square_weights)
    _add_moments(*both_weights, read_only(probabilities), read_only(mean), tolerance, chance, gain, squares)
    return Moments(chance[0], gain[0], squares[0]), Moments(chance[1], gain[1], squares[1])


def shares_to_keep(lead: Moments, trail: Moments, tolerance: float, slack: Floats | float = 0.0) -> Floats:
    """[K]: the largest k at which trailing recommendations cost no more than lead - `slack`, against any arm."""
    budget = np.maximum(lead.gain - slack, 0)
    cost = -trail.gain - tolerance / 4 * trail.chance[:, None]
    return np.asarray(np.divide(budget, cost, out=np.ones(cost.shape), where=cost > budget).min(axis=1))


def thinned(probabilities: Floats, mean: Floats, shares: Floats, tolerance: float) -> Floats:
    """`probabilities` [S, K], with only `shares` [K] of each arm's trailing recommendations kept."""
    result = np.array(probabilities, float, order="C")
    _thin(result, read_only(mean), read_only(shares), tolerance)
    return result


@lean_kernel
def leading_mean(mean: Floats, state: int, tolerance: float) -> float:
    """Arms at or above this lead. The allowance is well inside the agents' own."""
    best = mean[state, 0]
    for arm in range(1, mean.shape[1]):
        best = max(best, mean[state, arm])
    return float(best - tolerance / 4)


@lean_kernel
def _add_moments(
    weights: Floats,
    square_weights: Floats,
    probabilities: Floats,
    mean: Floats,
    tolerance: float,
    chance: Floats,
    gain: Floats,
    squares: Floats,
) -> None:
    for state in range(weights.size):
        bar = leading_mean(mean, state, tolerance)
        for told in range(mean.shape[1]):
            if probabilities[state, told] > 0:
                mass, part = weights[state] * probabilities[state, told], np.uint64(mean[state, told] < bar)
                square_mass = square_weights[state] * probabilities[state, told]
                chance[part, told] += mass
                for arm in range(mean.shape[1]):
                    difference = mean[state, told] - mean[state, arm]
                    gain[part, told, arm] += mass * difference
                    squares[part, told, arm] += square_mass * difference * difference


@lean_kernel
def _thin(probabilities: Floats, mean: Floats, shares: Floats, tolerance: float) -> None:
    for state in range(len(mean)):
        bar, freed, leaders = leading_mean(mean, state, tolerance), 0.0, 0
        for arm in range(shares.size):
            if mean[state, arm] < bar:
                freed += probabilities[state, arm] * (1 - shares[arm])
                probabilities[state, arm] *= shares[arm]
            else:
                leaders += 1
        for arm in range(shares.size):
            probabilities[state, arm] += (mean[state, arm] >= bar) * freed / leaders
