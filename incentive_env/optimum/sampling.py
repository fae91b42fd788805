"""The least sample complexity: the fewest rounds in which a BIC policy can sample every explorable arm surely."""

from bisect import bisect_left
from functools import lru_cache

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.optimum.first_rounds import allowed_arms
from incentive_env.optimum.lattice import Lattice, Transitions, require_bernoulli
from incentive_env.optimum.problem import Problem
from incentive_env.optimum.search import Search
from incentive_env.support.errors import TooLargeError

_PURPOSE = "the least sample complexity"
# In states x arms: one pass over the rounds, and all the work on one number of rounds.
_LARGEST, _BUDGET = 3_000_000, 5e8
# A probability this close to 1 counts as sure.
_DOUBT = 1e-8


@lru_cache(maxsize=64)
def least_sample_complexity(instance: Instance) -> int:
    """It depends on the priors alone, and may exceed the horizon."""
    require_bernoulli(instance, _PURPOSE)
    arms = np.flatnonzero(instance.explorable)
    if np.ptp(instance.prior_means[arms]) <= instance.tie_tolerance:
        # With equal prior means, agents will take the arms in turn.
        return arms.size
    lattice = Lattice(instance, arms)
    longest = bisect_left(range(1, _LARGEST), True, key=lambda rounds: lattice.work(rounds) > _LARGEST)
    too_few, rounds = arms.size - 1, arms.size
    while rounds > longest or not _can_sample(Instance(instance.arms, rounds)):
        if rounds >= longest:
            raise TooLargeError(
                f"too large for {_PURPOSE}: it is at least {max(longest + 1, arms.size):,} rounds, and with "
                f"{arms.size} arms those have {lattice.states(max(longest + 1, arms.size)):,} states"
            )
        too_few, rounds = rounds, min(rounds + 1 + rounds // 4, longest)
    doubtful = range(too_few + 1, rounds)
    return too_few + 1 + bisect_left(doubtful, True, key=lambda rounds: _can_sample(Instance(instance.arms, rounds)))


def _can_sample(instance: Instance) -> bool:
    """Whether a BIC policy can sample every explorable arm by the horizon: a plan shows it, or a bound rules it out."""
    lattice = Lattice(instance, np.flatnonzero(instance.explorable))
    transitions = Transitions(lattice)
    prize = lattice.final_pulls().all(axis=1).astype(float)
    for best in Search(Problem(transitions, allowed_arms(transitions), 0.0, prize)).brackets(_BUDGET, floor=1 - _DOUBT):
        if best.bound < 1 - _DOUBT:
            return False
        if best.value >= 1 - _DOUBT:
            return True
    raise TooLargeError(
        f"cannot settle {_PURPOSE}: in {instance.horizon} rounds, with {lattice.states(instance.horizon):,} states, "
        f"the best chance of sampling every arm is between {best.value:.9g} and 1"
    )
