"""Estimating the payments that would make a policy BIC."""

import numpy as np

from incentive_env.evaluation.margin_bands import shifted_least_margins
from incentive_env.evaluation.sample import Sample
from incentive_env.evaluation.sampler import Sampler
from incentive_env.results.report import Interval
from incentive_env.support.arrays import Floats

_ERRORS = 1.96


def needed_payments(sampler: Sampler, tallies: Floats, errors: float = 0.0) -> Floats:
    """[R, K]: the least payments at which every Bayesian type obeys, given R rounds' tallies by view.

    Each margin is first raised by `errors` of its standard errors.
    """
    trial = sampler.trial
    needed = np.zeros((len(tallies), trial.instance.num_arms))
    for place, agent in trial.bayesians.items():
        margins = shifted_least_margins(np.ascontiguousarray(tallies[:, sampler.views.of[place]]), errors)
        needed = np.maximum(needed, -margins - agent.tolerance)
    return np.where(needed > trial.instance.tie_tolerance, needed, 0.0)


def estimate_subsidy(sampler: Sampler, sample: Sample, first_round: int, is_needed: bool) -> Interval:
    """The sum over rounds and arms of P(A_t = a) times the needed payment, for all agents of each round.

    The errors of different rounds are added as they are, since they come from the same worlds. So the interval is
    wider than 95% needs.

    Args:
        sampler: What played the `sample`.
        sample: The audit's pass.
        first_round: The rounds before it are known to need no payment.
        is_needed: Whether any payment has been shown to be needed. If not, the estimate is 0: noise alone makes
            half of the margins that are exactly zero look negative.
    """
    rows = slice(first_round - 1, None)
    told = sample.told()[rows]
    told_error = _ERRORS * np.sqrt(told * np.maximum(1 - told, 0) / sample.worlds[rows, None])
    # Where the recommended arm never trailed, noise alone must not widen the interval.
    told_error, told = ((sample.shortfalls[rows] > 0).any(axis=1) * array for array in (told_error, told))

    def total(chance: Floats, errors: float) -> float:
        payments = needed_payments(sampler, sample.tallies[rows], errors)
        return sampler.trial.instance.batch * float((np.maximum(chance, 0) * payments).sum())

    high = total(told + told_error, -_ERRORS)
    return Interval(total(told, 0.0), total(told - told_error, _ERRORS), high) if is_needed else Interval(0, 0, high)
