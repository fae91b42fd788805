"""The least Bayesian regret, with and without incentives."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import Scenario, load_scenario
from incentive_env.optimum.first_rounds import allowed_arms
from incentive_env.optimum.lattice import Lattice
from incentive_env.optimum.plan import Plan
from incentive_env.optimum.problem import Problem
from incentive_env.optimum.scope import bayes_lattice, bic_lattice
from incentive_env.optimum.search import Search
from incentive_env.optimum.transitions import Transitions
from incentive_env.support.errors import InputError, TooLargeError, finite_number, positive_number
from incentive_env.support.progress import progress

# Work, in states x arms, and the gap between regret and bound that is good enough once it has been done.
_PATIENCE = ((5e7, 1e-6), (1e8, 1e-5), (2e8, 1e-4))
_MOST_WORK = 1e10
# States x arms, over all rounds and over those in which incentives bind.
QUICK_WORK, _QUICK_CONSTRAINED = 25_000_000, 1_500_000


@dataclass(frozen=True)
class Optimum:
    """The best policy of some kind.

    Attributes:
        regret: Its regret when Bayesian agents obey.
        lower_bound: No policy of its kind has a lower regret.
        plan: Its recommendations in every state.
        paid: Its expected outlay.
    """

    regret: float
    lower_bound: float
    plan: Plan
    paid: float = 0.0


def bayes_optimal_regret(instance: Scenario) -> float:
    """The least regret of any policy, if Bayesian agents always obey.

    Args:
        instance: A small instance with Bernoulli rewards, a scenario's name or a scenario file.
    """
    return bayes_optimal(load_scenario(instance)).regret


@lru_cache(maxsize=4)
def bayes_optimal(instance: Instance) -> Optimum:
    """The best policy if Bayesian agents always obey, by backward induction. Informed ones still do as they will."""
    with progress("Finding the Bayes-optimal policy"):
        lattice = bayes_lattice(instance)
        value, choices = _problem(lattice, math.inf).induct(0)
    regret = _regret(instance, float(value[0]))
    return Optimum(regret, regret, Plan(lattice, choices))


def optimal_bic(instance: Scenario, budget: float = 0.0, precision: float = 1e-7) -> Optimum:
    """The policy with the least regret of all that every Bayesian type obeys.

    Its regret less the Bayes-optimal one is the price of incentives. If no such policy exists, the error says why.

    Args:
        instance: A small instance with Bernoulli rewards, a scenario's name or a scenario file.
        budget: The most that it may pay agents for following it, in all and on average.
        precision: It stops once its regret is this close to the lower bound. A long search settles for 1e-4.
    """
    return _optimal_bic(load_scenario(instance), checked_budget(budget), positive_number("precision", precision))


def checked_budget(budget: object) -> float:
    if (amount := finite_number("budget", budget)) < 0:
        raise InputError(f"budget must be at least 0, not {budget!r}")
    return amount


@lru_cache(maxsize=4)
def _optimal_bic(instance: Instance, budget: float, precision: float) -> Optimum:
    with progress("Finding the best BIC policy") as task:
        search = Search(_problem(bic_lattice(instance, budget), budget))
        # No policy has a negative reward, so a bound below zero shows that none is within the budget.
        for best in search.brackets(_MOST_WORK, floor=0.0 if search.best.value == -math.inf else None):
            task.description = f"Finding the best BIC policy, now within {best.gap:.1g}"
            if best.bound < -precision:
                raise InputError(f"no BIC policy exists: a budget of {budget:g} cannot make all of these types agree")
            if best.gap <= precision or any(best.work >= work and best.gap <= enough for work, enough in _PATIENCE):
                break
    if best.value == -math.inf:
        raise TooLargeError(f"a budget of {budget:g} is too near the least that makes these types agree: raise it")
    return Optimum(_regret(instance, best.value), _regret(instance, max(best.bound, best.value)), best.plan, best.paid)


def sufficient_budget(instance: Instance) -> float:
    """The expected outlay at which agents follow the Bayes-optimal policy. More money buys nothing more."""
    return Search(_problem(bic_lattice(instance, math.inf), math.inf)).best.paid


@lru_cache(maxsize=64)
def is_quick(instance: Instance) -> bool:
    """Whether `optimal_bic` applies, and takes no more than about 15 seconds."""
    try:
        lattice = bic_lattice(instance)
    except InputError:
        return False
    if not _QUICK_CONSTRAINED < (work := lattice.work(instance.horizon)) <= QUICK_WORK:
        return work <= QUICK_WORK
    return lattice.work(Search(_problem(lattice, 0.0)).rounds_to_constrain()) <= _QUICK_CONSTRAINED


def _problem(lattice: Lattice, budget: float) -> Problem:
    transitions = Transitions(lattice)
    allowed = np.ones((lattice.horizon, lattice.arms.size), bool) if budget else allowed_arms(transitions)
    return Problem(transitions, allowed, np.zeros(lattice.width(lattice.horizon)), budget=budget)


def _regret(instance: Instance, reward: float) -> float:
    nothing = np.zeros((1, instance.num_arms))
    best_mean = float(instance.beliefs.best_arm(nothing.astype(np.int64), nothing)[1][0])
    return max(instance.horizon * best_mean - reward, 0.0)
