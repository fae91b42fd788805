"""One policy playing a batch of simulated worlds, a round at a time."""

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, refresh_memory
from incentive_env.simulation.worlds import BLOCK, Seen, numbered_worlds, pull_arms
from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.streams import generator

# Enough worlds x arms to dwarf Python's cost per call, and few enough to stay in the processor's cache.
_CELLS = 40_000


def rollout_spans(policy: Policy, instance: Instance, worlds: int) -> list[tuple[int, int]]:
    """How to split a run. It never depends on the number of workers, so neither do results."""
    if not policy.parallel or worlds < 4 * BLOCK:
        return [(0, worlds)]
    batches = 2 * -(-worlds * instance.num_arms // (2 * _CELLS))
    size = BLOCK * -(-worlds // (batches * BLOCK))
    return [(start, min(start + size, worlds)) for start in range(0, worlds, size)]


class Rollout:
    """Worlds start..stop of those that `seed` and `purpose` name. The `policy` must be prepared.

    Only the harness uses the purpose "score", so a policy that is fitted under another is scored on fresh worlds.
    Each `replay` but 0 shuffles the worlds, so that what a policy noted about a row last time is of no use.
    """

    def __init__(
        self, policy: Policy, instance: Instance, seed: int, purpose: str, start: int, stop: int, replay: int = 0
    ) -> None:
        self._policy, self._instance = policy, instance
        self._families = instance.beliefs.families._replace(arms=instance.beliefs.families.arms.copy())
        self.worlds = numbered_worlds(instance, seed, purpose, start, stop)
        self._order = None
        if replay:
            self._order = generator(seed, f"shuffle/{replay}", start).permutation(stop - start)
            for array in (self.worlds.cells, self.worlds.best, self.worlds.keys):
                array[:] = array[self._order]
        self._seen = Seen(*map(read_only, self.worlds.seen))
        self.rng = generator(seed, f"policy/{purpose}", start)
        self._memory = policy.start(stop - start)
        self.round = 1

    def begin_round(self) -> History:
        """Update the policy's memory, and return what it sees. Call this once a round."""
        history = History.of(self._instance, self.round, self._seen, self._memory, self.rng)
        refresh_memory(self._policy, history)
        self._memory = history.memory
        return history

    def end_round(self, recommended: Ints, response: Ints, first_pulls: Floats) -> tuple[float, float]:
        """Pull the arms: see `pull_arms`."""
        self.round += 1
        return pull_arms(self.worlds, self._families, recommended, response, first_pulls)

    def regret(self) -> Floats:
        """Each world's regret so far, [N]."""
        return self.worlds.regret if self._order is None else self.worlds.regret[np.argsort(self._order)]
