"""The best possible policies, with and without incentives, for Bernoulli instances that fit."""

from abc import abstractmethod

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.optimum import Optimum, bayes_optimal, optimal_bic
from incentive_env.optimum.regret import checked_budget
from incentive_env.optimum.scope import bayes_lattice, bic_lattice
from incentive_env.policy.answers import best_shares
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.support.arrays import Floats


class _Planned(Policy):
    """Looks each state up in a plan that covers every state, including those that only a refusal leads to."""

    optimum: Optimum

    @abstractmethod
    def _solve(self, instance: Instance) -> Optimum: ...

    def prepare(self, instance: Instance) -> None:
        self.optimum = self._solve(instance)

    def __call__(self, history: History) -> Floats:
        plan, played = self.optimum.plan, history.round - 1
        # The plan leaves out arms that agents would never pull. If one has been pulled all the same, play greedy.
        planned = history.pulls @ np.isin(np.arange(history.instance.num_arms), plan.lattice.arms) == played
        planned &= played < history.horizon
        if planned.all():
            return plan.probabilities(played, history.pulls, history.totals, history.mean)
        chances = best_shares(history.mean)
        if planned.any():
            known = history.pulls[planned], history.totals[planned], history.mean[planned]
            chances[planned] = plan.probabilities(played, *known)
        return chances


class BayesOptimal(_Planned):
    """The least regret if Bayesian agents always obey, with ties split evenly. It is often not BIC."""

    exact = parallel = True

    def check(self, instance: Instance) -> None:
        bayes_lattice(instance)

    def _solve(self, instance: Instance) -> Optimum:
        return bayes_optimal(instance)


class Optimal(_Planned):
    """The BIC policy with the least regret. Once it is prepared, `optimum.lower_bound` certifies that.

    Args:
        budget: The most that it may pay agents for following it, in all and on average.
    """

    exact = parallel = True

    def __init__(self, budget: float = 0.0) -> None:
        self.budget = checked_budget(budget)

    @property
    def pays(self) -> bool:  # type: ignore[override]
        return self.budget > 0

    def check(self, instance: Instance) -> None:
        bic_lattice(instance, self.budget)

    def _solve(self, instance: Instance) -> Optimum:
        return optimal_bic(instance, self.budget)

    def notes(self) -> list[str]:
        if (gap := self.optimum.regret - self.optimum.lower_bound) <= 1e-3:
            return []
        return [f"The solver stopped short: the best BIC policy's regret may be up to {gap:.2g} lower than this one's."]
