"""How agents respond when they can only estimate their margins, from a tally of worlds.

Agents who know the margins play `best_response`. Estimates need two allowances for noise, because the best policies
leave no margin to spare, and because one lucky round can unlock all later ones:

1. An arm that agents trust gets the benefit of the doubt: they follow it unless a margin is convincingly negative.
2. They leave their favourite, the arm with the best prior value, only for an arm that is credible: one that they
   trust, or one that leads the favourite by enough standard errors.

They play the best response among the credible arms. They begin by trusting every arm, and become wary of all but the
favourite on proof of a violation, or on refusing an arm that they trusted. Following an arm restores their trust in
it. docs/track-record.md gives the reason for each threshold.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from incentive_env.audit.bounds import Outlook
from incentive_env.audit.tally import COUNT, LEAD_SQUARES, SQUARES, SUM, sample_size, standard_error
from incentive_env.population.best_response import best_response
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.support.kernels import kernel, lean_kernel

UNDECIDED = -1
# In worlds.
WELL_EVIDENCED = 30
_FEWEST_TO_LEAVE = 5
_RARE_SHARE = 0.05
# In standard errors.
_CONVINCING = 4.0
_CLOSE_CALL = 2.0
_RISE_PER_CLOSE_CALL = 0.25


class Estimator(NamedTuple):
    """What one type of agent knows before any evidence, and how many standard errors convince it."""

    prior_values: Floats  # [K]
    favourite: int  # the first arm with the best prior value
    tolerance: Floats  # [T, K] the type's tolerance, plus any payment for following the recommendation
    tie_tolerance: float
    errors_to_refuse: Floats  # by the number of worlds
    errors_to_leave: Floats  # the same
    first_bar: float  # the errors to leave if the lead is well evidenced, before any close call


class Trust(NamedTuple):
    """What agents carry from round to round within an episode."""

    trusted: Flags  # [K]
    close_calls: Ints  # [K] how often they have nearly followed each recommendation, since they last did
    expected: Floats  # [K] working space for the values of the arms


def make_estimator(outlook: Outlook, sceptical: bool = False) -> Estimator:
    """Describe a type of agent to the kernels.

    Args:
        outlook: The type.
        sceptical: Demand so much evidence that luck does not convince the agents in any of many rounds.
    """
    values = np.array(outlook.prior_values, float)
    errors_to_leave, first_bar = (5.0, math.inf) if sceptical else (3.0, 0.5)
    return Estimator(
        prior_values=values,
        favourite=int(np.argmax(values >= values.max() - outlook.tie_tolerance)),
        tolerance=np.array(outlook.tolerance, float, order="C"),
        tie_tolerance=float(outlook.tie_tolerance),
        errors_to_refuse=_as_students_t(_CONVINCING),
        errors_to_leave=_as_students_t(errors_to_leave),
        first_bar=first_bar,
    )


def _as_students_t(errors: float) -> Floats:
    """The thresholds with the same tail probability, for 0 to 999 worlds. A single world gets no allowance."""
    return np.concatenate([[0, 0], -special.stdtrit(np.arange(1, 999), special.ndtr(-errors))])


def full_trust(arms: int) -> Trust:
    return Trust(np.ones(arms, bool), np.zeros(arms, np.int64), np.empty(arms))


@lean_kernel
def needs_no_evidence(estimator: Estimator, played: int, arm: int) -> bool:
    """Whether agents would follow `arm` on the priors alone."""
    best = estimator.prior_values[estimator.favourite] - estimator.tie_tolerance
    return bool(estimator.prior_values[arm] + estimator.tolerance[played, arm] >= best)


@lean_kernel
def become_wary(estimator: Estimator, trust: Trust, played: int) -> None:
    """Go on trusting only the arms that need no evidence."""
    for arm in range(trust.trusted.size):
        trust.trusted[arm] = needs_no_evidence(estimator, played, arm)


@lean_kernel
def estimate_response(
    estimator: Estimator, trust: Trust, played: int, tally: Floats, worlds: float, last_response: Ints, response: Ints
) -> None:
    """Fill in the `response` [K] of the round after `played`, and update the `trust`.

    `last_response` [K] is the same round's in the last episode, or `UNDECIDED`. Refusing a recommendation that is
    rare among the tally's `worlds` does not make agents wary.
    """
    for _ in range(2):
        betrayed = False
        for told in range(response.size):
            response[told] = _choose(estimator, trust, played, tally, told, last_response[told])
            if response[told] != told and trust.trusted[told] and tally[SUM, told, COUNT]:
                betrayed |= sample_size(tally, told) >= min(WELL_EVIDENCED, _RARE_SHARE * worlds)
        if not betrayed:
            break
        become_wary(estimator, trust, played)
    for told in range(response.size):
        if response[told] == told:
            trust.trusted[told], trust.close_calls[told] = True, 0
        elif sample_size(tally, told) >= WELL_EVIDENCED and _lead(estimator, played, tally, told, told) > -_CLOSE_CALL:
            trust.close_calls[told] += 1


def response_table(estimator: Estimator, tallies: Floats, wary: bool, played: int = 0) -> Ints:
    """The responses [T, K] to the T tallies that follow `played` rounds, of agents whose trust never changes."""
    arms = estimator.prior_values.size
    table = np.empty((len(tallies), arms), np.int64)
    _fill_table(estimator, full_trust(arms), tallies, wary, played, table)
    return table


def least_margins(estimator: Estimator, tallies: Floats) -> Floats:
    """Each recommendation's least estimated margin [T, K], leaving out the tolerance, given T tallies."""
    margins = np.empty((len(tallies), estimator.prior_values.size))
    _fill_margins(estimator, tallies, margins)
    return margins


