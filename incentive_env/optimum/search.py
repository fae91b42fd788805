"""The search for the best BIC plan: cool the smoothed dual, and constrain only the rounds that need it."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from incentive_env.optimum.dual import Dual
from incentive_env.optimum.minimiser import Minimiser
from incentive_env.optimum.plan import Plan
from incentive_env.optimum.problem import Problem
from incentive_env.support.errors import TooLargeError

_HOTTEST, _COLDEST, _COOLING = 1e-2, 1e-10, 4
# States x arms, over the rounds that have constraints: at first, and at most.
_FIRST_CONSTRAINED, _MOST_CONSTRAINED = 600_000, 30_000_000


class Bracket(NamedTuple):
    """A BIC `plan` with its `value` and outlay, a `bound` that no BIC policy can pass, and the `work` done so far."""

    plan: Plan
    value: float
    paid: float
    bound: float
    work: float

    @property
    def gap(self) -> float:
        return self.bound - self.value


class Search:
    """It starts from the best plan without incentives, repaired until it is BIC."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._lattice = problem, problem.lattice
        root, self._choices = problem.induct(0)
        plan = Plan(problem.lattice, self._choices)
        value, paid, self._shortfalls = plan.make_bic(problem)
        self.best = Bracket(plan, value, paid, float(root[0]), 0)

    def rounds_to_constrain(self) -> int:
        """The rounds up to the last plan's last violation that matters, and one to spare."""
        negligible = 1e-3 * abs(self.best.gap) if self.best.gap < math.inf else 0
        return min(int(np.count_nonzero(self._shortfalls[::-1].cumsum() > negligible)) + 1, self._lattice.horizon)

    def brackets(self, most_work: float, floor: float | None = None) -> Iterator[Bracket]:
        """Ever tighter brackets, until `most_work` states x arms are done or rounding leaves nothing to gain.

        A caller who only asks whether the best value is below some `floor` hears so as soon as it is known.
        """
        yield self.best
        self._require_fit(self.rounds_to_constrain())
        minimiser, temperature = None, _HOTTEST
        while temperature > _COLDEST and self.best.work < most_work:
            rounds = 0 if minimiser is None else minimiser.dual.rounds
            if (wanted := self._next_rounds(rounds)) > rounds + 1 or minimiser is None:
                temperature = min(temperature * _COOLING, _HOTTEST)
                minimiser = Minimiser(self._dual(wanted), minimiser, temperature, most_work, floor)
            minimiser.minimise(temperature)
            self._consider(minimiser)
            yield self.best
            temperature /= _COOLING

    def _next_rounds(self, rounds: int) -> int:
        """Late rounds are costly, and a better plan may not violate in them. So they are added a few at a time."""
        if not self._problem.reward_weight:
            # With only a prize at the end, nothing is gained by exploring early, and so late rounds do violate.
            return self.rounds_to_constrain()
        cheap = bisect_right(range(1, self._lattice.horizon + 1), _FIRST_CONSTRAINED, key=self._lattice.work)
        return min(self.rounds_to_constrain(), max(cheap, rounds + rounds // 4 + 2))

    def _dual(self, rounds: int) -> Dual:
        self._require_fit(rounds)
        dual = Dual(self._problem, rounds)
        dual.work = self.best.work
        return dual

    def _require_fit(self, rounds: int) -> None:
        lattice = self._lattice
        if lattice.work(rounds) > _MOST_CONSTRAINED:
            longest = bisect_right(range(1, rounds), _MOST_CONSTRAINED, key=lattice.work)
            raise TooLargeError(
                f"too large for the best BIC policy: incentives bind for about {rounds:,} rounds, which have "
                f"{lattice.states(rounds):,} states. A horizon of {longest:,} is sure to fit"
            )

    def _consider(self, minimiser: Minimiser) -> None:
        point, dual = minimiser.point, minimiser.dual
        plan = Plan(self._lattice, self._choices, point.chances)
        value, paid, self._shortfalls = plan.make_bic(self._problem, point.outlay)
        if value >= self.best.value:
            self.best = self.best._replace(plan=plan, value=value, paid=paid)
        self.best = self.best._replace(bound=min(self.best.bound, dual.bound(point.multipliers)), work=dual.work)
