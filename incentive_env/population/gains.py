"""Gains as weighted sums over states or worlds."""

import numpy as np

from incentive_env.support.arrays import Floats, read_only
from incentive_env.support.kernels import lean_kernel


def sum_gains(weights: Floats, probabilities: Floats, values: Floats) -> tuple[Floats, Floats]:
    """P(A = a) [K], and gain[a, b] = E[(v_a - v_b) 1{A = a}] [K, K].

    Args:
        weights: The probability of each of S states.
        probabilities: Of each recommendation in each state, [S, K].
        values: The arms' values v in each state, [S, K].
    """
    arms = values.shape[1]
    chance, gain = np.zeros(arms), np.zeros((arms, arms))
    _add_gains(read_only(weights), read_only(probabilities), read_only(values), chance, gain)
    return chance, gain


@lean_kernel
def _add_gains(weights: Floats, probabilities: Floats, values: Floats, chance: Floats, gain: Floats) -> None:
    for state in range(weights.size):
        for told in range(chance.size):
            mass = weights[state] * probabilities[state, told]
            if mass > 0:
                chance[told] += mass
                for arm in range(chance.size):
                    gain[told, arm] += mass * (values[state, told] - values[state, arm])


def shortfalls(values: Floats, probabilities: Floats, tie_tolerance: float) -> Floats:
    """[S, K]: P(A = a) (max_b v_b - v_a), what an agent who saw the state would lose by obeying. Ties lose nothing."""
    losses = np.empty(values.shape)
    _fill_shortfalls(read_only(values), read_only(probabilities), tie_tolerance, losses)
    return losses


@lean_kernel
def _fill_shortfalls(values: Floats, probabilities: Floats, tie_tolerance: float, losses: Floats) -> None:
    for state in range(len(values)):
        best = values[state, 0]
        for arm in range(1, values.shape[1]):
            best = max(best, values[state, arm])
        for arm in range(values.shape[1]):
            loss = best - values[state, arm]
            losses[state, arm] = probabilities[state, arm] * loss * (loss > tie_tolerance)
