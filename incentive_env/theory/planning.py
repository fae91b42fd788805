"""Planning initial sampling."""

from functools import cache, lru_cache

from incentive_env.beliefs.priors import Prior
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.support.errors import InputError, finite_number, one_of, whole_number
from incentive_env.theory.depths import checked_depth, least_depth, soonest
from incentive_env.theory.growth import Guesses, random_stages, sorted_stages
from incentive_env.theory.ranking import Ranking
from incentive_env.theory.schedule import Schedule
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
    """Plan initial sampling, which collects the same number of samples of each explorable arm in every world.

    Args:
        instance: An instance, a scenario's name or a scenario file. Its horizon does not matter.
        growth: How fast the share of worlds that have explored an arm grows. "tight" is as fast as BIC allows,
            "paper" multiplies it by 1 + padding in each phase, and "hidden" never explores faster than at first.
        order: "sorted" takes the arms by falling prior mean. With "random", each world draws its first arm.
        slack: The share of each gain that is left unspent, which keeps margins off zero. Below 0 it is not BIC.
        depth: The samples of each arm, which is also the length of a phase. By default, what finishes soonest.
        samples: The least depth to consider when `depth` is not given. By default, the warm start.
    """
    check_options(growth, order, slack, depth)
    ranking = Ranking.of(load_scenario(instance))
    if depth is None:
        samples = least_warm_start(ranking) if samples is None else whole_number("samples", samples, 0)
    return _plan(ranking, growth, order, float(slack), depth, samples or 0)


def check_options(growth: str, order: str, slack: float, depth: int | None) -> None:
    one_of("growth", growth, GROWTHS)
    if one_of("order", order, ORDERS) == "random" and growth != "tight":
        raise InputError("order='random' has one growth rule only, so leave growth out")
    if finite_number("slack", slack, -100, 1) == 1:
        raise InputError("slack must be below 1, or nothing is ever explored")
    if depth is not None:
        whole_number("depth", depth)


@lru_cache(maxsize=64)
def _plan(ranking: Ranking, growth: str, order: str, slack: float, depth: int | None, samples: int) -> Schedule:
    guesses: Guesses = {}

    @cache
    def at(depth: int) -> Schedule:
        if order == "random":
            return Schedule(ranking, order, depth, tuple(random_stages(ranking, depth, slack)))
        return Schedule(ranking, order, depth, tuple(sorted_stages(ranking, depth, growth, slack, guesses)))

    least = least_depth(ranking, samples, _behind(ranking) if order == "random" else ())
    if depth is None:
        return at(soonest(ranking, least, lambda depth: at(depth).phases))
    return at(checked_depth(ranking, depth, least))


def _behind(ranking: Ranking) -> set[Prior]:
    """The priors whose mean is below the best. In a random order each must be able to exceed it."""
    best = ranking.priors[0].mean
    for prior, arm in zip(ranking.priors, ranking.arms, strict=True):
        if prior.mean < best - ranking.tolerance and prior.support[1] <= best + ranking.tolerance:
            raise InputError(
                f"order='random' needs easy priors, in which every arm can exceed the best prior mean, {best:g}; "
                f"arm {arm}, {prior.text}, cannot"
            )
    return {prior for prior in ranking.priors if prior.mean < best - ranking.tolerance}
