"""Searches over the depth, the number of samples of each arm."""

import math
from collections.abc import Callable, Collection
from itertools import pairwise

import scipy

from incentive_env.beliefs.priors import Prior
from incentive_env.support.errors import InputError, TooLargeError
from incentive_env.theory.numerics.sample_means import extreme_means, most_depth
from incentive_env.theory.ranking import Ranking


class TooDeepError(TooLargeError):
    """The schedule is out of reach, and needs more than `limit` samples of each arm."""

    def __init__(self, message: str, limit: int = 0) -> None:
        super().__init__(message)
        self.limit = limit


def checked_depth(ranking: Ranking, depth: int, least: int) -> int:
    if depth < least:
        raise InputError(f"depth {depth:,} is too small to convince anyone here: the least that will do is {least:,}")
    if depth > (limit := most_depth(ranking.priors)):
        raise TooLargeError(f"the depth may be at most {limit:,} for these priors, not {depth:,}")
    return int(depth)


def first_depth(surplus: Callable[[int], float], least: int, limit: int, purpose: str) -> int:
    """The least depth from `least` on at which `surplus` is not negative, given that it never is again."""
    low, high = least - 1, limit + 1
    known: dict[int, float] = {}

    def probe(point: float) -> float:
        nonlocal low, high
        if (depth := round(point)) not in known:
            known[depth] = surplus(depth)
            low, high = (low, min(high, depth)) if known[depth] >= 0 else (max(low, depth), high)
        return known[depth]

    while high > limit:
        if low >= limit:
            raise TooDeepError(f"{purpose} needs more than {limit:,} samples of each arm, which is the limit", limit)
        probe(least if low < least else min(2 * low, limit))
    if high - low > 1000:
        scipy.optimize.brentq(probe, low, high, xtol=1, maxiter=20, disp=False)
    while high - low > 1:
        probe((low + high) // 2)
    return high


def least_depth(ranking: Ranking, samples: int, must_rise: Collection[Prior] = ()) -> int:
    """The least depth from `samples` on that makes every `start` positive.

    The priors in `must_rise` must also be able to exceed the best prior mean.
    """
    best, worst = ranking.priors[0].mean, ranking.priors[-1].mean
    must_fall = ranking.rivals(len(ranking) - 1) if not ranking.equal_means else ()

    def room(depth: int) -> float:
        falls = [worst - extreme_means(prior, depth)[0] for prior in must_fall]
        rises = [extreme_means(prior, depth)[1] - best for prior in must_rise]
        return min([*falls, *rises]) - 2 * ranking.tolerance if falls else 0.0

    return first_depth(room, max(samples, 1), most_depth(ranking.priors), "initial sampling")


def soonest(ranking: Ranking, least: int, phases_at: Callable[[int], int], halvings: int = 40) -> int:
    """The depth from `least` on with the fewest rounds, depth x phases.

    Deeper phases are fewer, so no depth between a and b takes less than (a + 1) phases(b) rounds. The search
    doubles the depth while that pays, and then halves the most promising gap until none promises anything.
    With many arms or deep phases, where a depth takes long to try, it stops after a few halvings.
    """
    try:
        phases, limit = {least: phases_at(least)}, most_depth(ranking.priors)
    except TooLargeError as error:
        raise TooDeepError(str(error), least - 1) from None

    def rounds(depth: int) -> tuple[int, int]:
        return depth * phases[depth], depth

    while (deepest := max(phases)) == min(phases, key=rounds) and deepest < limit and phases[deepest] > len(ranking):
        phases[min(2 * deepest, limit)] = phases_at(min(2 * deepest, limit))
    effort = len(ranking) * len(set(ranking.priors)) * (1 + 500 * max(phases) / limit)
    for _ in range(min(math.ceil(2000 / effort), halvings)):
        gaps = [((low + 1) * phases[high], low, high) for low, high in pairwise(sorted(phases)) if high > low + 1]
        gaps = [(bound, low, high) for bound, low, high in gaps if high - low > low // 50]
        if not gaps or min(gaps)[0] >= min(map(rounds, phases))[0]:
            break
        middle = sum(min(gaps)[1:]) // 2
        phases[middle] = phases_at(middle)
    return min(phases, key=rounds)
