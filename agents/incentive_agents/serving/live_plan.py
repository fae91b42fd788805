"""A fitted shield, played in the one real world, on a clock that runs on ratings."""

from typing import Any, Protocol, cast

import numpy as np

from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, refresh_memory
from incentive_env.simulation.worlds import Seen
from incentive_env.support.arrays import read_only


class FittedShield(Protocol):
    """What a server needs of `Shield`, beyond its being a `Policy`."""

    exact: bool
    parallel: bool
    instance: Instance | None

    def refitted(self, instance: Instance) -> "FittedShield": ...

    def to_dict(self) -> dict[str, Any]: ...


class LivePlan:
    """Shows the shield exactly the history that it was fitted for: `batch` pulls in each round, and no others.

    A round stays open until `batch` of its own recommendations have been rated. If whether and when a visitor rates
    does not depend on the arm or the reward, those are a fair sample of the round, just like a simulated batch.

    Attributes:
        round: The round that is open, or that opens next.
        is_open: Whether that round is waiting for ratings.
    """

    def __init__(self, shield: FittedShield, rng: np.random.Generator) -> None:
        self.shield, self.instance = shield, cast(Instance, shield.instance)
        self._policy, self._rng = cast(Policy, shield), rng
        self._memory = self._policy.start(1)
        self._pulls = np.zeros((1, self.instance.num_arms), np.int64)
        self._totals = np.zeros((1, self.instance.num_arms))
        self._told, self._pulled, self._reward = np.array([-1]), np.array([-1]), np.zeros(1)
        # The shield sees these arrays through views that it cannot write to.
        self._counts = read_only(self._pulls), read_only(self._totals)
        self._last_rating = read_only(self._told), read_only(self._pulled), read_only(self._reward)
        self._ratings = self._refusals = 0
        self.round, self.is_open = 1, False

    @property
    def finished(self) -> bool:
        return self.round > self.instance.horizon

    def open_round(self) -> list[float]:
        """Ask the shield, once for the whole round, for each arm's probability."""
        seen = Seen(*self._counts, read_only(self.instance.beliefs.mean(*self._counts)), *self._last_rating)
        history = History.of(self.instance, self.round, seen, self._memory, self._rng, np.array([self._refusals]))
        refresh_memory(self._policy, history)
        probabilities = np.asarray(self._policy.probabilities(history))[0].tolist()
        self._memory, self._ratings, self._refusals, self.is_open = history.memory, 0, 0, True
        return cast(list[float], probabilities)

    def count(self, told: int, pulled: int, reward: float) -> None:
        """Take in a rating of the open round. The last of its batch closes it."""
        self._pulls[0, pulled] += 1
        self._totals[0, pulled] += reward
        self._told[0], self._pulled[0], self._reward[0] = told, pulled, reward
        self._ratings += 1
        self._refusals += pulled != told
        if self._ratings == self.instance.batch:
            self.round, self.is_open = self.round + 1, False

    def abandon(self) -> None:
        """Skip the rounds that are left."""
        self.round, self.is_open = self.instance.horizon + 1, False
