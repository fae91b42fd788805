"""The obedience rule: what an agent pulls on being told an arm.

    gain[a, b] = E[(m_a - m_b) 1{A = a}],    margin[a, b] = gain[a, b] / P(A = a)

Told a, the agent obeys unless some margin[a, b] is negative, and otherwise pulls the b with the lowest margin.
Agents who know the margins exactly use that as it stands. Agents who estimate them must allow for noise, since the
best policies leave no margin to spare, and a single lucky round can unlock the rest:

- They follow an arm that they trust unless a margin is convincingly negative. At first they trust every arm.
- Refusing a trusted arm makes them wary of all. They then leave their favourite, the best prior arm, only for one
  that leads it by enough standard errors, and following that arm restores their trust in it.
- A well-evidenced lead needs only half a standard error at first, and the bar rises with each close call that
  fails. So a margin that is crossing zero is followed soon, while one that lingers just below it gets few chances.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from incentive_env.audit.tally import LEAD_SQUARES, SQUARES, SUM, standard_error
from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import kernel, lean_kernel

WELL_EVIDENCED = 30
UNDECIDED = -1
_RARE_SHARE = 0.05
_FEWEST_TO_LEAVE = 5
# In standard errors.
_CONVINCING = 4.0
_CLOSE = 2.0


class Agents(NamedTuple):
    """What agents know before any evidence, and how many standard errors convince them, by the number of worlds."""

    prior_means: Floats  # [K]
    favourite: int  # the first arm with the best prior mean
    tolerance: float
    to_refuse: Floats
    to_leave: Floats
    first_bar: float  # for a well-evidenced lead
    bar_step: float


class Mood(NamedTuple):
    """What agents carry from round to round within an episode."""

    trusted: Ints  # [K]
    close_calls: Ints  # [K, K] how often in a row, when told a, they have nearly left for b


def _widened(errors: float) -> Floats:
    """As Student's t, for 0 to 999 worlds. A single world gets no allowance."""
    return np.concatenate([[0, 0], -special.stdtrit(np.arange(1, 999), special.ndtr(-errors))])


def make_agents(instance: Instance, sceptical: bool = False) -> Agents:
    """Sceptical agents want so much evidence that luck does not convince them in any of many rounds."""
    means = instance.prior_means.copy()
    favourite = int(np.argmax(means >= means.max() - instance.tie_tolerance))
    to_leave, first_bar = (5.0, math.inf) if sceptical else (3.0, 0.5)
    return Agents(means, favourite, instance.tie_tolerance, _widened(_CONVINCING), _widened(to_leave), first_bar, 0.25)


def trusting_mood(arms: int) -> Mood:
    return Mood(np.ones(arms, np.int64), np.zeros((arms, arms), np.int64))


@lean_kernel
def end_trust(agents: Agents, mood: Mood) -> None:
    """Arms that tie for the best prior mean need no evidence."""
    for arm in range(mood.trusted.size):
        mood.trusted[arm] = agents.prior_means[arm] >= agents.prior_means[agents.favourite] - agents.tolerance


@lean_kernel
def _margin(agents: Agents, tally: Floats, told: int, other: int) -> float:
    """A recommendation that is never given teaches nothing, so the prior decides."""
    count = tally[SUM, told, -1]
    return float(tally[SUM, told, other] / count if count else agents.prior_means[told] - agents.prior_means[other])


@lean_kernel
def least_margin(agents: Agents, tally: Floats, told: int) -> float:
    least = math.inf
    for arm in range(agents.prior_means.size):
        if arm != told:
            least = min(least, _margin(agents, tally, told, arm))
    return least


@lean_kernel
def _lead(agents: Agents, tally: Floats, told: int, arm: int) -> float:
    """By how many standard errors `arm` beats the favourite, in the worlds told `told`."""
    count, total = tally[SUM, told, -1], tally[SUM, told, agents.favourite] - tally[SUM, told, arm]
    error = standard_error(total, tally[LEAD_SQUARES, told, arm], count)
    if error > agents.tolerance:
        return float(total / (count * error))
    # All these worlds agree. If on a tie, a few of them say little about the rest.
    tied = abs(total) <= agents.tolerance * count
    return math.inf if (count >= WELL_EVIDENCED if tied else total > 0) else -math.inf


