"""Initial sampling in a random order, which takes rounds linear in K if every arm can exceed the best prior mean.

Each world draws its first arm, and explores the rest in turn from there. Exploiting the first arm pays for exploring
the others. Each further arm is then uniformly distributed too, which is all that the margins depend on.
`incentive_env.theory.growth.random_stages` describes the stages.
"""

import numpy as np

from incentive_agents.initial_sampling.sampler import ARM, EXPLORED, FIRST, Sampler
from incentive_env.policy.history import History
from incentive_env.support.arrays import Flags, Floats, Ints


class RandomSampler(Sampler):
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
            # A world that explores waits for its first arm's phase. The others are greedy, and so pay for it.
            # An arm without samples wins a tie, or two known arms with one mean would hold up all later ones.
            means += (history.pulls[:, self.arms] < self.depth) * self.ranking.tolerance / 2
            greedy = (means >= means.max(axis=1, keepdims=True) - self.ranking.tolerance / 4).argmax(axis=1)
            choice = np.where(explored, first * (first == phase), greedy)
        else:
            # Heads explores. Otherwise a world that knows its first arm exploits it against the best other prior.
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
