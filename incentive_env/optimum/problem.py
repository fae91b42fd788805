"""What is to be maximised, and plain backward induction."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from incentive_env.optimum.kernels import Terms, back_up
from incentive_env.optimum.lattice import Lattice
from incentive_env.optimum.transitions import Transitions, Views
from incentive_env.support.arrays import Flags, Floats

Bits = NDArray[np.uint8]
_NO_VIEWS = Views(np.empty((0, 0)), np.empty((0, 0, 0)), np.empty(0))


class Problem(NamedTuple):
    """Maximise `reward_weight` times the expected reward, plus the expected `prize` of the last state.

    Every Bayesian type must obey, with the help of payments that add up to at most `budget` on average.
    """

    transitions: Transitions
    allowed: Flags  # [T, K]
    prize: Floats  # [S]
    reward_weight: float = 1.0
    budget: float = 0.0

    @property
    def lattice(self) -> Lattice:
        return self.transitions.lattice

    def induct(self, first: int) -> tuple[Floats, list[Bits]]:
        """Without incentives: the values [S] after `first` rounds, and each later round's best arms as bits."""
        after, choices = self.prize, []
        for played in reversed(range(first, self.lattice.horizon)):
            moves, arms = self.transitions.moves(played), self.lattice.arms.size
            terms = Terms(self.reward_weight, np.empty((arms, 0)), self.allowed[played], 0.0)
            value, best = np.empty(len(moves.mean)), np.empty(moves.mean.shape, bool)
            back_up(terms, moves, _NO_VIEWS, after, np.empty(arms), value, best)
            after = value
            choices.append(np.packbits(best, bitorder="little"))
        return after, choices[::-1]