@lean_kernel
def convincingly_beats(agents: Agents, tally: Floats, arm: int, told: int) -> bool:
    """Whether margin[told, arm] is convincingly negative."""
    count, estimate = tally[SUM, told, -1], _margin(agents, tally, told, arm)
    if estimate >= -agents.tolerance:
        return False
    error = standard_error(tally[SUM, told, arm], tally[SQUARES, told, arm], count)
    return bool(estimate + agents.to_refuse[min(int(count), agents.to_refuse.size - 1)] * error < -agents.tolerance)


@kernel
def _choice(agents: Agents, tally: Floats, mood: Mood, told: int, last_time: int) -> int:
    """The arm that agents pull on being told `told`."""
    count = tally[SUM, told, -1]
    obeys, best, lowest = True, told, math.inf
    for arm in range(agents.prior_means.size):
        estimate, beats_told = _margin(agents, tally, told, arm), convincingly_beats(agents, tally, arm, told)
        eligible = arm == agents.favourite or (mood.trusted[arm] and (arm == told or count < WELL_EVIDENCED))
        if not eligible and count >= _FEWEST_TO_LEAVE:
            bar = agents.to_leave[min(int(count), agents.to_leave.size - 1)]
            if count >= WELL_EVIDENCED:
                bar = min(bar, agents.first_bar + agents.bar_step * mood.close_calls[told, arm])
                # Last episode's choice stands until the evidence is convincing, so that it does not flicker.
                bar -= _CONVINCING * (arm == last_time)
            eligible = _lead(agents, tally, told, arm) >= bar
            if mood.trusted[arm] and beats_told and not eligible:
                obeys = False
        if (beats_told and eligible) or (arm == told and not eligible):
            obeys = False
        if eligible and estimate < lowest - agents.tolerance:
            best, lowest = arm, estimate
    return told if obeys else best


@lean_kernel
def respond(agents: Agents, tally: Floats, worlds: float, mood: Mood, last_time: Ints, response: Ints) -> None:
    """Fill one round's `response` [K] and update the `mood`. `last_time` [K] is the last episode's response.

    Refusing a recommendation that is rare among the record's `worlds` does not end trust.
    """
    arms, betrayed = response.size, False
    for told in range(arms):
        response[told] = _choice(agents, tally, mood, told, last_time[told])
        common = tally[SUM, told, -1] >= min(WELL_EVIDENCED, _RARE_SHARE * worlds)
        betrayed |= common and tally[SUM, told, -1] > 0 and response[told] != told and mood.trusted[told] != 0
    if betrayed:
        end_trust(agents, mood)
        for told in range(arms):
            response[told] = _choice(agents, tally, mood, told, last_time[told])
    for told in range(arms):
        if response[told] == told:
            mood.trusted[told], mood.close_calls[told, told] = True, 0
        elif tally[SUM, told, -1] >= WELL_EVIDENCED:
            for arm in range(arms):
                if arm == response[told]:
                    mood.close_calls[told, arm] = 0
                elif _lead(agents, tally, told, arm) > -_CLOSE:
                    mood.close_calls[told, arm] += 1


def choices(agents: Agents, tallies: Floats, wary: bool) -> tuple[Ints, Floats]:
    """The response table and the least margins, each [T, K], of agents whose mood never changes, given T tallies."""
    mood, shape = trusting_mood(agents.prior_means.size), (len(tallies), agents.prior_means.size)
    if wary:
        end_trust(agents, mood)
    table, margins = np.full(shape, UNDECIDED), np.empty(shape)
    _fill_choices(agents, tallies, mood, table, margins)
    return table, margins


@lean_kernel
def _fill_choices(agents: Agents, tallies: Floats, mood: Mood, table: Ints, margins: Floats) -> None:
    for played in range(len(table)):
        for told in range(table.shape[1]):
            table[played, told] = _choice(agents, tallies[played], mood, told, table[played, told])
            margins[played, told] = least_margin(agents, tallies[played], told)
