"""The least sample complexity: the fewest rounds in which a BIC policy can sample every explorable arm surely."""

from bisect import bisect_left
from functools import lru_cache

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import Scenario, load_scenario
from incentive_env.optimum.first_rounds import allowed_arms
from incentive_env.optimum.lattice import Lattice
from incentive_env.optimum.problem import Problem
from incentive_env.optimum.scope import require_finite_states
from incentive_env.optimum.search import Search
from incentive_env.optimum.transitions import Transitions
from incentive_env.support.errors import InputError, TooLargeError
from incentive_env.support.progress import progress

_PURPOSE = "the least sample complexity"
# In states x arms: one pass over the rounds, and all the work on one number of rounds.
_LARGEST, _MOST_WORK = 3_000_000, 5e8
# A probability this close to 1 counts as sure.
_DOUBT = 1e-8


def least_sample_complexity(instance: Scenario) -> int:
    """The fewest rounds in which any BIC policy samples every explorable arm, with probability 1 - 1e-8.

    Args:
        instance: An instance with independent Bernoulli arms and the default agents, a scenario's name or a scenario
            file. Its horizon does not matter.
    """
    instance = load_scenario(instance)
    require_finite_states(instance, _PURPOSE)
    if not (instance.beliefs.independent and instance.has_default_population):
        raise InputError(f"{_PURPOSE} needs independent arms and the default agents")
    with progress(f"Finding {_PURPOSE}"):
        return _least_rounds(instance)


@lru_cache(maxsize=64)
def _least_rounds(instance: Instance) -> int:
    arms = np.flatnonzero(instance.explorable)
    if np.ptp(instance.prior_means[arms]) <= instance.tie_tolerance:
        # With equal prior means, agents will take the arms in turn.
        return arms.size
    lattice = Lattice(instance, arms)
    longest = bisect_left(range(1, _LARGEST), True, key=lambda rounds: lattice.work(rounds) > _LARGEST)
    too_few, rounds = arms.size - 1, arms.size
    while rounds > longest or not _can_sample(instance.replace(horizon=rounds)):
        if rounds >= longest:
            raise TooLargeError(
                f"too large for {_PURPOSE}: it is at least {max(longest + 1, arms.size):,} rounds, and with "
                f"{arms.size} arms those have {lattice.states(max(longest + 1, arms.size)):,} states"
            )
        too_few, rounds = rounds, min(rounds + 1 + rounds // 4, longest)
    doubtful = range(too_few + 1, rounds)
    return too_few + 1 + bisect_left(doubtful, True, key=lambda rounds: _can_sample(instance.replace(horizon=rounds)))


def _can_sample(instance: Instance) -> bool:
    """Whether a BIC policy can sample every explorable arm by the horizon: a plan shows it, or a bound rules it out."""
    lattice = Lattice(instance, np.flatnonzero(instance.explorable))
    transitions = Transitions(lattice)
    prize = lattice.final_pulls().all(axis=1).astype(float)
    for best in Search(Problem(transitions, allowed_arms(transitions), prize, reward_weight=0.0)).brackets(
        _MOST_WORK, floor=1 - _DOUBT
    ):
        if best.bound < 1 - _DOUBT:
            return False
        if best.value >= 1 - _DOUBT:
            return True
    raise TooLargeError(
        f"cannot settle {_PURPOSE}: in {instance.horizon} rounds, with {lattice.states(instance.horizon):,} states, "
        f"the best chance of sampling every arm is between {best.value:.9g} and 1"
    )
