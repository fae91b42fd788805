"""How far above zero a fitted gain is kept."""

from typing import NamedTuple

import numpy as np

from incentive_env.model.arrays import Flags, Floats
from incentive_env.model.thinning import Moments


class Slack(NamedTuple):
    """slack[a, b] = min(error sqrt(E[X^2]) + unseen, ceiling), for X = (m_a - m_b) 1{A = a}."""

    error: float  # standard errors over the root of the number of worlds
    unseen: float  # what losses too rare to be in a sample could add up to
    tolerance: float
    ceiling: Floats | float = np.inf

    def of(self, moments: Moments) -> Floats:
        """[K, K]."""
        slack: Floats = np.minimum(self.error * np.sqrt(moments.squares) + self.unseen, self.ceiling)
        np.fill_diagonal(slack, 0)
        return slack

    def missed_by(self, moments: Moments) -> Flags:
        """[K]: the arms with a gain that is short of its slack."""
        return np.asarray((moments.gain + self.tolerance / 2 * moments.chance[:, None] < self.of(moments)).any(axis=1))
