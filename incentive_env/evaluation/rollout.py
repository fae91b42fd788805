"""One policy playing a set of simulated worlds, a round at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from incentive_env.model.instance import Instance
from incentive_env.policy.answers import as_probabilities
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, draw_arms, refresh_memory
from incentive_env.population.reactions import Reactions, react
from incentive_env.simulation.worlds import (
    BLOCK,
    Seen,
    Worlds,
    numbered_worlds,
    pull_arms,
    pull_counts,
    pull_each,
    pulls_and_totals,
    refresh_means,
    split_agents,
)
from incentive_env.support.arrays import Floats, Ints, Keys, read_only
from incentive_env.support.kernels import lean_kernel
from incentive_env.support.streams import generator, new_key, uniform_at

# Enough worlds x arms to dwarf Python's cost per call, and few enough to stay in the processor's cache.
_CELLS = 40_000


def rollout_spans(policy: Policy, instance: Instance, worlds: int) -> list[tuple[int, int]]:
    """How to split a run's worlds among rollouts. It never depends on the number of workers, so neither do results."""
    if not policy.parallel or worlds < 4 * BLOCK:
        return [(0, worlds)]
    rollouts = 2 * -(-worlds * instance.num_arms // (2 * _CELLS))
    size = BLOCK * -(-worlds // (rollouts * BLOCK))
    return [(start, min(start + size, worlds)) for start in range(0, worlds, size)]


class Rollout:
    """Worlds start..stop of those that `seed` and `purpose` name. The `policy` must be prepared.

    Only the harness uses purposes that begin with "score", so a policy that is fitted under another is scored on
    fresh worlds. Each `replay` but 0 shuffles the worlds, so that what a policy noted about a row is of no use.

    There is one group of such worlds for each of the `truths`: anything with the `draw` of `Beliefs`, or None for the
    instance's priors. The policy meets all groups in one history, and regret is that of the first.
    """

    def __init__(
        self,
        policy: Policy,
        instance: Instance,
        seed: int,
        purpose: str,
        start: int,
        stop: int,
        replay: int = 0,
        truths: Sequence[Any] = (None,),
    ) -> None:
        self._policy, self._instance, size = policy, instance, stop - start
        # A copy, since the policy can reach the instance.
        self._families = instance.beliefs.families._replace(arms=instance.beliefs.families.arms.copy())
        groups = [
            numbered_worlds(instance, seed, f"{purpose}/{group}" if group else purpose, start, stop, truth)
            for group, truth in enumerate(truths)
        ]
        self._order = generator(seed, f"shuffle/{replay}", start).permutation(size) if replay else None
        for group in groups if replay else ():
            for array in (group.cells, group.best, group.keys):
                array[:] = array[self._order]
        self.worlds: Worlds = groups[0] if len(groups) == 1 else _joined(groups)
        #: The rows of each group.
        self.groups = [slice(group * size, (group + 1) * size) for group in range(len(groups))]
        self._seen = Seen(*map(read_only, self.worlds.seen))
        self.rng = generator(seed, f"policy/{purpose}", start)
        self._agents_rng = generator(seed, f"agents/{purpose}", start)
        self._memory, self._refusals = policy.start(size * len(groups)), np.zeros(size * len(groups), np.int64)
        self.round = 1

    def begin_round(self) -> History:
        """Update the policy's memory, and return what it sees. Call this once a round."""
        history = History.of(self._instance, self.round, self._seen, self._memory, self.rng, self._refusals)
        refresh_memory(self._policy, history)
        self._memory = history.memory
        return history

    def recommendations(self, answer: NDArray[Any]) -> NDArray[Any]:
        """What agents are told, given the policy's checked answer: arms [N], or in a batch the answer as it is."""
        return draw_arms(answer, self.rng) if self._instance.batch == 1 else answer

    def counts(self, rows: slice = slice(None)) -> tuple[Ints, Floats, Floats]:
        """The pulls, totals and posterior means, each [N, K], from arrays that the policy cannot have written to."""
        pulls, totals = pulls_and_totals(self.worlds)
        return pulls[rows].astype(np.int64), np.ascontiguousarray(totals[rows]), self.worlds.mean[rows]

    def end_round(self, told: NDArray[Any], reactions: Reactions | Ints, first_pulls: Floats) -> tuple[float, float]:
        """Let the agents react to the `recommendations`, and pull their arms.

        In place of `reactions`, give the responses of the instance's Bayesian types, as `react` takes them. Arms that
        get their first sample are counted into `first_pulls` [K]. Returns the sums over the first group of the regret
        so far and of its square.
        """
        instance, worlds = self._instance, self.worlds
        if not isinstance(reactions, Reactions):
            counts = self._seen.pulls, self._seen.totals, self._seen.mean
            reactions = react(instance.perspectives, reactions, counts, instance.tie_tolerance)
        pull = self._pulling(told, reactions)
        if len(self.groups) == 1:
            sums = pull(worlds, self.groups[0], first_pulls)
        else:
            sums = pull(_rows(worlds, self.groups[0]), self.groups[0], first_pulls)
            for rows in self.groups[1:]:
                pull(_rows(worlds, rows), rows, np.zeros(instance.num_arms))
        refresh_means(worlds, instance.beliefs)
        self.round += 1
        return sums

    def _pulling(
        self, told: NDArray[Any], reactions: Reactions
    ) -> Callable[[Worlds, slice, Floats], tuple[float, float]]:
        """This round's pulls, as a function of a group's worlds, their rows and its `first_pulls`."""
        families = self._families
        if self._instance.batch > 1:
            counts = self._split_batch(told, reactions)
            return lambda worlds, rows, first: pull_counts(worlds, families, counts[rows], first)
        if (response := reactions.common_response) is not None:
            return lambda worlds, rows, first: pull_arms(worlds, families, told[rows], response, first)
        pulled = np.empty(len(told), np.int64)
        _draw_pulls(self.worlds.keys, self.round, *reactions, told, pulled)
        return lambda worlds, rows, first: pull_each(worlds, families, told[rows], pulled[rows], first)

    def _split_batch(self, told: NDArray[Any], reactions: Reactions) -> Ints:
        """How many of each world's agents pull each arm, [N, K]."""
        worlds, arms = self.worlds.mean.shape
        chances = reactions.pull_chances(as_probabilities(told, arms)).reshape(worlds, 2 * arms)
        counts = np.zeros(chances.shape, np.int64)
        split_agents(np.full(worlds, self._instance.batch), chances, new_key(self._agents_rng), counts)
        self._refusals = counts[:, arms:].sum(axis=1)
        return counts[:, :arms] + counts[:, arms:]

    def regret(self) -> Floats:
        """The regret so far in each world of the first group, in the order of their numbers."""
        regret = self.worlds.regret[self.groups[0]]
        return regret if self._order is None else regret[np.argsort(self._order)]


@lean_kernel
def _draw_pulls(keys: Keys, round: int, shares: Floats, reactions: Ints, told: Ints, pulled: Ints) -> None:
    """An agent's type depends on its world and round alone, so all policies meet the same agents."""
    for world in range(told.size):
        left, type = uniform_at(~keys[world], round), 0
        for other in range(shares.size - 1):
            left -= shares[other]
            type += left > 0
        pulled[world] = reactions[type, world if reactions.shape[1] > 1 else 0, told[world]]


def _joined(parts: Sequence[Any]) -> Any:
    """Several `Worlds` as one."""
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return type(parts[0])(*map(_joined, zip(*parts, strict=True)))


def _rows(worlds: Any, rows: slice) -> Any:
    """A view of some of the `Worlds`."""
    return worlds[rows] if isinstance(worlds, np.ndarray) else type(worlds)(*(_rows(part, rows) for part in worlds))
