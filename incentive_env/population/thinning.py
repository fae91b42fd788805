"""Thinning: removing one round's violations by handing some recommendations to an arm that agents accept anyway.

Type j obeys recommendation a when, against every rival b,

    gain[j, a, b] = E[X] >= 0,    X = ratio_j (v_ja - v_jb + allowance[j, a, b]) 1{A = a}.

An arm *leads* in a state if every type would accept it on seeing that state, and otherwise it *trails*. Split each
gain = lead + trail accordingly. Thinning keeps only a share k[a] of arm a's trailing recommendations, and gives the
rest to a leading arm, which can only add to that arm's gains. So every gain ends up at least lead + k trail, and k = 0
is always safe. The exception is a state in which the types agree on no arm. There an *anchor* arm stands in as the
leader, and the caller must check the anchor's gains afterwards.

Shapes: J types, S states and K arms.
"""

import math
from typing import NamedTuple

import numpy as np

from incentive_env.support.arrays import Flags, Floats, read_only
from incentive_env.support.kernels import lean_kernel


class Moments(NamedTuple):
    """Sums over some of the states, as each type weighs them."""

    chance: Floats  # [J, K] P(A = a)
    gain: Floats  # [J, K, K] E[X]
    squares: Floats  # [J, K, K] E[X^2]

    def plus(self, other: "Moments", shares: Floats | None = None) -> "Moments":
        """These and `shares` [K] of the other's recommendations, by default all of them."""
        kept = np.ones(self.chance.shape[1]) if shares is None else shares
        return Moments(
            self.chance + kept * other.chance,
            self.gain + kept[:, None] * other.gain,
            self.squares + kept[:, None] * other.squares,
        )


def leading_arms(values: Floats, tolerances: Floats, tie_tolerance: float, anchor: int | None = None) -> Flags:
    """Whether each arm leads in each state, [S, K].

    Args:
        values: What each arm is worth to each type in each state, [J, S, K].
        tolerances: How much each type will give up in order to obey, [J].
        tie_tolerance: The agents' allowance for rounding. Only a quarter of it is used here.
        anchor: The arm that leads where no arm suits every type. With None, such a state has no leader.
    """
    leading = np.ones(values.shape[1:], bool)
    slack = np.asarray(tolerances, float) + tie_tolerance / 4
    _mark_leaders(read_only(values), slack, -1 if anchor is None else anchor, leading)
    return leading


def split_gains(
    weights: Floats,
    probabilities: Floats,
    values: Floats,
    allowance: Floats,
    leading: Flags,
    square_weights: Floats | None = None,
) -> tuple[Moments, Moments]:
    """The moments of the recommendations that lead, and of those that trail.

    Args:
        weights: Each state's probability under each type's beliefs, [J, S].
        probabilities: Of each recommendation in each state, [S, K].
        values: What each arm is worth to each type in each state, [J, S, K].
        allowance: What is added to v_a - v_b, such as a type's tolerance, [J, K, K] with a zero diagonal.
        leading: From `leading_arms`, [S, K].
        square_weights: Used in place of `weights` for the squares, [J, S].
    """
    types, _, arms = values.shape
    chance, (gain, squares) = np.zeros((2, types, arms)), np.zeros((2, 2, types, arms, arms))
    inputs = weights, weights if square_weights is None else square_weights, probabilities, values, allowance, leading
    _add_moments(*map(read_only, inputs), chance, gain, squares)  # type: ignore[call-arg]
    return Moments(chance[0], gain[0], squares[0]), Moments(chance[1], gain[1], squares[1])


def affordable_shares(lead: Moments, trail: Moments, tie_tolerance: float, target: Floats | float = 0.0) -> Floats:
    """[K]: the largest k at which lead + k trail reaches the `target` [J, K, K] for every type and rival, or else 0."""
    budget = np.maximum(lead.gain - target, 0)
    cost = -trail.gain - tie_tolerance / 4 * trail.chance[..., None]
    shares = np.divide(budget, cost, out=np.ones(cost.shape), where=cost > budget)
    return np.asarray(shares.min(axis=(0, 2), initial=1.0))


def thin(probabilities: Floats, leading: Flags, mean: Floats, shares: Floats, tie_tolerance: float) -> Floats:
    """`probabilities` [S, K], with only `shares` [K] of each arm's trailing recommendations kept.

    What is freed goes to the leading arm with the best posterior `mean` [S, K], split evenly among ties. Every state
    must have a leader.
    """
    result = np.array(probabilities, float, order="C")
    _thin(result, read_only(leading), read_only(mean), read_only(shares), tie_tolerance / 4)
    return result


@lean_kernel
def _mark_leaders(values: Floats, slack: Floats, anchor: int, leading: Flags) -> None:
    types, states, arms = values.shape
    for state in range(states):
        leaders = 1
        for type in range(types):
            best, leaders = values[type, state, 0], 0
            for arm in range(1, arms):
                best = max(best, values[type, state, arm])
            for arm in range(arms):
                leading[state, arm] &= values[type, state, arm] >= best - slack[type]
                leaders += leading[state, arm]
        if leaders == 0 and anchor >= 0:
            leading[state, anchor] = True


@lean_kernel
def _add_moments(
    weights: Floats,
    square_weights: Floats,
    probabilities: Floats,
    values: Floats,
    allowance: Floats,
    leading: Flags,
    chance: Floats,
    gain: Floats,
    squares: Floats,
) -> None:
    types, states, arms = values.shape
    for type in range(types):
        for state in range(states):
            for told in range(arms):
                if probabilities[state, told] > 0:
                    part, value = np.uint64(not leading[state, told]), values[type, state, told]
                    mass = weights[type, state] * probabilities[state, told]
                    square_mass = square_weights[type, state] * probabilities[state, told]
                    chance[part, type, told] += mass
                    for rival in range(arms):
                        difference = value - values[type, state, rival] + allowance[type, told, rival]
                        gain[part, type, told, rival] += mass * difference
                        squares[part, type, told, rival] += square_mass * difference * difference


@lean_kernel
def _thin(probabilities: Floats, leading: Flags, mean: Floats, shares: Floats, rounding: float) -> None:
    for state in range(len(mean)):
        freed = 0.0
        for arm in range(shares.size):
            share = 1.0 if leading[state, arm] else shares[arm]
            freed += probabilities[state, arm] * (1 - share)
            probabilities[state, arm] *= share
        if freed > 0:
            best, ties = -math.inf, 0
            for arm in range(shares.size):
                best = max(best, mean[state, arm] if leading[state, arm] else -math.inf)
            for arm in range(shares.size):
                ties += leading[state, arm] & (mean[state, arm] >= best - rounding)
            for arm in range(shares.size):
                probabilities[state, arm] += (
                    (leading[state, arm] & (mean[state, arm] >= best - rounding)) * freed / ties
                )
