"""The growth of p, the share of worlds that have explored arm j.

In each phase of initial sampling, a world takes one of three branches (`incentive_agents.initial_sampling.algorithm`
plays them). An agent who is told j does not know which, and compares j with each earlier arm i:

    branch      share of worlds   gain of j over i, for each unit of that share
    j-exploit   p                 padding_i = E[(m_j - m_i) 1{the j-exploit rule recommends j}]
    explore     x                 -gap_i    = E[mu_j] - E[mu_i]
    exploit     1 - p - x         start_i   = E[(E[mu_j] - m_i) 1{every earlier arm's m is below E[mu_j]}]

Here m is an arm's posterior mean after its first `depth` rewards. So the phase is BIC as long as, for every i,

    p padding_i + (1 - p - x) start_i >= x gap_i,

and the next phase begins with p + x. The numbers are Decimals, since with many arms they fall below every float.
"""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from incentive_env.beliefs.priors import Prior
from incentive_env.support.arrays import Floats
from incentive_env.support.progress import track
from incentive_env.theory.numerics.distributions import below
from incentive_env.theory.numerics.magnitude import ONE, ZERO, ceiling, from_log, from_logs, wide_decimals
from incentive_env.theory.numerics.minimax import minimax
from incentive_env.theory.numerics.recurrence import Growth, Line, evenly, grow
from incentive_env.theory.numerics.sample_means import mean_distribution
from incentive_env.theory.numerics.threshold import ArmAndRivals
from incentive_env.theory.ranking import Ranking
from incentive_env.theory.schedule import JExploitRule, Stage

_AT_ONCE = evenly(1)
#: The worst mixture of rivals found for each rank, from which the search at the next depth sets out.
Guesses = dict[int, dict[Prior, float]]


class Incentives(NamedTuple):
    """What the three branches are worth to an agent who is told j, against one earlier arm."""

    gap: Decimal
    start: Decimal
    padding: Decimal

    def largest_step(self) -> Line:
        """The BIC inequality solved for x, which is a straight line in p."""
        gap, start, padding = self
        return Line(base=start / (gap + start), rate=(padding - start) / (gap + start))


def grow_p(growth: str, rivals: list[Incentives], least_padding: Decimal) -> Growth:
    """The course of p from 0 to 1, under one of the three rules for choosing x."""
    bic_steps = [rival.largest_step() for rival in rivals]
    # While p = 0, only the exploit branch can pay for exploring.
    first_step = min(step.base for step in bic_steps)
    if growth == "paper":
        # x = lambda p, so each phase multiplies p by 1 + lambda. The paper's gaps are at most 1.
        return grow(first_step, [Line(base=ZERO, rate=least_padding / max(ONE, *(rival.gap for rival in rivals)))])
    # "tight" takes the largest x that is BIC. So does "hidden", but it has no j-exploit branch to raise x.
    return grow(first_step, bic_steps)


def sorted_stages(ranking: Ranking, depth: int, growth: str, slack: float, guesses: Guesses) -> Iterator[Stage]:
    """One stage for each arm, in order. An arm that starts behind no other is explored in a single phase."""
    for rank, arm in enumerate(track(ranking.arms, f"Planning {depth:,} samples of each arm")):
        behind = ranking.gaps(rank).any()
        yield _stage(ranking, rank, depth, growth, slack, guesses) if behind else Stage(arm, _AT_ONCE)


@wide_decimals
def _stage(ranking: Ranking, rank: int, depth: int, growth: str, slack: float, guesses: Guesses) -> Stage:
    gaps, log_start = ranking.gaps(rank), _log_starts(ranking, rank, depth)
    rule, log_padding = (None, log_start) if growth == "hidden" else _best_rule(ranking, rank, depth, guesses)
    # A world that has explored may also play the exploit branch, which earns `start`.
    if log_padding.min() < log_start.min() - 1e-9:
        rule, log_padding = None, log_start

    # Slack leaves a share of both gains unspent. A rival with the same prior mean costs nothing.
    spent, ahead = Decimal(1 - slack), gaps > 0
    starts, paddings = from_logs(log_start[ahead], spent), from_logs(log_padding[ahead], spent)
    rivals = list(map(Incentives, map(Decimal, gaps[ahead]), starts, paddings))
    course = grow_p(growth, rivals, least_padding=spent * from_log(log_padding.min()))
    shown_padding = None if growth == "hidden" else float(log_padding.min())
    return Stage(ranking.arms[rank], course, rule, float(log_start.min()), shown_padding)


