"""What the harness finds, as plain data. `reporting.report` adds the methods that print, plot and save it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from scipy import special

from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import one_of

Verdict = Literal["bic", "not-bic", "no-violation-found"]
# Each arm's prior (or fixed mean) as text, or a joint prior as plain data.
Arms = tuple[str, ...] | dict[str, Any]

DEFAULT_POPULATION = ("bayesian()",)


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval. For an exact value all three are equal.

    `float(interval)` and `f"{interval:.2f}"` give the mean.

    Attributes:
        mean: The estimate.
        low: The interval's lower end.
        high: Its upper end.
    """

    mean: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> "Interval":
        """An interval of no width.

        Args:
            value: The exact value.
        """
        return cls(value, value, value)

    @classmethod
    def of(cls, values: Floats) -> "Interval":
        """Student's interval for a mean.

        Args:
            values: Independent observations, [N].
        """
        mean = float(values.mean())
        half = float(special.stdtrit(values.size - 1, 0.975) * values.std(ddof=1)) / math.sqrt(values.size)
        return cls(mean, mean - half, mean + half)

    def __float__(self) -> float:
        return float(self.mean)

    def __format__(self, spec: str) -> str:
        return format(self.mean, spec) if spec else str(self)


@dataclass(frozen=True)
class Setting:
    """What a policy planned for and what it met, as plain data, so that a stored report needs no priors to open.

    Attributes:
        arms: The priors.
        horizon: The number of rounds.
        names: The arms' names.
        population: The text form of each agent type.
        batch: The number of agents in a round.
        actual_population: The agent types that the policy met instead, or None.
        actual_arms: What the true means were drawn from instead, or None.
    """

    arms: Arms = field(hash=False)
    horizon: int
    names: tuple[str, ...]
    population: tuple[str, ...] = DEFAULT_POPULATION
    batch: int = 1
    actual_population: tuple[str, ...] | None = None
    actual_arms: Arms | None = field(default=None, hash=False)

    @classmethod
    def of(cls, instance: Instance) -> "Setting":
        return cls.from_dict(instance.to_dict())

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Setting":
        fields: dict[str, Any] = {name: tuple(one) if isinstance(one, list) else one for name, one in data.items()}
        return cls(**fields)

    @property
    def agent_types(self) -> tuple[str, ...]:
        """The types that the policy met. Results by type are in this order."""
        return self.actual_population or self.population


@dataclass(frozen=True)
class Violation:
    """Told `recommended`, agents expect `preferred` to pay `-margin` more, on average over `round` to `last_round`."""

    round: int
    last_round: int
    recommended: int
    preferred: int
    margin: float
    agent_type: int = 0  # who refuses, as a place in `Setting.agent_types`


