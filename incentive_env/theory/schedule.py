"""A sampling schedule as data, which can be read without being run."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from incentive_env.support.arrays import Floats
from incentive_env.support.errors import InputError, whole_number
from incentive_env.theory.numerics.recurrence import Growth
from incentive_env.theory.ranking import Ranking


@dataclass(frozen=True, eq=False)
class JExploitRule:
    """With probability `shares[r]`, recommend j if m_j beats the earlier arms' m, weighted by `mixtures[r]`."""

    shares: Floats  # [R]
    mixtures: Floats  # [R, earlier arms]
    steps: tuple[float, ...]  # [R] what each weighted m is rounded to first, or 0: see `numerics.threshold`


@dataclass(frozen=True, eq=False)
class Stage:
    """The phases in which one arm is explored. In a random order `arm` is None, since it differs between worlds."""

    arm: int | None
    growth: Growth = field(repr=False)
    rule: JExploitRule | None = field(default=None, repr=False)
    #: Natural logs of the least start and padding over the earlier arms, before slack.
    log_start: float | None = None
    log_padding: float | None = None

    @property
    def phases(self) -> int:
        return self.growth.phases


class Phase(NamedTuple):
    """Where a round falls. `explored` is p before the phase, and `exploring` is x."""

    stage: int
    arm: int | None
    number: int
    first_round: int
    last_round: int
    explored: float
    exploring: float


@dataclass(frozen=True, eq=False)
class Schedule:
    """After `rounds` rounds, every world has `depth` samples of each arm in `arms`.

    A schedule is a series of `stages`, usually one for each arm. A stage is a series of phases of `depth` rounds.

    Attributes:
        ranking: The explorable arms and their priors.
        order: "sorted" or "random".
        depth: The samples of each arm.
        stages: Each with its `arm` and its number of `phases`.
    """

    ranking: Ranking = field(repr=False)
    order: str
    depth: int
    stages: tuple[Stage, ...]

    @property
    def arms(self) -> tuple[int, ...]:
        """The explorable arms, by falling prior mean."""
        return self.ranking.arms

    @property
    def phases(self) -> int:
        """The number of phases, over all stages."""
        return self._starts[-1]

    @property
    def rounds(self) -> int:
        """Its length."""
        return self.depth * self.phases

    @property
    def all_explored_by(self) -> int:
        """The round by which every arm surely has one sample: the first of the last phase."""
        return self.rounds - self.depth + 1

    def last_round(self, stage: int) -> int:
        """The round with which a stage ends.

        Args:
            stage: Its number, from 0.
        """
        return self.depth * self._starts[stage + 1]

    def locate(self, round: int) -> tuple[int, int]:
        """The stage that a round falls in, and the phase within it, both from 0.

        Args:
            round: A round of the schedule, from 1.
        """
        phase = (round - 1) // self.depth
        stage = bisect_right(self._starts, phase) - 1
        return stage, phase - self._starts[stage]

    def phase_at(self, round: int) -> Phase:
        """The phase that a round falls in.

        Args:
            round: A round of the schedule, from 1.
        """
        if (round := whole_number("round", round)) > self.rounds:
            raise InputError(f"the schedule ends with round {self.rounds:,}")
        stage, number = self.locate(round)
        first = round - (round - 1) % self.depth
        explored, exploring = map(float, self.stages[stage].growth.at(number))
        return Phase(stage, self.stages[stage].arm, number, first, first + self.depth - 1, explored, exploring)

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((stage.phases for stage in self.stages), initial=0))
