"""What the harness finds, as plain data."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from scipy import special

from incentive_env.model.instance import Instance
from incentive_env.reporting.presentable import Presentable
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import one_of

Verdict = Literal["bic", "not-bic", "no-violation-found"]


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval. For an exact value all three are equal."""

    mean: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> "Interval":
        return cls(value, value, value)

    @classmethod
    def of(cls, values: Floats) -> "Interval":
        """Student's interval for the mean of independent `values`."""
        mean = float(values.mean())
        half = float(special.stdtrit(values.size - 1, 0.975) * values.std(ddof=1)) / math.sqrt(values.size)
        return cls(mean, mean - half, mean + half)


@dataclass(frozen=True)
class Setting:
    """The instance as text, so that a stored report needs no priors to open."""

    arms: tuple[str, ...]
    horizon: int
    names: tuple[str, ...]

    @classmethod
    def of(cls, instance: Instance) -> "Setting":
        return cls(tuple(prior.text for prior in instance.arms), instance.horizon, instance.names)


@dataclass(frozen=True)
class Violation:
    """Told `recommended`, agents expect `preferred` to pay `-margin` more, on average over `round` to `last_round`."""

    round: int
    last_round: int
    recommended: int
    preferred: int
    margin: float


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
    least_margin: Floats  # [T, K] the least margin over the other arms, as the agents who may refuse see it
    recommended: Floats  # [T, K] P(A_t = a) while all agents obey
    gain: Floats  # [T, K, K] while all agents obey

    @property
    def margin(self) -> Floats:
        """[T, K, K]: gain[t, a, b] / P(A_t = a), and NaN where a is never recommended."""
        chance = self.recommended.copy()
        chance[chance == 0] = math.nan
        return self.gain / chance[:, :, None]


@dataclass(frozen=True, eq=False)
class Report(Presentable):
    """One policy's score on one instance."""

    policy: str
    setting: Setting
    method: Literal["exact", "sampled"]
    worlds: int | None  # None for the exact engine, like `seed` and `world_regret`
    seed: int | None
    regret: Interval
    regret_if_obeyed: Interval
    obedience: float
    verdict: Verdict
    violation: Violation | None
    resolution: float  # a gain this far below zero, in one round, could have gone unseen
    all_explored_by: int | None
    notes: tuple[str, ...]
    rounds: Rounds = field(repr=False)
    response: Ints = field(repr=False)  # [T, K] the arm pulled on each recommendation
    world_regret: Floats | None = field(repr=False)  # [N]

    def minus(self, other: "Report") -> Interval:
        """This regret less the other's. The interval is paired when both met the same worlds."""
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


@dataclass(frozen=True, eq=False)
class Leaderboard(Presentable, Mapping[str, Report]):
    """Reports on one instance by policy name, lowest regret first."""

    setting: Setting
    reports: Mapping[str, Report]
    failures: Mapping[str, str] = field(default_factory=dict)  # why a policy has no report
    optimum: float | None = None  # the best BIC policy's regret, where it is known

    def __getitem__(self, name: str) -> Report:
        return self.reports[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.reports, key=lambda name: (self.reports[name].regret.mean, name)))

    def __len__(self) -> int:
        return len(self.reports)

    def difference(self, first: str, second: str) -> Interval:
        """The first policy's regret less the second's, with a paired interval."""
        return self[one_of("policy", first, self)].minus(self[one_of("policy", second, self)])


Results = Report | Leaderboard