@dataclass(frozen=True, eq=False)
class Rounds:
    """Per-round arrays; row t - 1 is round t."""

    regret: Floats  # [T] so far
    regret_low: Floats  # [T] the ends of its 95% band
    regret_high: Floats
    regret_if_obeyed: Floats  # [T] so far
    obedience: Floats  # [T] the share of recommendations followed
    explored: Floats  # [T, K] the share of worlds that have a sample of the arm after the round
    told: Floats  # [T, K] P(A_t = a)
    least_margin: Floats  # [T, K] over the other arms and the Bayesian types, with tolerance and payment added
    recommended: Floats  # [T, K] P(A_t = a) while all agents obey
    gain: Floats  # [T, K, K] while all agents obey
    gain_error: Floats | None = None  # [T, K, K] the gains' standard errors, 0 where exact; None if not recorded
    payment: Floats | None = None  # [T, K] to an agent who follows the recommendation; None unless the policy pays

    @property
    def margin(self) -> Floats:
        """[T, K, K]: gain[t, a, b] / P(A_t = a), and NaN where a is never recommended."""
        return self._per_recommendation(self.gain)

    @property
    def margin_error(self) -> Floats | None:
        """[T, K, K]: gain_error[t, a, b] / P(A_t = a), the standard errors of `margin`."""
        return None if self.gain_error is None else self._per_recommendation(self.gain_error)

    def _per_recommendation(self, values: Floats) -> Floats:
        return values / np.where(self.recommended > 0, self.recommended, np.nan)[:, :, None]


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportData:
    """One policy's score on one instance.

    Attributes:
        policy: Its name.
        setting: The instance, and anything else that the policy met.
        method: The engine.
        worlds: How many were sampled, or None for the exact engine.
        seed: Of those worlds, or None for the exact engine.
        exact_through: The last round in which the agents' responses were worked out exactly.
        regret: With agents who are free to refuse.
        regret_if_obeyed: With every Bayesian type obeying.
        subsidy: The least expected payments that would make them obey. None in files of format version 1.
        compensation: What obedience would cost if the history were public. None in files of format version 1.
        paid: The expected outlay, or None unless the policy pays.
        obedience: The share of recommendations followed.
        obedience_by_type: The same for each of `setting.agent_types`.
        verdict: Only the exact engine can say "bic".
        violation: The first one that was found.
        resolution: A gain this far below zero, in one round, could have gone unseen.
        all_explored_by: The round by which every explorable arm has surely been tried, if the exact engine saw it.
        notes: What a reader of the report should know.
        rounds: Arrays by round.
        response: The arm that the first Bayesian type pulls on each recommendation, [T, K].
        responses: The same for each type, [types, T, K]. An informed type has no such table, and shows -1.
        world_regret: The regret in each world, or None if the regret is exact.
    """

    policy: str
    setting: Setting
    method: Literal["exact", "sampled"]
    worlds: int | None
    seed: int | None
    exact_through: int
    regret: Interval
    regret_if_obeyed: Interval
    subsidy: Interval | None = None
    compensation: Interval | None = None
    paid: Interval | None = None
    obedience: float
    obedience_by_type: tuple[float, ...]
    verdict: Verdict
    violation: Violation | None
    resolution: float
    all_explored_by: int | None
    notes: tuple[str, ...]
    rounds: Rounds = field(repr=False)
    response: Ints = field(repr=False)
    responses: Ints = field(repr=False)
    world_regret: Floats | None = field(repr=False)

    def minus(self, other: "ReportData") -> Interval:
        """This regret less the other's. The interval is paired when both met the same worlds.

        Args:
            other: A report, usually of another policy on the same instance.
        """
        mean = self.regret.mean - other.regret.mean
        same_worlds = (self.setting, self.seed, self.worlds) == (other.setting, other.seed, other.worlds)
        own, own_below, own_above = self._uncertainty()
        theirs, their_below, their_above = other._uncertainty()
        noise = math.hypot(own, theirs)
        if same_worlds and self.world_regret is not None and other.world_regret is not None:
            paired = Interval.of(self.world_regret - other.world_regret)
            noise = paired.high - paired.mean
        return Interval(mean, mean - noise - own_below - their_above, mean + noise + own_above + their_below)

    def _uncertainty(self) -> tuple[float, float, float]:
        """The half-width that is due to sampling, and what close calls add below and above."""
        sampling = self.regret if self.world_regret is None else Interval.of(self.world_regret)
        below, above = max(sampling.low - self.regret.low, 0.0), max(self.regret.high - sampling.high, 0.0)
        return sampling.high - sampling.mean, below, above


AnyReport = TypeVar("AnyReport", bound=ReportData, covariant=True)


@dataclass(frozen=True, eq=False)
class LeaderboardData(Mapping[str, AnyReport], Generic[AnyReport]):
    """Reports on one instance by policy name, lowest regret first."""

    setting: Setting
    reports: Mapping[str, AnyReport]
    failures: Mapping[str, str] = field(default_factory=dict)  # why a policy has no report
    optimum: float | None = None  # the best BIC policy's regret, where it is known

    def __getitem__(self, name: str) -> AnyReport:
        return self.reports[name]

    def __iter__(self) -> Iterator[str]:
        def rank(name: str) -> tuple[float, bool, str]:
            """Regrets that differ by rounding alone are tied, and a policy with no violation then comes first."""
            report = self.reports[name]
            return float(f"{report.regret.mean:.10g}"), report.violation is not None, name

        return iter(sorted(self.reports, key=rank))

    def __len__(self) -> int:
        return len(self.reports)

    def difference(self, first: str, second: str) -> Interval:
        """The first policy's regret less the second's, with a paired interval.

        Args:
            first: A policy's name.
            second: Another's.
        """
        return self[one_of("policy", first, self)].minus(self[one_of("policy", second, self)])


Board = LeaderboardData[ReportData]
Results = ReportData | Board
