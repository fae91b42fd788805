"""Hidden exploration (Mansour, Slivkins and Syrgkanis): how long it samples, and how often it may then explore.

Recommending the best arm a earns at least G_a = E[(m_a - E[max of the other means | samples])+] against any
other, and any policy's recommendation of a loses at most E[(mu_b - mu_a)+] against b. So one round in

    block = ceil(max over a != b of 1 + E[(mu_b - mu_a)+] / G_a)

may follow any policy at all. G_a is a sum over the joint outcomes of all arms, so it is bounded from below by
events of the form "m_a is in an interval, and every other m is at most v", with the best v for each interval. With
two arms and an interval for every outcome, the bound is exact.
"""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, lru_cache

import numpy as np
from scipy import special

from incentive_env.beliefs.priors import Normal, Prior
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.support.arrays import Floats
from incentive_env.theory.depths import checked_depth, first_depth, least_depth, soonest
from incentive_env.theory.growth import sorted_stages
from incentive_env.theory.numerics.distributions import Distribution, Points, log_sum
from incentive_env.theory.numerics.magnitude import ceiling, from_log, wide_decimals
from incentive_env.theory.numerics.quadrature import (
    NOTHING,
    Quadrature,
    log_cumulative,
    log_others,
    log_total,
    quadrature,
)
from incentive_env.theory.numerics.sample_means import mean_distribution, most_depth, outcomes
from incentive_env.theory.planning import DEFAULT_SLACK, check_options
from incentive_env.theory.ranking import Ranking
from incentive_env.theory.schedule import Schedule


@dataclass(frozen=True)
class HiddenPlan:
    """The plan of hidden exploration.

    Attributes:
        schedule: How it samples every explorable arm first.
        block: After that, one round in this many follows the inner policy.
    """

    schedule: Schedule
    block: int


def hidden_plan(
    instance: Scenario = DEFAULT_SCENARIO, *, slack: float = DEFAULT_SLACK, depth: int | None = None
) -> HiddenPlan:
    """Plan hidden exploration.

    Args:
        instance: An instance, a scenario's name or a scenario file.
        slack: The share of each gain that is left unspent, which keeps margins off zero.
        depth: The samples of each arm. By default, the number at which the inner policy has its first round soonest.

    Returns:
        The sampling schedule, and the length of the blocks that follow it.
    """
    check_options("hidden", "sorted", slack, depth)
    return _plan(Ranking.of(load_scenario(instance)), float(slack), depth)


