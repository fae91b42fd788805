"""An instance: the arms' priors, the horizon, and the agents who arrive."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from incentive_env.beliefs.forms import is_joint_form, make_beliefs
from incentive_env.beliefs.interface import Beliefs
from incentive_env.population.perspective import Perspective
from incentive_env.population.types import DEFAULT_POPULATION, Population, PopulationForm, as_population
from incentive_env.support.arrays import Flags, Floats, read_only
from incentive_env.support.errors import InputError, TooLargeError, one_of, whole_number

LONGEST_HORIZON = 10**9
# Counts are added up as floats, which hold every whole number up to here with room to spare.
MOST_AGENTS = 10**14


class Instance:
    """A problem of incentivized exploration: K arms with a common prior, T rounds, and the agents of each round.

    An instance never changes; `replace` makes a changed copy.

    Args:
        arms: A list of independent priors, a mapping from each arm's name to its prior, or a joint prior such as
            `Mixture`, `MultiNormal` or `Linear`. Every output keeps the arms' order.
        horizon: The number of rounds.
        names: A name for each arm. Names are labels only: instances that differ in nothing else are equal.
        population: The agent types, or their text forms, with shares that sum to 1. The default is one `Bayesian()`.
        batch: How many agents arrive in each round. The policy learns nothing until the round ends.
    """

    def __init__(
        self,
        arms: object,
        horizon: int,
        names: Iterable[str] | None = None,
        population: PopulationForm | None = None,
        batch: int = 1,
    ) -> None:
        self._horizon, self._batch = whole_number("horizon", horizon), whole_number("batch", batch)
        if self._horizon > LONGEST_HORIZON:
            raise TooLargeError(f"the horizon may be at most {LONGEST_HORIZON:,}, not {self._horizon:,}")
        if (agents := self._horizon * self._batch) > MOST_AGENTS:
            raise TooLargeError(f"horizon times batch may be at most {MOST_AGENTS:,} agents, not {agents:,}")
        if isinstance(arms, Mapping) and not is_joint_form(arms):
            names, arms = names or arms.keys(), list(arms.values())
        self._beliefs = make_beliefs(arms, agents)
        if (count := self.num_arms) < 2:
            raise InputError(f"an instance needs at least two arms, not {count}")
        self._names = tuple(map(str, names or (f"arm {arm}" for arm in range(count))))
        if len(self._names) != count or len(set(self._names)) != count:
            raise InputError(f"{count} arms need {count} different names, not {list(self._names)}")
        self._population = as_population(population)
        self._perspectives = tuple(Perspective(type, self._beliefs) for type in self._population)

    @property
    def arms(self) -> Any:
        """The arms' priors as a tuple, or their joint prior."""
        return self._beliefs.arms

    @property
    def horizon(self) -> int:
        """The number of rounds, T."""
        return self._horizon

    @property
    def names(self) -> tuple[str, ...]:
        """Each arm's name."""
        return self._names

    @property
    def population(self) -> Population:
        """The agent types."""
        return self._population

    @property
    def batch(self) -> int:
        """The number of agents in each round, B."""
        return self._batch

    @property
    def num_arms(self) -> int:
        """The number of arms, K."""
        return self._beliefs.num_arms

    @property
    def beliefs(self) -> Beliefs:
        """The common prior, and the posteriors that it leads to."""
        return self._beliefs

    @property
    def perspectives(self) -> tuple[Perspective, ...]:
        """How each agent type sees a history, in the order of `population`."""
        return self._perspectives

    @property
    def has_default_population(self) -> bool:
        """Whether all agents are the paper's: Bayesian, with the instance's priors, and no tolerance or taste."""
        return all(
            agent.bayesian and not (agent.has_own_beliefs or agent.tolerance or agent.taste.any())
            for agent in self._perspectives
        )

    @property
    def bernoulli(self) -> bool:
        """Whether every reward is 0 or 1."""
        return self._beliefs.bernoulli

    @cached_property
    def prior_means(self) -> Floats:
        """Each arm's prior mean, [K]."""
        return read_only(self._beliefs.prior_means)

    @cached_property
    def tie_tolerance(self) -> float:
        """Means or margins that differ by less than this are tied: it stands well above rounding error."""
        return 1e-11 * float((abs(self._beliefs.prior_means) + self._beliefs.prior_stds).max())

    @cached_property
    def explorable(self) -> Flags:
        """[K]. False for an arm that no BIC policy can recommend without paying.

        That is so if some Bayesian type starts out preferring another arm, which is sure to stay at least as good.
        It takes an arm whose mean cannot move until it is recommended, so correlated arms and informed agents rule
        nothing out.
        """
        blocked, tie = np.zeros(self.num_arms, bool), self.tie_tolerance
        if self._beliefs.independent and not any(agent.informed for agent in self._perspectives):
            for agent in self._perspectives:
                untried = agent.prior_values[:, None] + agent.tolerance
                lowest = np.array([prior.support[0] for prior in agent.beliefs.marginals]) + agent.taste
                blocked |= ((agent.prior_values > untried + tie) & (lowest >= untried - tie)).any(axis=1)
        return read_only(~blocked)

    @cached_property
    def key(self) -> Hashable:
        """All that sets one instance apart from another. Equality and hashing go by it."""
        return self._beliefs.key, self._horizon, self._population, self._batch

    def replace(self, **changes: Any) -> "Instance":
        """A copy with other values for some of the constructor's arguments.

        Args:
            **changes: Any of `arms`, `horizon`, `names`, `population` and `batch`. New arms keep the present names
                only if there are as many of them and they bring none of their own.
        """
        arguments = self._arguments()
        for name in changes:
            one_of("instance setting", name, arguments)
        if "arms" in changes and "names" not in changes:
            unnamed: dict[str, Any] = {**arguments, **changes, "names": None}
            copy, arms = Instance(**unnamed), changes["arms"]
            if copy.num_arms != self.num_arms or (isinstance(arms, Mapping) and not is_joint_form(arms)):
                return copy
            changes["arms"] = copy.arms
        return Instance(**arguments | changes)

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("arms", "horizon", "names", "population", "batch")}

    def to_dict(self) -> dict[str, Any]:
        """Plain data, from which `Instance(**data)` rebuilds it. A default population or batch is left out."""
        data = {"arms": self._beliefs.to_data(), "horizon": self._horizon, "names": list(self._names)}
        if self._population != DEFAULT_POPULATION:
            data["population"] = [type.text for type in self._population]
        if self._batch > 1:
            data["batch"] = self._batch
        return data

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in self.to_dict().items() if name != "names")
        return f"Instance({', '.join(settings)})"

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, Instance) and self.key == other.key)

    def __hash__(self) -> int:
        return hash(self.key)

    def __reduce__(self) -> tuple[type["Instance"], tuple[object, ...]]:
        return Instance, tuple(self._arguments().values())
