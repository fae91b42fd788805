"""A policy, the instance that it planned for, and what it really meets."""

from dataclasses import dataclass, replace

import numpy as np

from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.interface import Beliefs
from incentive_env.model.instance import Instance
from incentive_env.policy.interface import Policy
from incentive_env.population.perspective import Perspective, require_possible
from incentive_env.population.types import PopulationForm
from incentive_env.results.report import Setting
from incentive_env.support.arrays import Floats
from incentive_env.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Trial:
    """What both engines play."""

    policy: Policy
    instance: Instance  # what the policy prepares on, and whose posteriors it sees
    met: Instance  # the same, with the population that really arrives
    truth: Beliefs  # what the true means are drawn from
    payments: Floats | None = None  # [T, K], if they were fixed beforehand for other agents than these

    @classmethod
    def of(
        cls,
        policy: Policy,
        instance: Instance,
        actual_population: PopulationForm | None = None,
        actual_arms: object = None,
    ) -> "Trial":
        return cls(policy, instance, *_departures(instance, actual_population, actual_arms))

    @property
    def agents(self) -> tuple[Perspective, ...]:
        return self.met.perspectives

    @property
    def bayesians(self) -> dict[int, Perspective]:
        """The Bayesian types, by their place in the population."""
        return {place: agent for place, agent in enumerate(self.agents) if agent.bayesian}

    @property
    def pays_as_needed(self) -> bool:
        """Whether each round's payments are the least at which these agents obey."""
        return self.policy.pays and self.payments is None

    def fixed_payments(self) -> Floats:
        """[T, K]: the payments that are known before play."""
        shape = self.instance.horizon, self.instance.num_arms
        return np.broadcast_to(0.0, shape) if self.payments is None else self.payments

    @property
    def setting(self) -> Setting:
        return _setting(self.instance, self.met, self.truth)


def setting_of(instance: Instance, actual_population: PopulationForm | None, actual_arms: object) -> Setting:
    """The setting of the reports that these arguments of `evaluate` lead to. Bad ones are refused."""
    return _setting(instance, *_departures(instance, actual_population, actual_arms))


def _departures(instance: Instance, population: PopulationForm | None, arms: object) -> tuple[Instance, Beliefs]:
    met = instance if population is None else instance.replace(population=population)
    if arms is None:
        return met, instance.beliefs
    try:
        truth = make_beliefs(arms, instance.beliefs.most_pulls, like=instance.beliefs)
    except InputError as error:
        raise InputError(f"actual_arms: {error}") from None
    require_possible(truth, instance.beliefs, "the instance's priors rule out rewards that the actual arms give")
    return met, truth


def _setting(instance: Instance, met: Instance, truth: Beliefs) -> Setting:
    setting = Setting.of(instance)
    if met != instance:
        setting = replace(setting, actual_population=tuple(type.text for type in met.population))
    if truth != instance.beliefs:
        arms = truth.to_data()
        setting = replace(setting, actual_arms=arms if isinstance(arms, dict) else tuple(arms))
    return setting
