"""The search for the best BIC plan: cool the smoothed dual, and price only the rounds that need it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from incentive_env.optimum.dual import Dual
from incentive_env.optimum.newton import Newton
from incentive_env.optimum.problem import Plan, Problem
from incentive_env.support.arrays import Floats
from incentive_env.support.errors import TooLargeError

_HOTTEST, _COLDEST, _COOLING = 1e-2, 1e-10, 4
# States x arms, over the rounds that have prices.
LARGEST_PRICED = 30_000_000


class Bracket(NamedTuple):
    """A BIC `plan` and its `value`, a `bound` that no BIC policy can pass, and the work `spent` on finding them."""

    plan: Plan
    value: float
    bound: float
    spent: float

    @property
    def gap(self) -> float:
        return self.bound - self.value


class Search:
    """It starts from the best plan without incentives, thinned until it is BIC."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        root, self._choices = problem.induct(range(problem.lattice.horizon), problem.prize)
        plan = Plan(problem.lattice, self._choices)
        value, self._shortfall = plan.make_bic(problem)
        self.best = Bracket(plan, value, float(root[0]), 0)

    def rounds_to_price(self) -> int:
        """The rounds up to the last plan's last violation that matters, and one to spare."""
        late = np.count_nonzero(self._shortfall[::-1].cumsum() > 1e-3 * abs(self.best.gap))
        return min(int(late) + 1, self._problem.lattice.horizon)

    def brackets(self, budget: float, floor: float | None = None) -> Iterator[Bracket]:
        """Ever tighter brackets, until `budget` states x arms are spent or rounding leaves nothing to gain.

        A caller who only asks whether the best value is below some `floor` hears so as soon as it is known.
        """
        yield self.best
        arms, temperature = self._problem.lattice.arms.size, _HOTTEST
        prices, scale = np.zeros((0, arms, arms)), np.ones((0, arms))
        while temperature > _COLDEST and self.best.spent < budget:
            if (extra := self.rounds_to_price() - len(prices)) > 1 or not prices.size:
                prices = np.concatenate([prices, np.zeros((extra, arms, arms))])
                scale = np.concatenate([scale, np.ones((extra, arms))])
                temperature = min(temperature * _COOLING, _HOTTEST)
                newton = Newton(self._dual(len(prices)), prices, scale, temperature, budget, floor)
            newton.minimise(temperature)
            prices, scale = newton.point.prices, newton.scale
            self._consider(Plan(self._problem.lattice, self._choices, newton.point.chances), newton.dual, prices)
            yield self.best
            temperature /= _COOLING

    def _dual(self, rounds: int) -> Dual:
        problem, lattice = self._problem, self._problem.lattice
        if lattice.work(rounds) > LARGEST_PRICED:
            raise TooLargeError(
                f"too large for the best BIC policy: incentives bind for about {rounds:,} rounds, which have "
                f"{lattice.states(rounds):,} states, and it takes at most {LARGEST_PRICED // lattice.arms.size:,}. "
                "Shorten the horizon"
            )
        dual = Dual(problem, rounds, problem.induct(range(rounds, lattice.horizon), problem.prize)[0])
        dual.spent = self.best.spent
        return dual

    def _consider(self, plan: Plan, dual: Dual, prices: Floats) -> None:
        value, self._shortfall = plan.make_bic(self._problem)
        if value < self.best.value:
            plan, value = self.best.plan, self.best.value
        self.best = Bracket(plan, value, min(self.best.bound, dual.bound(prices)), dual.spent)
