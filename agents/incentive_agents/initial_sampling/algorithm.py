"""The paper's algorithm for initial sampling: explore, exploit and j-exploit.

The arms are taken one at a time, by falling prior mean. By the time of arm j, every world has `depth` samples of each
earlier arm. Time passes in phases of `depth` rounds, and a world recommends one arm throughout a phase, chosen by one
of three branches:

    explore     A world that has not explored j does so if a coin says so. It recommends j, whatever it knows.
    exploit     If the coin says no, it recommends the best arm given the earlier arms' samples. That may be j.
    j-exploit   A world that has explored j recommends it if its samples beat a mixture of the earlier arms'.

An agent who is told j loses in the first branch and gains in the other two, and cannot tell them apart. So the more
worlds have explored j, the more can explore it next. `incentive_env.theory.growth` works out how many, which sets the
coin. When all have, the next arm's turn begins.

Every branch looks at an arm's first `depth` rewards only, so what it earns is the same in every phase. Arms go by
their ranks here, and `means` [N, j + 1] holds the posterior means of arms 0 to j given those rewards.
"""

import numpy as np

from incentive_agents.initial_sampling.sampler import ARM, EXPLORED, Sampler
from incentive_env.policy.history import History
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.theory.numerics.threshold import beats_mixture
from incentive_env.theory.schedule import JExploitRule


class SortedSampler(Sampler):
    """Each phase begins with one coin, which the engine tosses so that the exact engine can follow both sides."""

    def sides(self, round: int) -> int:
        return 2

    def coin(self, history: History, memory: Floats) -> Floats:
        """Heads means "explore" in a world that has not explored j, and "j wins" in one that has."""
        j, phase = self.schedule.locate(history.round)
        stage, explored = self.schedule.stages[j], _has_explored(memory, phase)
        heads = np.where(explored, 0.0, stage.growth.coin(phase))
        if stage.rule is not None and explored.any():
            heads[explored] = self._chance_that_j_wins(stage.rule, self.means(history, memory, j + 1)[explored])
        # Shares that should add up to 1 can miss it by rounding, which would double the exact engine's states.
        heads[heads > 1 - 1e-15] = 1
        return np.column_stack([1 - heads, heads])

    def decide(self, history: History, memory: Floats, outcome: Ints) -> None:
        j, phase = self.schedule.locate(history.round)
        explored, heads, means = _has_explored(memory, phase), outcome > 0, self.means(history, memory, j + 1)
        choice = np.where(heads, self.explore(j), self.exploit(j, means))
        # A stage has no rule if exploiting earns more, and in hidden exploration.
        if self.schedule.stages[j].rule is not None:
            choice[explored] = self.j_exploit(j, means[explored], j_wins=heads[explored])
        memory[:, ARM], memory[:, EXPLORED] = self.arms[choice], explored | heads

    def explore(self, j: int) -> int:
        return j

    def exploit(self, j: int, means: Floats) -> Ints:
        """The best arm given the samples of the arms before j."""
        return self._best_arm(means[:, :j])

    def j_exploit(self, j: int, means: Floats, j_wins: Flags) -> Ints:
        """j where it beats the mixture of its rivals, and elsewhere the best arm given its samples too."""
        return np.where(j_wins, j, self._best_arm(means))

    def recommend(self, history: History, memory: Floats) -> Ints:
        j, _ = self.schedule.locate(history.round)
        refused = (memory[:, EXPLORED] > 0) & (history.pulls[:, self.arms[j]] < self.depth)
        return self.ask_again(history, np.where(refused, self.arms[j], memory[:, ARM].astype(np.int64)), j)

    def _chance_that_j_wins(self, rule: JExploitRule, means: Floats) -> Floats:
        """[N]. The rule draws one of a few mixtures of the earlier arms."""
        bernoulli = np.array([prior.bernoulli for prior in self.ranking.priors[: means.shape[1]]])
        wins = [
            beats_mixture(means, mixture, bernoulli, step, self.ranking.tolerance)
            for mixture, step in zip(rule.mixtures, rule.steps, strict=True)
        ]
        return np.asarray(rule.shares @ wins)

    def _best_arm(self, means: Floats) -> Ints:
        """Among the arms in `means` and the next one, which stands at its prior mean and wins a tie."""
        sampled = means.shape[1]
        if sampled < self.arms.size:
            next_mean = self.ranking.priors[sampled].mean + self.ranking.tolerance / 2
            means = np.column_stack([means, np.full(len(means), next_mean)])
        return np.asarray(means.argmax(axis=1))


def _has_explored(memory: Floats, phase: int) -> Flags:
    """In a stage's first phase, the memory is still about the arm before."""
    return (memory[:, EXPLORED] > 0) & (phase > 0)
