"""The margins that a learner is to keep, and a population whose obedience falls gradually below them."""

from dataclasses import replace

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.population.perspective import Perspective
from incentive_env.population.types import AgentType, Bayesian, Population
from incentive_env.support.arrays import Floats

# The target margin, as a share of the widest prior's standard deviation.
TARGET = 1 / 8
# Each type's largest taste, as a share of the target.
_TASTES = np.linspace(0.65, 1, 8)


def slope(instance: Instance) -> Population:
    """The population, with each Bayesian type split into eight, of rising taste for the arms that start ahead.

    Args:
        instance: Its other types of agent stay as they are.
    """
    return tuple(type for agent in instance.perspectives for type in _split(agent, instance))


def _split(agent: Perspective, instance: Instance) -> list[AgentType]:
    if not isinstance(agent.type, Bayesian):
        return [agent.type]
    tastes = agent.taste + added_tastes(target_margins(agent, instance, TARGET))
    return [replace(agent.type, share=agent.share / len(tastes), taste=taste.tolist()) for taste in tastes]


def target_margins(agent: Perspective, instance: Instance, target: float) -> Floats:
    """[K, K]: `target` times the widest prior's standard deviation where arm b starts ahead of arm a, and else 0."""
    ahead = agent.prior_values > agent.prior_values[:, None] + instance.tie_tolerance
    return np.asarray(ahead * target * instance.beliefs.prior_stds.max())


def added_tastes(targets: Floats) -> Floats:
    """[8, K], given the `target_margins`. They rise evenly with the arms' prior rank, from 0 for the last.

    Neighbours in rank differ by half the target at most, so that their prices rise well before anyone refuses.
    """
    return np.outer(_TASTES, targets.sum(axis=0) / max((targets > 0).sum(axis=0).max(), 2))
