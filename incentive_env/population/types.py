"""The types of agent, and their text forms, such as `bayesian(share=0.5,taste=[0.02,0])`."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from incentive_env.beliefs.forms import is_joint_form
from incentive_env.beliefs.prior_forms import as_prior
from incentive_env.support.errors import InputError, finite_number, one_of
from incentive_env.support.text import number_text, parse_call


@dataclass(frozen=True, repr=False)
class AgentType:
    """Agents who act alike. Each arriving agent's type is drawn independently, and the policy does not see it."""

    share: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "share", finite_number("an agent type's share", self.share, 0, 1))

    @property
    def text(self) -> str:
        """The form that commands and scenario files take. It leaves out arguments that have their default."""
        return f"{type(self).__name__.lower()}({','.join(self._arguments())})"

    def _arguments(self) -> list[str]:
        return [] if self.share == 1 else [f"share={number_text(self.share)}"]

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Trusting(AgentType):
    """Agents who always follow the recommendation.

    Args:
        share: The probability that an arriving agent is of this type.
    """


@dataclass(frozen=True, repr=False)
class Reasoning(AgentType):
    """Agents who value each arm at its expected reward plus their taste for it, and weigh the recommendation."""

    beliefs: Any = None
    tolerance: float = 0.0
    taste: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if finite_number("tolerance", self.tolerance) < 0:
            raise InputError(f"tolerance must be at least 0, not {self.tolerance!r}")
        object.__setattr__(self, "tolerance", float(self.tolerance))
        if is_joint_form(self.beliefs):
            raise InputError("an agent's own beliefs are a list of independent priors, and cannot be a joint prior")
        if self.beliefs is not None:
            priors = _listed("beliefs", self.beliefs, "['beta(7,4)','beta(1,1)']")
            object.__setattr__(self, "beliefs", tuple(map(as_prior, priors)))
        if self.taste is not None:
            tastes = _listed("taste", self.taste, "[0.02,0]")
            object.__setattr__(self, "taste", tuple(finite_number("a taste", taste) for taste in tastes))

    def _arguments(self) -> list[str]:
        arguments = super()._arguments()
        if self.beliefs is not None:
            arguments.append(f"beliefs=[{','.join(repr(prior.text) for prior in self.beliefs)}]")
        if self.tolerance:
            arguments.append(f"tolerance={number_text(self.tolerance)}")
        if self.taste is not None:
            arguments.append(f"taste=[{','.join(map(number_text, self.taste))}]")
        return arguments


@dataclass(frozen=True, repr=False)
class Bayesian(Reasoning):
    """Agents who know the policy and the round, but not the history.

    Told arm a, they value each arm b at `E[mu_b | A_t = a] + taste[b]`. They obey if a is within `tolerance` of the
    best, and otherwise pull the first best. With the defaults, these are the agents of the paper.

    Args:
        share: The probability that an arriving agent is of this type.
        beliefs: Their own prior for each arm. By default they hold the instance's.
        tolerance: How much expected reward they will give up in order to obey, at least 0.
        taste: What each arm is worth to them beyond its reward. Regret does not count it.
    """


@dataclass(frozen=True, repr=False)
class Informed(Reasoning):
    """Agents who see the whole history, as with public ratings, so that a recommendation tells them nothing.

    Args:
        share: The probability that an arriving agent is of this type.
        beliefs: Their own prior for each arm. By default they hold the instance's.
        tolerance: How much expected reward they will give up in order to obey, at least 0.
        taste: What each arm is worth to them beyond its reward. Regret does not count it.
    """


Population = tuple[AgentType, ...]
PopulationForm = Iterable[AgentType | str] | AgentType | str

DEFAULT_POPULATION: Population = (Bayesian(),)
_TYPES: dict[str, type[AgentType]] = {"bayesian": Bayesian, "informed": Informed, "trusting": Trusting}


def as_population(form: PopulationForm | None) -> Population:
    """A list of agent types or of their text forms, or one alone, as a checked population."""
    if form is None:
        return DEFAULT_POPULATION
    listed = [form] if isinstance(form, str | AgentType) else _listed("population", form, "['trusting(share=1)']")
    types = tuple(map(_as_type, listed))
    if abs((total := math.fsum(one.share for one in types)) - 1) > 1e-9:
        raise InputError(f"the shares of the agent types must sum to 1, not {total:.10g}: {list(types)}")
    return types


def _as_type(form: object) -> AgentType:
    if isinstance(form, AgentType):
        return form
    if not isinstance(form, str):
        raise InputError(f"an agent type is text such as 'bayesian(share=0.5)', or an ie.Bayesian, not {form!r}")
    call = parse_call(form)
    try:
        return call.apply(_TYPES[one_of("agent type", call.name, _TYPES)])
    except InputError as error:
        raise InputError(f"agent {form!r}: {error}") from None


def _listed(name: str, form: object, example: str) -> list[Any]:
    if isinstance(form, str | Mapping) or not isinstance(form, Iterable):
        raise InputError(f"{name} must be a list, such as {example}, not {form!r}")
    return list(form)
