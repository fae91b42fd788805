"""What each world recommends during a schedule.

A world's memory holds the total of each arm's first `depth` rewards, the first arm of its order, whether it has had
this stage's exploration phase, and this phase's arm. Only that last is an arm's number: the others go by places in
the ranking.
"""

from abc import ABC, abstractmethod

import numpy as np

from incentive_env.policy.history import History
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.theory.numerics.sample_means import mean_after
from incentive_env.theory.numerics.threshold import fires
from incentive_env.theory.schedule import Schedule

FIRST, EXPLORED, ARM = -3, -2, -1


class Sampler(ABC):
    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.ranking, self.depth = schedule, schedule.ranking, schedule.depth
        self.arms = np.array(schedule.arms)
        self.width = self.arms.size + 3
        self._places = np.zeros(self.arms.max() + 1, np.int64)
        self._places[self.arms] = np.arange(self.arms.size)

    def begins_phase(self, round: int) -> bool:
        return (round - 1) % self.depth == 0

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
        worlds = worlds[history.instance.explorable[history.last_pull[worlds]]]
        memory[worlds, self._places[history.last_pull[worlds]]] = history.totals.take(cells[worlds])

    def means(self, history: History, memory: Floats, count: int) -> Floats:
        """[N, count]: m given the first `depth` rewards, or the prior mean while some of them are missing."""
        means = np.empty((len(history), count))
        for place, prior in enumerate(self.ranking.priors[:count]):
            known = history.pulls[:, self.arms[place]] >= self.depth
            means[:, place] = np.where(
                known, mean_after(prior, self.depth, self._totals(history, memory, place)), prior.mean
            )
        return means

    def _totals(self, history: History, memory: Floats, place: int) -> Floats:
        """The coin is tossed before the last round's reward is noted."""
        arm = self.arms[place]
        return np.where(history.pulls[:, arm] <= self.depth, history.totals[:, arm], memory[:, place])

    def ask_again(self, history: History, arms: Ints, count: int) -> Ints:
        """Where one of the first `count` arms lacks samples, recommend the first that does."""
        for arm in self.arms[:count][::-1]:
            if (pulls := history.pulls[:, arm]).min() < self.depth:
                arms = np.where(pulls < self.depth, arm, arms)
        return arms


class SortedSampler(Sampler):
    """One arm after another. An unexplored world's coin picks its branch, and an explored one's plays the rule."""

    def sides(self, round: int) -> int:
        return 2

    def coin(self, history: History, memory: Floats) -> Floats:
        place, phase = self.schedule.locate(history.round)
        stage = self.schedule.stages[place]
        heads = np.full(len(history), stage.growth.coin(phase))
        if phase:
            explored = memory[:, EXPLORED] > 0
            heads[explored] = 0
            if stage.rule is not None:
                means, rule = self.means(history, memory, place + 1)[explored], stage.rule
                bounded = np.array([prior.bernoulli for prior in self.ranking.priors[: place + 1]])
                heads[explored] = sum(
                    share * fires(means, mixture, bounded, step, self.ranking.tolerance)
                    for share, mixture, step in zip(rule.shares, rule.mixtures, rule.steps, strict=True)
                )
        # Shares that should add up to 1 can miss it by rounding, which would double the exact engine's states.
        heads[heads > 1 - 1e-15] = 1
        return np.column_stack([1 - heads, heads])

    def decide(self, history: History, memory: Floats, outcome: Ints) -> None:
        place, phase = self.schedule.locate(history.round)
        explored, heads = (memory[:, EXPLORED] > 0) & (phase > 0), outcome > 0
        means = self.means(history, memory, place + 1)
        choice = self._exploit(means[:, :place])
        if self.schedule.stages[place].rule is not None:
            choice = np.where(explored, self._exploit(means), choice)
        memory[:, ARM], memory[:, EXPLORED] = self.arms[np.where(heads, place, choice)], explored | heads

    def _exploit(self, means: Floats) -> Ints:
        """The best arm given samples of the first few only. The next arm wins a tie, which explores it for free."""
        count = means.shape[1]
        following = self.ranking.priors[count].mean + self.ranking.tolerance / 2 if count < self.arms.size else -np.inf
        return np.asarray(np.column_stack([means, np.full(len(means), following)]).argmax(axis=1))

    def recommend(self, history: History, memory: Floats) -> Ints:
        place, _ = self.schedule.locate(history.round)
        arm = self.arms[place]
        owed = (memory[:, EXPLORED] > 0) & (history.pulls[:, arm] < self.depth)
        return self.ask_again(history, np.where(owed, arm, memory[:, ARM].astype(np.int64)), place)


class RandomSampler(Sampler):
    """Each world draws its first arm f, and explores the rest in turn from there, paying with what f has shown.

    Only the first arm is drawn: each further one is then uniform too, which is all that the margins depend on.
    """

    def sides(self, round: int) -> int:
        return 2 * self.arms.size if round == 1 else 2

    def coin(self, history: History, memory: Floats) -> Floats:
        stage, phase = self.schedule.locate(history.round)
        growth = self.schedule.stages[stage].growth
        if history.round == 1:
            return np.tile(np.array([1 - float(growth.end), float(growth.end)]) / self.arms.size, self.arms.size)
        heads = np.where(self._explored(memory, stage, phase), 0, growth.coin(phase) if stage else 0)
        return np.column_stack([1 - heads, heads])

    @staticmethod
    def _explored(memory: Floats, stage: int, phase: int) -> Flags:
        return (memory[:, EXPLORED] > 0) & (stage < 2 or phase > 0)

    def decide(self, history: History, memory: Floats, outcome: Ints) -> None:
        stage, phase = self.schedule.locate(history.round)
        if history.round == 1:
            memory[:, FIRST] = outcome // 2
        first, heads = memory[:, FIRST].astype(np.int64), outcome % 2 > 0
        explored, means = self._explored(memory, stage, phase) | heads, self.means(history, memory, self.arms.size)
        if stage == 0:
            # An arm without samples wins a tie, or two known arms with one mean would hold up all later ones.
            means += (history.pulls[:, self.arms] < self.depth) * self.ranking.tolerance / 2
            greedy = (means >= means.max(axis=1, keepdims=True) - self.ranking.tolerance / 4).argmax(axis=1)
            choice = np.where(explored, first * (first == phase), greedy)
        else:
            other = (first == 0).astype(np.int64)
            bar = np.array([prior.mean for prior in self.ranking.priors[:2]])[other]
            paying = np.where(means[np.arange(len(means)), first] > bar, first, other)
            choice = np.where(heads, (first + stage - 1) % self.arms.size, paying * (explored | (stage > 1)))
        memory[:, ARM], memory[:, EXPLORED] = self.arms[choice], explored

    def recommend(self, history: History, memory: Floats) -> Ints:
        stage, _ = self.schedule.locate(history.round)
        first = self.arms[memory[:, FIRST].astype(np.int64)]
        relies = ((memory[:, EXPLORED] > 0) | (stage > 1)) & (stage > 0)
        owed = relies & (history.pulls[np.arange(len(history)), first] < self.depth)
        return np.where(owed, first, memory[:, ARM].astype(np.int64))
