"""Every state of a Bernoulli instance, numbered without gaps.

A state is D counts that add up to the rounds played: each arm's successes and failures, or just its pulls if there
is nothing to learn about it. With partial sums p_j, its number is sum_{j < D - 1} C(p_j + j, j + 1). That leaves out
the last count, so each round's states are a prefix of the next round's, and one table of children serves them all.
"""

import math
from bisect import bisect_left
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import TooLargeError

Numbers = NDArray[np.uint32]

# Limits on states x arms: over all rounds, and in one.
LARGEST = 800_000_000
_WIDEST = 40_000_000
# A round's fixed cost, in states.
_OVERHEAD = 5000
# What a state costs with correlated arms or other agents, where posterior means do not come from one table.
_WIDER_MODEL_COST = 2


class Lattice:
    """The states that pulling `arms` can lead to. Its K arms are those, in falling order of prior mean."""

    def __init__(self, instance: Instance, arms: Ints) -> None:
        self.instance, self.horizon = instance, instance.horizon
        self.arms = arms[np.argsort(-instance.prior_means[arms], kind="stable")]
        # Rewards matter if they can change a choice, or if agents disagree about how likely they are.
        disputed = any(agent.has_own_beliefs for agent in instance.perspectives)
        self.learns = (instance.beliefs.prior_stds[self.arms] > 0) & (arms.size > 1) | disputed
        self._cost = 1 if instance.beliefs.independent and instance.has_default_population else _WIDER_MODEL_COST
        # [K, 2]: the count that a failure, and a success, adds to.
        self.slots = np.cumsum(1 + self.learns)[:, None] - 1 - np.outer(self.learns, [0, 1])
        self.counts = int(self.slots.max()) + 1

    def width(self, played: int) -> int:
        """The number of states after `played` rounds."""
        return math.comb(played + self.counts - 1, played)

    def states(self, rounds: int) -> int:
        """The number of states in the first `rounds` rounds together."""
        return math.comb(rounds + self.counts - 1, self.counts)

    def work(self, rounds: int) -> int:
        """The cost of one pass over the first `rounds` rounds, in states x arms."""
        return (self.states(rounds) + _OVERHEAD * rounds) * self.arms.size * self._cost

    def fits(self, rounds: int) -> bool:
        return self.work(rounds) <= LARGEST and self.width(rounds) * self.arms.size * self._cost <= _WIDEST

    def require_fit(self, purpose: str) -> None:
        if not self.fits(self.horizon):
            longest = bisect_left(range(1, self.horizon), True, key=lambda rounds: not self.fits(rounds))
            states = self.states(self.horizon)
            size = f"{states:,}" if states < 10**15 else f"about 1e{round(math.log10(states))}"
            raise TooLargeError(
                f"too large for {purpose}: {self.arms.size} arms over {self.horizon:,} rounds have {size} states. "
                f"The longest horizon that fits is {longest:,}"
            )

    @cached_property
    def terms(self) -> Ints:
        """[D - 1, T + 1]: C(p + j, j + 1) in row j and column p."""
        terms, row = np.empty((self.counts - 1, self.horizon + 1), np.int64), np.arange(self.horizon + 1)
        for term in terms:
            term[:], row = row, row.cumsum()
        return terms

    def number(self, pulls: Ints, totals: Floats) -> Ints:
        """The state [N] of each history. `pulls` and `totals` have a column for each arm of the instance."""
        number, before = np.zeros(len(pulls), np.int64), np.zeros(len(pulls), np.int64)
        for arm, (last, first) in zip(self.arms, self.slots, strict=True):
            if first < last:
                number += self.terms[first].take(before + totals[:, arm].astype(np.int64))
            before += pulls[:, arm]
            if last < self.counts - 1:
                number += self.terms[last].take(before)
        return number

    def partial_sums(self, played: int) -> NDArray[np.int32]:
        """[D - 1, S], for the states after `played` rounds."""
        left = np.arange(self.width(played))
        sums = np.empty((self.counts - 1, left.size), np.int32)
        for count in reversed(range(self.counts - 1)):
            sums[count] = np.searchsorted(self.terms[count], left, side="right") - 1
            left -= self.terms[count][sums[count]]
        return sums

    def final_pulls(self) -> Ints:
        """[S, K], for the states after the last round."""
        counts = np.diff(self.partial_sums(self.horizon), axis=0, prepend=0, append=self.horizon)
        return np.add.reduceat(counts, self.slots[:, 1], axis=0).T
