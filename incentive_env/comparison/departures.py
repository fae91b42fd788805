"""Ways in which the world may differ from the instance that a policy planned for, and a standard set of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.priors import Beta, Discrete, Normal
from incentive_env.comparison.shifted_priors import with_mean_shifted
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import Scenario, load_scenario
from incentive_env.population.types import AgentType, Informed, Population, PopulationForm, Reasoning, Trusting

# In standard deviations of the widest prior. The first lies inside the shield's default margin, and the others outside.
_SLIGHT_ERROR, _CLEAR_ERROR, _TASTE = 1 / 30, 1 / 8, 1 / 10
_MINORITY = 0.1


@dataclass(frozen=True, eq=False)
class Departure:
    """What a policy meets without having planned for it.

    Args:
        actual_population: The agent types that arrive, instead of the instance's.
        actual_arms: The priors that the true means are drawn from, or the true means, instead of the instance's.
        description: What a report says about it.
    """

    actual_population: PopulationForm | None = None
    actual_arms: object = None
    description: str = ""

    @property
    def options(self) -> dict[str, Any]:
        """As keyword arguments of `evaluate`."""
        return {"actual_population": self.actual_population, "actual_arms": self.actual_arms}


def standard_departures(instance: Scenario) -> dict[str, Departure]:
    """The departures of `stress`, by name. Their sizes follow the instance's priors, and so suit any instance.

    The incumbent is the first arm with the highest prior mean. Agents who favour it are the hard case for exploration.

    Args:
        instance: An `Instance`, a scenario's name or its file.
    """
    instance = load_scenario(instance)
    incumbent, widest = int(instance.prior_means.argmax()), float(instance.beliefs.prior_stds.max())
    slight, clear, taste = (_rounded(share * widest) for share in (_SLIGHT_ERROR, _CLEAR_ERROR, _TASTE))
    return {
        "beliefs slightly off": _overrating(instance, incumbent, slight),
        "beliefs clearly off": _overrating(instance, incumbent, clear),
        "taste for incumbent": Departure(
            tuple(_with_taste(agent, instance, incumbent, taste) for agent in instance.population),
            description=f"agents like {instance.names[incumbent]} by {taste:g} beyond its reward",
        ),
        "a tenth trusting": Departure(
            _joined_by(instance.population, Trusting(_MINORITY)), description="a tenth of the agents always obey"
        ),
        "a tenth informed": Departure(
            _joined_by(instance.population, Informed(_MINORITY)),
            description="a tenth of the agents see the whole history",
        ),
        "wrong prior": _wrong_prior(instance),
    }


def _rounded(size: float) -> float:
    return float(f"{size:.2g}")


def _overrating(instance: Instance, arm: int, error: float) -> Departure:
    """The error is in the agents' prior, and so fades with data, wherever that prior keeps its form when it moves."""
    name = instance.names[arm]
    priors = [make_beliefs(getattr(agent, "beliefs", None) or instance.arms, 1) for agent in instance.population]
    if not all(
        prior.independent and isinstance(prior.marginals[arm], Beta | Normal | Discrete) and prior.prior_stds[arm] > 0
        for prior in priors
    ):
        agents = [_with_taste(agent, instance, arm, error) for agent in instance.population]
        return Departure(tuple(agents), description=f"agents overrate {name} by {error:g}, whatever the data")
    shifted = [make_beliefs(with_mean_shifted(prior.arms, arm, error), 1) for prior in priors]
    agents = [
        replace(agent, beliefs=beliefs.arms) if isinstance(agent, Reasoning) else agent
        for agent, beliefs in zip(instance.population, shifted, strict=True)
    ]
    moved = shifted[0].prior_means[arm] - priors[0].prior_means[arm]
    return Departure(tuple(agents), description=f"the agents' prior mean of {name} is {moved:.2g} higher")


def _with_taste(agent: AgentType, instance: Instance, arm: int, extra: float) -> AgentType:
    if not isinstance(agent, Reasoning):
        return agent
    taste = list(agent.taste or [0.0] * instance.num_arms)
    taste[arm] += extra
    return replace(agent, taste=taste)


def _joined_by(population: Population, minority: AgentType) -> Population:
    return (*(replace(agent, share=agent.share * (1 - minority.share)) for agent in population), minority)


def _wrong_prior(instance: Instance) -> Departure:
    """The best-looking arm that is not known for sure is one prior standard deviation worse than everybody thinks."""
    stds = instance.beliefs.prior_stds
    arm = int(np.where(stds > 0, instance.prior_means, -np.inf).argmax())
    actual = with_mean_shifted(instance.arms, arm, -float(stds[arm]))
    lower = instance.prior_means[arm] - make_beliefs(actual, 1).prior_means[arm]
    description = f"{instance.names[arm]} is {lower:.2g} worse on average than the policy and the agents believe"
    return Departure(actual_arms=actual, description=description)
