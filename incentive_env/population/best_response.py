"""The obedience rule: what an agent pulls on being told an arm."""

import numpy as np

from incentive_env.support.arrays import Floats, Ints


def best_response(margins: Floats, tolerance: Floats | float, tie: float) -> Ints:
    """The arm that an agent pulls on each recommendation, [..., K].

    The agent obeys if the recommended arm is within `tolerance` of the best, and otherwise pulls the first best.

    Args:
        margins: [..., K, K]. Entry [a, b] is how much more an agent who is told a expects from a than from b.
        tolerance: What the agent will give up in order to obey: one number, or one for each recommendation.
        tie: Values that differ by less than this are equal.
    """
    against_best = margins.min(axis=-1)
    obeys = against_best + tolerance >= -tie
    first_best = (margins <= against_best[..., None] + tie).argmax(axis=-1)
    return np.where(obeys, np.arange(margins.shape[-1]), first_best)


def informed_response(values: Floats, tolerance: Floats | float, tie: float) -> Ints:
    """The same rule, [N, K], for agents whose `values` [N, K] of the arms do not depend on what they are told."""
    best = values.max(axis=1, keepdims=True)
    first_best = (values >= best - tie).argmax(axis=1, keepdims=True)
    return np.where(values + tolerance >= best - tie, np.arange(values.shape[1]), first_best)


def margins_of(chance: Floats, gain: Floats, prior_values: Floats) -> Floats:
    """margin[a, b] = gain[a, b] / P(A = a), of shape [..., K, K], given `chance` [..., K] and `gain` [..., K, K].

    A recommendation that is never given teaches nothing, so there the agent goes by `prior_values` [K].
    """
    by_the_prior = np.broadcast_to(prior_values[:, None] - prior_values, gain.shape).copy()
    return np.divide(gain, chance[..., None], out=by_the_prior, where=chance[..., None] > 0)


def least_margin(margins: Floats) -> Floats:
    """[..., K]: each recommendation's least margin over the other arms."""
    return np.asarray(margins.min(axis=-1, where=~np.eye(margins.shape[-1], dtype=bool), initial=np.inf))


def least_payment(margins: Floats, tolerance: Floats | float, tie: float) -> Floats:
    """[..., K]: the least payment for following each recommendation at which the agent does so."""
    shortfall = -margins.min(axis=-1) - tolerance
    return np.where(shortfall > tie, shortfall, 0.0)
