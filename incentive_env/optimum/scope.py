"""The instances that have an optimum which can be computed. All else is refused before any work."""

import numpy as np

from incentive_env.audit.bounds import recommendable
from incentive_env.model.instance import Instance
from incentive_env.optimum.lattice import Lattice
from incentive_env.optimum.transitions import bayesian_types
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import InputError

# Rounds x arms. Past this, working out which arms can be recommended would only delay a refusal.
_LONGEST = 1_000_000


def bayes_lattice(instance: Instance) -> Lattice:
    """The lattice of the Bayes-optimal policy, which has every arm."""
    require_finite_states(instance, "the Bayes-optimal policy")
    lattice = Lattice(instance, np.arange(instance.num_arms))
    lattice.require_fit("the Bayes-optimal policy")
    return lattice


def bic_lattice(instance: Instance, budget: float = 0.0) -> Lattice:
    """The lattice of the best BIC policy. In the paper's model it leaves out arms that cannot be explored in time."""
    require_finite_states(instance, "the best BIC policy")
    _require_a_first_round(instance, budget)
    possible = np.ones(instance.num_arms, bool)
    if budget:
        _require_linear_payments(instance)
    elif instance.has_default_population and instance.beliefs.independent:
        possible = instance.explorable
        if instance.horizon * instance.num_arms <= _LONGEST:
            possible = possible & recommendable(instance).any(axis=0)
    lattice = Lattice(instance, np.flatnonzero(possible))
    lattice.require_fit("the best BIC policy")
    return lattice


def require_finite_states(instance: Instance, purpose: str) -> None:
    if not instance.bernoulli:
        raise InputError(f"{purpose} needs Bernoulli rewards: other rewards have infinitely many states")
    if instance.batch > 1:
        raise InputError(f"{purpose} needs one agent in each round, not a batch of {instance.batch:,}")


def prior_leads(instance: Instance, arms: Ints) -> Floats:
    """For each of `arms`: by how much the least willing Bayesian type would accept it, on its priors alone."""
    leads = np.full(instance.num_arms, np.inf)
    for agent in bayesian_types(instance):
        runner_up, best = np.sort(agent.prior_values)[-2:]
        best_other = np.where(agent.prior_values == best, runner_up, best)
        leads = np.minimum(leads, agent.prior_values + agent.tolerance - best_other)
    return leads[arms]


def _require_a_first_round(instance: Instance, budget: float) -> None:
    """Round 1 needs an arm that all accept. Without payments that is enough, since it can be recommended for ever."""
    payment = -prior_leads(instance, np.arange(instance.num_arms)).max()
    if payment > budget + instance.tie_tolerance:
        wishes = "; ".join(
            f"{agent.type} prefers {instance.names[agent.prior_values.argmax()]}" for agent in bayesian_types(instance)
        )
        raise InputError(
            f"no BIC policy exists: in round 1 a recommendation reveals nothing, and no arm suits every Bayesian type "
            f"({wishes}). That round alone takes a payment of {payment:.4g}"
        )


def _require_linear_payments(instance: Instance) -> None:
    for agent in instance.perspectives:
        if agent.informed or (agent.bayesian and agent.has_own_beliefs):
            reason = (
                "a payment changes what informed agents pull"
                if agent.informed
                else "agents with beliefs of their own expect another outlay than the true one"
            )
            raise InputError(
                f"the best policy for a budget cannot be found with {agent.type}: {reason}, so it is no longer a "
                "linear program. paid(POLICY) works with any agents"
            )