@lean_kernel
def least_margin(estimator: Estimator, tally: Floats, told: int) -> float:
    least = math.inf
    for arm in range(estimator.prior_values.size):
        if arm != told:
            least = min(least, _margin(estimator, tally, told, arm))
    return least


@lean_kernel
def convincingly_beats(estimator: Estimator, played: int, tally: Floats, told: int, arm: int) -> bool:
    """Whether agents who are told `told` are convinced that they prefer `arm`."""
    surplus = _margin(estimator, tally, told, arm) + estimator.tolerance[played, told] + estimator.tie_tolerance
    if surplus >= 0:
        return False
    error = standard_error(tally, told, tally[SUM, told, arm], tally[SQUARES, told, arm])
    return bool(surplus + _threshold(estimator.errors_to_refuse, tally, told) * error < 0)


@kernel
def _choose(estimator: Estimator, trust: Trust, played: int, tally: Floats, told: int, last_choice: int) -> int:
    """The arm that agents pull on being told `told`."""
    obeys = True
    for arm in range(trust.expected.size):
        credible = _is_credible(estimator, trust, played, tally, told, arm, last_choice)
        trust.expected[arm] = -_margin(estimator, tally, told, arm) if credible else -math.inf
        if arm == told:
            obeys &= credible
        elif credible or trust.trusted[arm]:
            obeys &= not convincingly_beats(estimator, played, tally, told, arm)
    if obeys:
        return told
    return best_response(trust.expected, told, estimator.tolerance[played, told], estimator.tie_tolerance)


@lean_kernel
def _is_credible(
    estimator: Estimator, trust: Trust, played: int, tally: Floats, told: int, arm: int, last_choice: int
) -> bool:
    """Whether agents who are told `told` would consider pulling `arm`."""
    size = sample_size(tally, told)
    # Trust vouches for the recommended arm, and for another only while there is too little evidence to judge it by.
    if arm == estimator.favourite or (trust.trusted[arm] and (arm == told or size < WELL_EVIDENCED)):
        return True
    if size < _FEWEST_TO_LEAVE:
        return False
    bar = _threshold(estimator.errors_to_leave, tally, told)
    if size >= WELL_EVIDENCED:
        # So a margin that is crossing zero is followed soon, while one that lingers just below it gets few chances.
        bar = min(bar, estimator.first_bar + (_RISE_PER_CLOSE_CALL * trust.close_calls[told] if arm == told else 0.0))
        if arm == last_choice:
            # The last episode's choice stands until the evidence against it is convincing, so that it cannot flicker.
            bar -= _CONVINCING
    return _lead(estimator, played, tally, told, arm) >= bar


@lean_kernel
def _lead(estimator: Estimator, played: int, tally: Floats, told: int, arm: int) -> float:
    """By how many standard errors `arm` beats the favourite, in the worlds told `told`."""
    total = tally[SUM, told, estimator.favourite] - tally[SUM, told, arm]
    error = standard_error(tally, told, total, tally[LEAD_SQUARES, told, arm])
    lead = total / tally[SUM, told, COUNT]
    lead += estimator.tolerance[played, told] * (int(arm == told) - int(estimator.favourite == told))
    if error > estimator.tie_tolerance:
        return float(lead / error)
    # All these worlds agree. If they agree on a tie, a few of them say little about the rest.
    if abs(lead) <= estimator.tie_tolerance:
        return math.inf if sample_size(tally, told) >= WELL_EVIDENCED else -math.inf
    return math.inf if lead > 0 else -math.inf


@lean_kernel
def _margin(estimator: Estimator, tally: Floats, told: int, other: int) -> float:
    """A recommendation that is never given teaches nothing, so the priors decide."""
    count = tally[SUM, told, COUNT]
    if count:
        return float(tally[SUM, told, other] / count)
    return float(estimator.prior_values[told] - estimator.prior_values[other])


@lean_kernel
def _threshold(by_worlds: Floats, tally: Floats, told: int) -> float:
    return float(by_worlds[int(min(sample_size(tally, told), by_worlds.size - 1))])


@lean_kernel
def _fill_table(estimator: Estimator, trust: Trust, tallies: Floats, wary: bool, first: int, table: Ints) -> None:
    for row in range(len(table)):
        if wary:
            become_wary(estimator, trust, first + row)
        for told in range(table.shape[1]):
            table[row, told] = _choose(estimator, trust, first + row, tallies[row], told, UNDECIDED)


@lean_kernel
def _fill_margins(estimator: Estimator, tallies: Floats, margins: Floats) -> None:
    for played in range(len(margins)):
        for told in range(margins.shape[1]):
            margins[played, told] = least_margin(estimator, tallies[played], told)