@lru_cache(maxsize=64)
def _plan(ranking: Ranking, slack: float, depth: int | None) -> HiddenPlan:
    log_odds = cache(lambda depth: _log_odds(ranking, depth))

    @cache
    def sampling(depth: int) -> Schedule:
        return Schedule(ranking, "sorted", depth, tuple(sorted_stages(ranking, depth, "hidden", slack, {})))

    @wide_decimals
    def at(depth: int) -> HiddenPlan:
        return HiddenPlan(sampling(depth), ceiling(1 + from_log(-log_odds(depth)) / Decimal(1 - slack)))

    least = least_depth(ranking, 1)
    least = first_depth(
        lambda depth: log_odds(depth) - NOTHING / 2, least, most_depth(ranking.priors), "hidden exploration"
    )
    if depth is not None:
        return at(checked_depth(ranking, depth, least))
    # Blocks shorten with depth, so no depth below the best one for sampling alone is worth their costly integrals.
    least = soonest(ranking, least, lambda depth: sampling(depth).phases)
    return at(soonest(ranking, least, lambda depth: sampling(depth).phases - at(depth).block // -depth, halvings=3))


def _log_odds(ranking: Ranking, depth: int) -> float:
    """log min over a != b of G_a / E[(mu_b - mu_a)+]."""
    if not ranking.rivals(len(ranking) - 1):
        return math.inf
    plain = quadrature(ranking.priors)
    losses = np.where(plain.pairs, plain.log_excess, NOTHING).max(axis=0)
    return float((log_advantages(ranking, depth) - losses).min())


def log_advantages(ranking: Ranking, depth: int) -> Floats:
    """The lower bound on log G_a, for each distinct prior."""
    found = quadrature(ranking.priors, min(2 ** depth.bit_length(), 2**14))
    # Known arms with one mean count as one, and share its advantage.
    twins = np.where([prior.std <= ranking.tolerance for prior in found.priors], found.counts, 1)
    found = replace(found, counts=found.counts // twins)
    distributions = [mean_distribution(prior, depth) for prior in found.priors]
    bars = _bars(distributions, most=max(min(2**22 // found.log_mass.size, 64), 8)) + ranking.tolerance
    log_chances, best_others = np.array([_others_at_most(found, distributions, depth, bar) for bar in bars]).transpose(
        1, 2, 0
    )
    advantages = []
    for distribution, log_chance, best_other in zip(
        distributions, log_chances, best_others + ranking.tolerance, strict=True
    ):
        log_above, mean = distribution.above(np.append(-np.inf, bars))
        log_above, lead = np.maximum(log_above, NOTHING)[:, None], mean[:, None] - best_other
        lead[:-1] -= np.exp(np.diff(log_above, axis=0)) * lead[1:]
        earned = np.where(lead > ranking.tolerance, log_above + log_chance + np.log(np.maximum(lead, 1e-300)), NOTHING)
        advantages.append(log_sum(earned.max(axis=1)))
    return np.asarray(advantages - np.log(twins))


def _bars(distributions: list[Distribution], most: int) -> Floats:
    """Values of v: the outcomes themselves, thinned to about `most`, and the least that all arms can be below."""
    values = [
        distribution.values
        if isinstance(distribution, Points)
        else distribution.mean + distribution.std * np.linspace(-4, 4, most)
        for distribution in distributions
    ]
    floor = max(
        (distribution.values[0] for distribution in distributions if isinstance(distribution, Points)), default=-np.inf
    )
    lowest_mean = min(distribution.mean for distribution in distributions)
    bars = np.unique(np.concatenate(values))
    if bars.size > most:
        targets = np.linspace(max(floor, bars[0]), bars[-1], most)
        bars = bars[np.minimum(np.searchsorted(bars, targets), bars.size - 1)]
    lows = sorted(distribution.values[0] for distribution in distributions if isinstance(distribution, Points))[-2:]
    return np.unique(
        [
            *bars,
            *lows,
            *(lowest_mean - np.array([0, 0.25, 1]) * min(distribution.std for distribution in distributions)),
        ]
    )


def _others_at_most(
    found: Quadrature, distributions: list[Distribution], depth: int, bar: float
) -> tuple[Floats, Floats]:
    """For an arm of each prior: log P(every other m <= bar), and E[max of the other means | that]."""
    logs = np.maximum(found.log_mass + [_log_at_most(prior, depth, bar, found.x) for prior in found.priors], NOTHING)
    log_chance = log_total(logs)
    possible = log_chance > NOTHING / 2
    logs -= log_chance[:, None, None]
    log_cdf = log_cumulative(logs)
    # The density of a maximum is the product of the CDFs, times the sum of density / CDF.
    hazard = np.exp(np.minimum(logs - log_cdf, 50)) * (logs > NOTHING / 2)
    density = np.exp(log_others(log_cdf, found.counts)) * np.maximum(np.tensordot(found.counts, hazard, 1) - hazard, 0)
    best_other = (density * found.x).sum(axis=(1, 2)) / np.maximum(density.sum(axis=(1, 2)), 1e-300)
    return log_others(np.where(possible, log_chance, NOTHING), found.counts), best_other


def _log_at_most(prior: Prior, depth: int, bar: float, x: Floats) -> Floats:
    """log P(m <= bar | mu = x)."""
    if isinstance(prior, Normal):
        total = bar * (prior.strength + depth) - prior.mean * prior.strength
        return np.asarray(special.log_ndtr((total - depth * x) / (prior.noise * math.sqrt(depth))))
    means, logs = outcomes(prior, depth)
    successes = np.flatnonzero((means <= bar) & (logs > NOTHING)).max(initial=-1)
    with np.errstate(divide="ignore"):
        return np.log(special.bdtr(successes, depth, np.clip(x, 0, 1)) if successes >= 0 else np.zeros(x.shape))
