"""The bookkeeping of initial sampling, in either order of the arms.

A world's memory is a row of numbers. It holds the total of each arm's first `depth` rewards, by rank, and then:

    FIRST      the rank of the arm that it drew to explore first, in a random order
    EXPLORED   whether it has explored this stage's arm
    ARM        the arm that it recommends in this phase
"""

from abc import ABC, abstractmethod

import numpy as np

from incentive_env.policy.history import History
from incentive_env.support.arrays import Floats, Ints
from incentive_env.theory.numerics.sample_means import mean_after
from incentive_env.theory.schedule import Schedule

FIRST, EXPLORED, ARM = -3, -2, -1


class Sampler(ABC):
    """Plays a `schedule` in N worlds. `memory` is always [N, width]."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.ranking, self.depth = schedule, schedule.ranking, schedule.depth
        self.arms = np.array(schedule.arms)
        self.width = self.arms.size + 3
        self._ranks = np.zeros(self.arms.max() + 1, np.int64)
        self._ranks[self.arms] = np.arange(self.arms.size)

    def begins_phase(self, round: int) -> bool:
        return round <= self.schedule.rounds and (round - 1) % self.depth == 0

    @abstractmethod
    def sides(self, round: int) -> int:
        """How many sides the coin has at the start of this phase."""

    @abstractmethod
    def coin(self, history: History, memory: Floats) -> Floats:
        """The coin that starts a phase, [sides] or [N, sides]."""

    @abstractmethod
    def decide(self, history: History, memory: Floats, outcome: Ints) -> None:
        """Start a phase: choose its arm."""

    @abstractmethod
    def recommend(self, history: History, memory: Floats) -> Ints:
        """This phase's arms [N], unless agents refused a sample that the world now relies on."""

    def note_rewards(self, history: History, memory: Floats) -> None:
        """Keep the total of the arm just pulled, unless it is past `depth` pulls."""
        if history.round == 1:
            return
        cells = np.arange(len(history)) * history.pulls.shape[1] + history.last_pull
        worlds = np.flatnonzero(history.pulls.take(cells) <= self.depth)
        worlds = worlds[np.isin(history.last_pull[worlds], self.arms, kind="table")]
        memory[worlds, self._ranks[history.last_pull[worlds]]] = history.totals.take(cells[worlds])

    def means(self, history: History, memory: Floats, count: int) -> Floats:
        """[N, count]: m given the first `depth` rewards, or the prior mean while some of them are missing."""
        means = np.empty((len(history), count))
        for rank, prior in enumerate(self.ranking.priors[:count]):
            known, totals = history.pulls[:, self.arms[rank]] >= self.depth, self._totals(history, memory, rank)
            means[:, rank] = np.where(known, mean_after(prior, self.depth, totals), prior.mean)
        return means

    def _totals(self, history: History, memory: Floats, rank: int) -> Floats:
        """The coin is tossed before the last round's reward is noted."""
        arm = self.arms[rank]
        return np.where(history.pulls[:, arm] <= self.depth, history.totals[:, arm], memory[:, rank])

    def ask_again(self, history: History, arms: Ints, count: int) -> Ints:
        """Where one of the first `count` arms lacks samples, recommend the first that does."""
        for arm in self.arms[:count][::-1]:
            if (pulls := history.pulls[:, arm]).min() < self.depth:
                arms = np.where(pulls < self.depth, arm, arms)
        return arms
