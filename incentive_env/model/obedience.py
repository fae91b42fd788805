"""The obedience rule: what an agent pulls on being told an arm.

    gain[a, b] = E[(m_a - m_b) 1{A = a}],    margin[a, b] = gain[a, b] / P(A = a)

Told a, the agent obeys unless some margin[a, b] is negative, and otherwise pulls the b with the lowest margin.
Agents who know the margins exactly use that as it stands. Agents who estimate them from a tally allow for noise:

- Trusting, they obey unless a margin is convincingly negative.
- Wary, they leave the best prior arm only for one that convincingly beats it, and among those act as when trusting.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from incentive_env.model.arrays import Floats, Ints, kernel, lean_kernel
from incentive_env.model.instance import Instance

# A tally is [3, K, K + 1]. Over the worlds told a, entry [plane, a, b] adds up m_a - m_b, its square, and the
# square of m_b - m_favourite. The last column of the first plane counts those worlds.
SUM, SQUARES, LEAD_SQUARES = range(3)
WELL_EVIDENCED = 30
_RARE_SHARE = 0.05
_FEWEST_TO_LEAVE = 5


class Agents(NamedTuple):
    """What agents know before any evidence, and how much evidence convinces them."""

    prior_means: Floats  # [K]
    favourite: int  # the first arm with the best prior mean
    tolerance: float
    to_refuse: Floats  # standard errors, by the number of worlds
    to_leave: float


# Four standard errors, widened as Student's t. A single world gets no allowance.
_TO_REFUSE: Floats = np.concatenate([[0, 0], -special.stdtrit(np.arange(1, 999), special.ndtr(-4.0))])


def make_agents(instance: Instance, to_leave: float = 3.0) -> Agents:
    means = instance.prior_means.copy()
    favourite = int(np.argmax(means >= means.max() - instance.tolerance))
    return Agents(means, favourite, instance.tolerance, _TO_REFUSE, to_leave)


def tally_shape(arms: int) -> tuple[int, int, int]:
    return 3, arms, arms + 1


def exact_tally(chance: Floats, gain: Floats) -> Floats:
    """The tally of a single world whose differences are the true margins, so that agents allow for no noise."""
    tally = np.zeros(tally_shape(len(chance)))
    told = chance > 0
    tally[SUM, told, :-1], tally[SUM, told, -1] = gain[told] / chance[told, None], 1
    return tally


@lean_kernel
def add_to_tally(tally: Floats, mean: Floats, recommended: Ints, favourite: int | None) -> None:
    """Count N worlds, given their posterior means [N, K] and their recommendations [N].

    Only wary agents use the third plane. Without a `favourite` it is left alone.
    """
    # With the number of arms as a constant, the compiler unrolls the inner loop.
    if mean.shape[1] == 2:
        _add_to_tally(tally.reshape(-1), mean.reshape(-1), recommended, favourite, np.uint64(2))
    else:
        _add_to_tally(tally.reshape(-1), mean.reshape(-1), recommended, favourite, np.uint64(mean.shape[1]))


@lean_kernel
def _add_to_tally(tally: Floats, mean: Floats, recommended: Ints, favourite: int | None, arms: np.uint64) -> None:
    width = arms + np.uint64(1)
    for world in range(np.uint64(recommended.size)):
        told, row = np.uint64(recommended[world]), world * arms
        own, sums, squares = mean[row + told], told * width, (arms + told) * width
        tally[sums + arms] += 1
        for arm in range(arms):
            difference = own - mean[row + arm]
            tally[sums + arm] += difference
            tally[squares + arm] += difference * difference
        if favourite is not None:
            usual, leads = mean[row + np.uint64(favourite)], squares + arms * width
            for arm in range(arms):
                tally[leads + arm] += (mean[row + arm] - usual) ** 2


@lean_kernel
def _standard_error(total: float, squares: float, count: float) -> float:
    return math.sqrt(max(squares - total * total / count, 0.0) / (count * (count - 1))) if count > 1 else 0.0


@lean_kernel
def margin(agents: Agents, tally: Floats, told: int, other: int) -> float:
    """A recommendation that is never given teaches nothing, so the prior decides."""
    count = tally[SUM, told, -1]
    return float(tally[SUM, told, other] / count if count else agents.prior_means[told] - agents.prior_means[other])


@lean_kernel
def least_margin(agents: Agents, tally: Floats, told: int) -> float:
    least = math.inf
    for arm in range(agents.prior_means.size):
        if arm != told:
            least = min(least, margin(agents, tally, told, arm))
    return least


@kernel
def _would_leave_for(agents: Agents, tally: Floats, told: int, arm: int) -> bool:
    """Whether wary agents, told `told`, would give up their favourite for `arm`."""
    if agents.prior_means[arm] >= agents.prior_means[agents.favourite] - agents.tolerance:
        return True
    count, lead = tally[SUM, told, -1], tally[SUM, told, agents.favourite] - tally[SUM, told, arm]
    if count < _FEWEST_TO_LEAVE:
        return False
    error = _standard_error(lead, tally[LEAD_SQUARES, told, arm], count)
    # In an exact tie the spread is rounding error, which must not count as noise.
    return bool(lead / count >= (agents.to_leave * error if error > agents.tolerance else 0.0) - agents.tolerance)


@kernel
def choice(agents: Agents, tally: Floats, told: int, wary: bool) -> int:
    """The arm that agents pull on being told `told`."""
    count, arms = tally[SUM, told, -1], agents.prior_means.size
    allowance = agents.to_refuse[min(int(count), agents.to_refuse.size - 1)]
    obeys = not wary or _would_leave_for(agents, tally, told, told)
    best, lowest = told, math.inf
    for arm in range(arms):
        if wary and not _would_leave_for(agents, tally, told, arm):
            continue
        estimate = margin(agents, tally, told, arm)
        if estimate < lowest - agents.tolerance:
            best, lowest = arm, estimate
        if obeys and estimate < -agents.tolerance:
            error = _standard_error(tally[SUM, told, arm], tally[SQUARES, told, arm], count)
            obeys = estimate + allowance * error >= -agents.tolerance
    return told if obeys else best


@lean_kernel
def respond(agents: Agents, tally: Floats, wary: bool, response: Ints) -> bool:
    """Fill one round's `response` [K]. Returns whether agents are wary from now on.

    A refusal ends trust, unless that recommendation was rare.
    """
    if not wary:
        worlds = 0.0
        for told in range(response.size):
            worlds += tally[SUM, told, -1]
        for told in range(response.size):
            response[told] = choice(agents, tally, told, False)
            if response[told] != told and tally[SUM, told, -1] >= min(WELL_EVIDENCED, _RARE_SHARE * worlds):
                wary = True
    if wary:
        for told in range(response.size):
            response[told] = choice(agents, tally, told, True)
    return wary


@kernel
def choices(agents: Agents, tallies: Floats, wary: bool) -> tuple[Ints, Floats]:
    """The response table and the least margins, each [T, K], of agents who stay in one mood, given T tallies."""
    shape = len(tallies), agents.prior_means.size
    table, margins = np.empty(shape, np.int64), np.empty(shape)
    for played in range(shape[0]):
        for told in range(shape[1]):
            table[played, told] = choice(agents, tallies[played], told, wary)
            margins[played, told] = least_margin(agents, tallies[played], told)
    return table, margins
