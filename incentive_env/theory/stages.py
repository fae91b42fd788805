"""The stages of initial sampling at a given depth. For arm j against each earlier arm i:

gap_i     = E[mu_i] - E[mu_j]
start_i   = E[(E[mu_j] - m_i) 1{every earlier arm's m is below E[mu_j]}]
padding_i = E[(m_j - m_i) 1{the j-exploit rule recommends j}]
"""

import math
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from incentive_env.beliefs.priors import Prior
from incentive_env.support.arrays import Floats
from incentive_env.theory.growth import ONE, ZERO, Growth, Line, evenly, from_log, grow, whole, wide
from incentive_env.theory.laws import below
from incentive_env.theory.lineup import Lineup
from incentive_env.theory.minimax import minimax
from incentive_env.theory.samples import mean_law
from incentive_env.theory.schedule import Rule, Stage
from incentive_env.theory.threshold import Contest

AT_ONCE = evenly(1)
# The worst mixture found for each place, from which the search at the next depth sets out.
Guesses = dict[int, dict[Prior, float]]


def log_starts(lineup: Lineup, place: int, depth: int) -> Floats:
    """log start_i for each distinct prior among the rivals."""
    rivals, mean = lineup.rivals(place), lineup.priors[place].mean
    log_chances, means = np.array([below(mean_law(prior, depth), mean - lineup.tolerance) for prior in rivals]).T
    return np.asarray(log_chances @ list(rivals.values()) + np.log(mean - means))


def sorted_stages(lineup: Lineup, depth: int, growth: str, slack: float, guesses: Guesses) -> Iterator[Stage]:
    for place, arm in enumerate(lineup.arms):
        gaps = lineup.gaps(place, list(lineup.rivals(place)))
        yield _stage(lineup, place, depth, growth, slack, guesses) if gaps.any() else Stage(arm, AT_ONCE)


@wide
def _stage(lineup: Lineup, place: int, depth: int, growth: str, slack: float, guesses: Guesses) -> Stage:
    all_gaps, log_start = lineup.gaps(place, list(lineup.rivals(place))), log_starts(lineup, place, depth)
    rule, log_padding = (None, log_start) if growth == "hidden" else _best_rule(lineup, place, depth, guesses)
    # The exploit branch is a rule too, and earns `start`.
    if log_padding.min() < log_start.min() - 1e-9:
        rule, log_padding = None, log_start
    scale, ahead = Decimal(1 - slack), all_gaps > 0
    gaps = [Decimal(gap) for gap in all_gaps[ahead]]
    starts, paddings = (_scaled(logs[ahead], scale) for logs in (log_start, log_padding))
    lines = [Line(s / (g + s), (p - s) / (g + s)) for g, s, p in zip(gaps, starts, paddings, strict=True)]
    first = min(line.base for line in lines)
    if growth == "paper":
        lines = [Line(ZERO, scale * from_log(log_padding.min()) / max(ONE, *gaps))]
    shown_padding = None if growth == "hidden" else float(log_padding.min())
    return Stage(lineup.arms[place], grow(first, lines), rule, float(log_start.min()), shown_padding)


def _scaled(logs: Floats, scale: Decimal) -> list[Decimal]:
    unit = scale * from_log(least := logs.min())
    return [unit * Decimal(ratio) for ratio in np.exp(np.minimum(logs - least, 700))]


def _best_rule(lineup: Lineup, place: int, depth: int, guesses: Guesses) -> tuple[Rule, Floats]:
    rivals = lineup.rivals(place)
    laws, counts = [mean_law(prior, depth) for prior in rivals], np.array(list(rivals.values()))
    contest = Contest(mean_law(lineup.priors[place], depth), laws, counts, lineup.tolerance)
    known = guesses.get(place) or guesses.get(place - 1, {})
    guess = np.array([known.get(prior, count / place) for prior, count in rivals.items()])
    precision, cuts = (1e-9, 40) if place <= 2 and depth <= 64 else (0.005, 8)
    found = minimax(contest, np.ones(counts.size), guess, precision, cuts=cuts)
    guesses[place] = dict(zip(rivals, found.worst.weights, strict=True))
    mixtures = lineup.spread(place, list(rivals), np.array([rule.weights for rule in found.rules]))
    return Rule(found.shares, mixtures, tuple(rule.step for rule in found.rules)), found.log_paddings


@wide
def random_stages(lineup: Lineup, depth: int, slack: float) -> list[Stage]:
    """The first K phases, the growth of p for a world's first arm, and then one stage for each further arm.

    With M the best prior mean, r = min_j E[(m_j - M)+] / (M - E[mu_j]) and p0 = min K start / (K start + gap).
    """
    arms, best, scale = len(lineup), lineup.priors[0].mean, Decimal(1 - slack)
    log_rate = log_odds = math.inf
    # Of the arms that share a prior, the last has the least start.
    for prior, place in {prior: place for place, prior in enumerate(lineup.priors)}.items():
        if (gaps := lineup.gaps(place, list(lineup.rivals(place)))).any():
            log_chance, mean = mean_law(prior, depth).above(best + lineup.tolerance)
            log_rate = min(log_rate, float(log_chance + np.log((mean - best) / (best - prior.mean))))
            log_odds = min(log_odds, (log_starts(lineup, place, depth)[gaps > 0] - np.log(gaps[gaps > 0] / arms)).min())
    if log_rate == math.inf:
        return [Stage(None, evenly(arms)), Stage(None, Growth(0, ())), *[Stage(None, AT_ONCE)] * (arms - 1)]
    rate, odds = scale * from_log(log_rate), scale * from_log(log_odds)
    first = odds / (1 + odds)
    growing = Stage(None, grow(rate * first, [Line(ZERO, rate)], already=first))
    return [Stage(None, evenly(arms, first)), growing, *[Stage(None, evenly(whole(1 + 1 / rate)))] * (arms - 1)]
