"""Planning initial sampling: the depth at which it finishes soonest."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from incentive_env.model.errors import InputError, finite_number, one_of, whole_number
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.theory.lineup import Lineup
from incentive_env.theory.samples import extreme_means, most_depth
from incentive_env.theory.schedule import Schedule
from incentive_env.theory.stages import Guesses, random_stages, sorted_stages
from incentive_env.theory.thompson import TooDeepError, first_depth, least_warm_start

DEFAULT_SLACK = 0.1
GROWTHS, ORDERS = ("tight", "paper", "hidden"), ("sorted", "random")


def sampling_schedule(
    instance: Scenario = DEFAULT_SCENARIO,
    *,
    growth: str = "tight",
    order: str = "sorted",
    slack: float = DEFAULT_SLACK,
    depth: int | None = None,
    samples: int | None = None,
) -> Schedule:
    """The schedule of initial sampling, which collects at least `samples` of each explorable arm.

    `samples` defaults to the warm start. `depth` fixes the length of a phase, and so the number of samples.
    """
    check_options(growth, order, slack, depth)
    lineup = Lineup.of(load_scenario(instance))
    if depth is None:
        samples = least_warm_start(lineup) if samples is None else whole_number("samples", samples, 0)
    return _plan(lineup, growth, order, float(slack), depth, samples or 0)


def check_options(growth: str, order: str, slack: float, depth: int | None) -> None:
    one_of("growth", growth, GROWTHS)
    if one_of("order", order, ORDERS) == "random" and growth != "tight":
        raise InputError("order='random' has one growth rule only, so leave growth out")
    if finite_number("slack", slack, -100, 1) == 1:
        raise InputError("slack must be below 1, or nothing is ever explored")
    if depth is not None:
        whole_number("depth", depth)


@lru_cache(maxsize=64)
def _plan(lineup: Lineup, growth: str, order: str, slack: float, depth: int | None, samples: int) -> Schedule:
    guesses: Guesses = {}

    def at(depth: int, growth: str = growth) -> Schedule:
        if order == "random":
            return Schedule(lineup, order, depth, tuple(random_stages(lineup, depth, slack)))
        return Schedule(lineup, order, depth, tuple(sorted_stages(lineup, depth, growth, slack, guesses)))

    least = least_depth(lineup, order, samples)
    if depth is None:
        return at(soonest(lineup, least, lambda depth: at(depth).phases))
    return at(checked_depth(lineup, depth, least))


def depth_limit(lineup: Lineup) -> int:
    return min(map(most_depth, lineup.priors))


def checked_depth(lineup: Lineup, depth: int, least: int) -> int:
    if depth < least:
        raise InputError(f"depth {depth:,} is too small to convince anyone here: the least that will do is {least:,}")
    if depth > (limit := depth_limit(lineup)):
        raise TooDeepError(f"the depth may be at most {limit:,} for these priors, not {depth:,}")
    return int(depth)


def least_depth(lineup: Lineup, order: str, samples: int) -> int:
    """The least depth that makes every `start` positive, and in a random order r too."""
    last, best = len(lineup) - 1, lineup.priors[0].mean
    worst, tolerance = lineup.priors[last].mean, lineup.tolerance
    rivals = list(lineup.rivals(last)) if best - worst > tolerance else []
    behind = {prior for prior in lineup.priors if prior.mean < best - tolerance} if order == "random" else set()
    for prior, arm in zip(lineup.priors, lineup.arms, strict=True):
        if prior in behind and prior.support[1] <= best + tolerance:
            raise InputError(
                f"order='random' needs easy priors, in which every arm can exceed the best prior mean, {best:g}; "
                f"arm {arm}, {prior.text}, cannot"
            )

    def convinces(depth: int) -> bool:
        can_fall = all(extreme_means(prior, depth)[0] < worst - 2 * tolerance for prior in rivals)
        return can_fall and all(extreme_means(prior, depth)[1] > best + 2 * tolerance for prior in behind)

    return first_depth(convinces, max(samples, 1), depth_limit(lineup), "initial sampling")


def soonest(lineup: Lineup, least: int, phases_at: Callable[[int], int], halvings: int = 40) -> int:
    """The depth from `least` on with the fewest rounds, depth x phases.

    Deeper phases are fewer, so no depth between a and b takes less than (a + 1) phases(b) rounds. The search
    doubles the depth while that pays, and then halves the most promising gap until none promises anything.
    With many arms or deep phases, where a depth takes long to try, it stops after a few halvings.
    """
    phases, limit = {least: phases_at(least)}, depth_limit(lineup)

    def rounds(depth: int) -> tuple[int, int]:
        return depth * phases[depth], depth

    while (deepest := max(phases)) == min(phases, key=rounds) and deepest < limit and phases[deepest] > len(lineup):
        phases[min(2 * deepest, limit)] = phases_at(min(2 * deepest, limit))
    effort = len(lineup) * len(set(lineup.priors)) * (1 + min(max(phases), 2**21) * (limit <= 2**21) / 20_000)
    for _ in range(min(math.ceil(400 / effort), halvings)):
        gaps = [((low + 1) * phases[high], low, high) for low, high in pairwise(sorted(phases)) if high > low + 1]
        if not gaps or min(gaps)[0] >= min(map(rounds, phases))[0]:
            break
        middle = sum(min(gaps)[1:]) // 2
        phases[middle] = phases_at(middle)
    return min(phases, key=rounds)