def _log_starts(ranking: Ranking, rank: int, depth: int) -> Floats:
    """log start_i, for each distinct prior among the rivals. Arms are independent, so the event factorises."""
    rivals, own_mean = ranking.rivals(rank), ranking.priors[rank].mean
    tails = [below(mean_distribution(prior, depth), own_mean - ranking.tolerance) for prior in rivals]
    log_chances, means = np.array(tails).T
    return np.asarray(log_chances @ list(rivals.values()) + np.log(own_mean - means))


def _best_rule(ranking: Ranking, rank: int, depth: int, guesses: Guesses) -> tuple[JExploitRule, Floats]:
    """The j-exploit rule whose least padding is the greatest, and log padding_i for each distinct prior."""
    rivals = ranking.rivals(rank)
    own, *others = (mean_distribution(prior, depth) for prior in (ranking.priors[rank], *rivals))
    arms = ArmAndRivals(own, others, np.array(list(rivals.values())), ranking.tolerance)
    known = guesses.get(rank) or guesses.get(rank - 1, {})
    guess = np.array([known.get(prior, count / rank) for prior, count in rivals.items()])
    # Any rule gives a BIC schedule, so only small cases are worth solving to the last digit.
    precision, cuts = (1e-9, 40) if rank <= 2 and depth <= 64 else (0.005, 8)
    found = minimax(arms, np.ones(len(rivals)), guess, precision, cuts=cuts)
    guesses[rank] = dict(zip(rivals, found.worst.weights, strict=True))
    mixtures = ranking.share_among_arms(rank, list(rivals), np.array([rule.weights for rule in found.rules]))
    return JExploitRule(found.shares, mixtures, tuple(rule.step for rule in found.rules)), found.log_paddings


@wide_decimals
def random_stages(ranking: Ranking, depth: int, slack: float) -> list[Stage]:
    """The stages when each world takes the arms in its own order, beginning with an arm that it draws.

    With M the best prior mean, a world that has explored its first arm can pay for exploring at the rate

        r = min_j E[(m_j - M)+] / (M - E[mu_j]).

    1. In the first K phases, a share p = min K start / (K start + gap) of the worlds explores its first arm.
    2. Each phase then multiplies p by 1 + r, until every world has done so.
    3. Each of the K - 1 further arms takes 1 + 1 / r phases, paid for by exploiting the first.
    """
    arms, best, spent = len(ranking), ranking.priors[0].mean, Decimal(1 - slack)
    log_rate = log_odds = math.inf
    for prior, rank in ranking.last_ranks.items():
        if (gaps := ranking.gaps(rank)).any():
            log_chance, mean = mean_distribution(prior, depth).above(best + ranking.tolerance)
            log_rate = min(log_rate, float(log_chance + np.log((mean - best) / (best - prior.mean))))
            log_odds = min(
                log_odds, (_log_starts(ranking, rank, depth)[gaps > 0] - np.log(gaps[gaps > 0] / arms)).min()
            )
    if log_rate == math.inf:
        return [Stage(None, evenly(arms)), Stage(None, Growth(0, ())), *[Stage(None, _AT_ONCE)] * (arms - 1)]
    rate, odds = spent * from_log(log_rate), spent * from_log(log_odds)
    p = odds / (1 + odds)
    growing = Stage(None, grow(rate * p, [Line(base=ZERO, rate=rate)], already=p))
    return [Stage(None, evenly(arms, p)), growing, *[Stage(None, evenly(ceiling(1 + 1 / rate)))] * (arms - 1)]
