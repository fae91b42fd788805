"""How much work a fit may do: the limits on an instance's size, and the number of worlds in each round.

Work is counted in cells, which are histories x arms.
"""

import math

import numpy as np

from incentive_agents.shield.rounds import SOLVER_CELLS, FittedRound
from incentive_env.model.instance import Instance
from incentive_env.support.errors import TooLargeError

MOST_ARMS, MOST_ARM_ROUNDS = 1000, 5_000_000
#: Worlds are simulated, and dropped, in groups of this size.
GROUP = 4096
#: The cells of one round.
ROUND_CELLS = 1e6
# The cells of all rounds together.
_CELLS = 1e8
_MOST_WORLDS, _MOST_IN_ONE_GROUP, _FEWEST_PER_ARM = 131_072, 32_768, 200
# No worlds are dropped for this many rounds after an arm opens, until this many cells have been spent.
_OPENING_ROUNDS, _OPENING_CELLS = 25, 1.5e8
# After so many comfortable rounds in a row, half of the worlds are dropped.
_COMFORTABLE_ROUNDS = 10


def check_size(instance: Instance) -> None:
    arms, rounds = instance.num_arms, instance.horizon
    if arms > MOST_ARMS or arms * rounds > MOST_ARM_ROUNDS:
        raise TooLargeError(
            f"a shield takes at most {MOST_ARMS:,} arms, and at most {MOST_ARM_ROUNDS:,} arms x rounds, not {arms:,} "
            f"arms and {rounds:,} rounds. With `batch`, fewer rounds serve as many agents"
        )


class WorldBudget:
    """Constraints bind early, so the number of worlds falls as 1 / t, and sooner if the rounds are easy.

    A policy that is not `parallel` has one group of worlds, which cannot shrink.
    """

    def __init__(self, instance: Instance, parallel: bool) -> None:
        self._instance, self._parallel = instance, parallel
        self._fewest = min(max(GROUP, _FEWEST_PER_ARM * instance.num_arms), 4 * GROUP)
        self._played = self._most_open = self._last_opening = self._comfortable = 0

    def record(self, fitted: FittedRound) -> None:
        """Take note of a round, exact or sampled."""
        self._played += 1
        self._comfortable = self._comfortable + 1 if fitted.comfortable else 0
        if (exploring := int((~fitted.closed & (fitted.wanted > 0)).sum())) > self._most_open:
            self._most_open, self._last_opening = exploring, self._played

    def scheduled(self) -> int:
        """The worlds for the next round, if it is neither easy nor opening an arm."""
        horizon, arms = self._instance.horizon, self._instance.num_arms
        in_all = _CELLS / arms
        if not self._parallel:
            return max(min(int(in_all / horizon), _MOST_IN_ONE_GROUP), 2 * self._fewest)
        most = min(ROUND_CELLS / arms, _MOST_WORLDS)
        full_rounds = in_all / most / (1 + max(math.log(horizon * most / in_all), 0) * 1.5)
        return GROUP * math.ceil(max(most * min(full_rounds / (self._played + 1), 1), self._fewest) / GROUP)

    def to_keep(self, worlds: int, first_worlds: int, solver_work: float) -> int:
        """How many of the present `worlds` the next round needs, of the `first_worlds` that there once were."""
        if self._comfortable >= _COMFORTABLE_ROUNDS:
            worlds, self._comfortable = min(worlds, max(worlds // 2, 2 * self._fewest)), 0
        if self._is_opening_arms(worlds):
            return worlds
        # A solver that has overspent gets fewer and fewer worlds.
        affordable = max(int(first_worlds * SOLVER_CELLS / max(solver_work, 1)), self._fewest)
        return min(worlds, self.scheduled(), affordable)

    def _is_opening_arms(self, worlds: int) -> bool:
        """Arms open one after another, each from rare histories that only many worlds can show."""
        are_left = self._most_open < int(np.count_nonzero(self._instance.explorable))
        is_affordable = self._played * worlds * self._instance.num_arms < _OPENING_CELLS
        return are_left and is_affordable and self._played - self._last_opening < _OPENING_ROUNDS
