"""Estimating the payments that would make a policy BIC."""

import numpy as np

from incentive_env.evaluation.evidence import Evidence
from incentive_env.evaluation.margin_bands import shifted_least_margins
from incentive_env.evaluation.simulator import Simulator
from incentive_env.results.report import Interval
from incentive_env.support.arrays import Floats

_ERRORS = 1.96


def needed_payments(simulator: Simulator, tallies: Floats, errors: float = 0.0) -> Floats:
    """[R, K]: the least payments at which every Bayesian type obeys, given R rounds' tallies by view.

    Each margin is first raised by `errors` of its standard errors.
    """
    trial = simulator.trial
    needed = np.zeros((len(tallies), trial.instance.num_arms))
    for place, agent in trial.bayesians.items():
        margins = shifted_least_margins(np.ascontiguousarray(tallies[:, simulator.views.of[place]]), errors)
        needed = np.maximum(needed, -margins - agent.tolerance)
    return np.where(needed > trial.instance.tie_tolerance, needed, 0.0)


def estimate_subsidy(simulator: Simulator, evidence: Evidence, first_round: int, is_needed: bool) -> Interval:
    """The sum over rounds and arms of P(A_t = a) times the needed payment, for all agents of each round.

    The errors of different rounds are added as they are, since they come from the same worlds. So the interval is
    wider than 95% needs.

    Args:
        simulator: What played the `evidence`.
        evidence: The audit's pass.
        first_round: The rounds before it are known to need no payment.
        is_needed: Whether any payment has been shown to be needed. If not, the estimate is 0: noise alone makes
            half of the margins that are exactly zero look negative.
    """
    rows = slice(first_round - 1, None)
    told = evidence.told()[rows]
    told_error = _ERRORS * np.sqrt(told * np.maximum(1 - told, 0) / evidence.worlds[rows, None])
    # Where the recommended arm never trailed, noise alone must not widen the interval.
    told_error, told = ((evidence.shortfalls[rows] > 0).any(axis=1) * array for array in (told_error, told))

    def total(chance: Floats, errors: float) -> float:
        payments = needed_payments(simulator, evidence.tallies[rows], errors)
        return simulator.trial.instance.batch * float((np.maximum(chance, 0) * payments).sum())

    high = total(told + told_error, -_ERRORS)
    return Interval(total(told, 0.0), total(told - told_error, _ERRORS), high) if is_needed else Interval(0, 0, high)
