"""Playing a network's probabilities as the environment would."""

from abc import abstractmethod
from typing import Any

import numpy as np

from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.support.arrays import Floats, Ints


class Sampling(Policy):
    """Draws one recommendation a round from its `chances`.

    In the env one action goes to a whole batch of agents, where plain probabilities would give each a draw of its own.
    So in a batch the draw is a coin, whose outcome is kept as the memory [N, 1], and the exact engine can follow it.
    """

    @abstractmethod
    def chances(self, history: History) -> Floats:
        """[N, K]."""

    def start(self, worlds: int) -> Any:
        return np.zeros((worlds, 1)) if self.instance is not None and self.instance.batch > 1 else None

    def toss(self, history: History) -> Floats:
        return self.chances(history)

    def remember(self, history: History, outcome: Ints | None) -> Any:
        return np.asarray(outcome, float)[:, None]

    def __call__(self, history: History) -> Floats | Ints:
        return self.chances(history) if history.memory is None else np.asarray(history.memory[:, 0], np.int64)
