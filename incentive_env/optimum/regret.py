"""The least Bayesian regret, with and without incentives."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from incentive_env.audit.bounds import reach
from incentive_env.beliefs.best_arm import best_arm
from incentive_env.model.instance import Instance
from incentive_env.optimum.first_rounds import allowed_arms
from incentive_env.optimum.lattice import Lattice, Transitions, require_bernoulli
from incentive_env.optimum.problem import Plan, Problem
from incentive_env.optimum.search import Search

# Work, in states x arms, and the gap between regret and bound that is good enough once it has been spent.
_PATIENCE = ((0, 1e-7), (5e7, 1e-6), (1e8, 1e-5), (2e8, 1e-4))
_BUDGET = 1e10
# States x arms, over all rounds and over those in which incentives bind.
_QUICK, _QUICK_PRICED = 25_000_000, 1_500_000
# Rounds x arms. Past this, `reach` would only delay a refusal.
_LONGEST = 1_000_000


@dataclass(frozen=True)
class Optimum:
    """A `plan` and its `regret` when obeyed. No policy of its kind has a regret below `lower_bound`."""

    regret: float
    lower_bound: float
    plan: Plan


def bayes_optimal_regret(instance: Instance) -> float:
    """The least regret of any policy, if agents always obey."""
    return bayes_optimal(instance).regret


@lru_cache(maxsize=4)
def bayes_optimal(instance: Instance) -> Optimum:
    """The best policy for agents who always obey, by backward induction."""
    lattice = bayes_lattice(instance)
    allowed = np.ones((instance.horizon, instance.num_arms), bool)
    problem = Problem(Transitions(lattice), allowed, 1.0, np.zeros(lattice.width(instance.horizon)))
    value, choices = problem.induct(range(instance.horizon), problem.prize)
    regret = _regret(instance, float(value[0]))
    return Optimum(regret, regret, Plan(lattice, choices))


@lru_cache(maxsize=4)
def optimal_bic(instance: Instance) -> Optimum:
    """The best BIC policy. Its regret less the Bayes-optimal one is the price of incentives."""
    for best in Search(_bic_problem(instance)).brackets(_BUDGET):
        if any(best.spent >= work and best.gap <= enough for work, enough in _PATIENCE):
            break
    return Optimum(_regret(instance, best.value), _regret(instance, max(best.bound, best.value)), best.plan)


@lru_cache(maxsize=64)
def is_quick(instance: Instance) -> bool:
    """Whether `optimal_bic` applies, and takes no more than about 15 seconds."""
    if not instance.bernoulli or (lattice := _bic_lattice(instance)).work(instance.horizon) > _QUICK:
        return False
    if lattice.work(instance.horizon) <= _QUICK_PRICED:
        return True
    return lattice.work(Search(_bic_problem(instance)).rounds_to_price()) <= _QUICK_PRICED


def bayes_lattice(instance: Instance) -> Lattice:
    """The lattice of every arm. This refuses at once what `bayes_optimal` cannot do."""
    require_bernoulli(instance, "the Bayes-optimal policy")
    lattice = Lattice(instance, np.arange(instance.num_arms))
    lattice.require_fit("the Bayes-optimal policy")
    return lattice


def _bic_lattice(instance: Instance) -> Lattice:
    """It leaves out the arms that no BIC policy can recommend in time."""
    possible = instance.explorable
    if instance.horizon * instance.num_arms <= _LONGEST:
        possible = possible & reach(instance)[2].any(axis=0)
    return Lattice(instance, np.flatnonzero(possible))


def _bic_problem(instance: Instance) -> Problem:
    require_bernoulli(instance, "the best BIC policy")
    lattice = _bic_lattice(instance)
    lattice.require_fit("the best BIC policy")
    transitions = Transitions(lattice)
    return Problem(transitions, allowed_arms(transitions), 1.0, np.zeros(lattice.width(instance.horizon)))


def _regret(instance: Instance, reward: float) -> float:
    nothing = np.zeros((1, instance.num_arms))
    return max(instance.horizon * float(best_arm(instance, nothing.astype(np.int64), nothing)[1][0]) - reward, 0.0)
