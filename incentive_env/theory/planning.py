"""Planning initial sampling."""

from functools import cache, lru_cache

from incentive_env.beliefs.priors import Prior
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.support.errors import InputError, finite_number, one_of, whole_number
from incentive_env.theory.depths import checked_depth, least_depth, soonest
from incentive_env.theory.lineup import Lineup
from incentive_env.theory.schedule import Schedule
from incentive_env.theory.stages import Guesses, random_stages, sorted_stages
from incentive_env.theory.thompson import least_warm_start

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

    @cache
    def at(depth: int) -> Schedule:
        if order == "random":
            return Schedule(lineup, order, depth, tuple(random_stages(lineup, depth, slack)))
        return Schedule(lineup, order, depth, tuple(sorted_stages(lineup, depth, growth, slack, guesses)))

    least = least_depth(lineup, samples, _behind(lineup) if order == "random" else ())
    if depth is None:
        return at(soonest(lineup, least, lambda depth: at(depth).phases))
    return at(checked_depth(lineup, depth, least))


def _behind(lineup: Lineup) -> set[Prior]:
    """The priors whose mean is below the best. In a random order each must be able to exceed it."""
    best = lineup.priors[0].mean
    for prior, arm in zip(lineup.priors, lineup.arms, strict=True):
        if prior.mean < best - lineup.tolerance and prior.support[1] <= best + lineup.tolerance:
            raise InputError(
                f"order='random' needs easy priors, in which every arm can exceed the best prior mean, {best:g}; "
                f"arm {arm}, {prior.text}, cannot"
            )
    return {prior for prior in lineup.priors if prior.mean < best - lineup.tolerance}
