"""The obedience rule: what an agent pulls on being told an arm."""

import numpy as np

from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import lean_kernel


@lean_kernel
def best_response(values: Floats, told: int, tolerance: float, tie_tolerance: float) -> int:
    """The arm that an agent pulls: the one that it was `told` if that is good enough, and otherwise the first best.

    Args:
        values: What the agent expects from each arm, [K], once it has heard the recommendation.
        told: The recommended arm.
        tolerance: How much the agent will give up in order to obey.
        tie_tolerance: Values that differ by less than this are equal.
    """
    best = -np.inf
    for value in values:
        best = max(best, value)
    if values[told] + tolerance >= best - tie_tolerance:
        return told
    first_best = 0
    while values[first_best] < best - tie_tolerance:
        first_best += 1
    return first_best


def best_responses(values: Floats, tolerance: Floats, tie_tolerance: float) -> Ints:
    """The response [N, K] to each recommendation, in each of N situations.

    Args:
        values: [N, K, K], where [n, a] holds the values on being told a; or [N, 1, K] if being told changes nothing.
        tolerance: [K], for each recommendation.
        tie_tolerance: Values that differ by less than this are equal.
    """
    responses = np.empty((len(values), values.shape[2]), np.int64)
    _fill_responses(np.array(values, float, order="C"), np.array(tolerance, float), tie_tolerance, responses)
    return responses


@lean_kernel
def _fill_responses(values: Floats, tolerance: Floats, tie_tolerance: float, responses: Ints) -> None:
    for row in range(len(responses)):
        for told in range(tolerance.size):
            given = values[row, told % values.shape[1]]
            responses[row, told] = best_response(given, told, tolerance[told], tie_tolerance)


def margins_of(chance: Floats, gain: Floats, prior_values: Floats) -> Floats:
    """margin[a, b] = gain[a, b] / P(A = a), of shape [..., K, K], given `chance` [..., K] and `gain` [..., K, K].

    A recommendation that is never given teaches nothing, so there the agent goes by `prior_values` [K].
    """
    by_the_prior = np.broadcast_to(prior_values[:, None] - prior_values, gain.shape).copy()
    return np.divide(gain, chance[..., None], out=by_the_prior, where=chance[..., None] > 0)


def least_margin(margins: Floats) -> Floats:
    """[..., K]: each recommendation's least margin over the other arms."""
    return np.asarray(margins.min(axis=-1, where=~np.eye(margins.shape[-1], dtype=bool), initial=np.inf))


def least_payment(margins: Floats, tolerance: Floats | float, tie_tolerance: float) -> Floats:
    """[..., K]: the least payment for following each recommendation at which the agent does so."""
    shortfall = -margins.min(axis=-1) - tolerance
    return np.where(shortfall > tie_tolerance, shortfall, 0.0)
