"""The safety buffer: how far above zero a fitted gain is kept, so that noise in an estimate cannot hide its sign.

A fit on simulated worlds has noise of its own. So has an audit that samples worlds, so exact gains get a buffer too.
"""

import math
from typing import NamedTuple

import numpy as np

from incentive_env.population.thinning import Moments
from incentive_env.support.arrays import Flags, Floats

# Gains stay this many standard errors above zero: in an audit of so many worlds, and in the fit's own sample.
_AUDIT_WORLDS, _AUDIT_ERRORS, _SAMPLE_ERRORS = 200_000, 3.0, 4.5
_ERROR = _AUDIT_ERRORS / math.sqrt(_AUDIT_WORLDS)
# However rare a recommendation is, its exact margin needs no more than this share of its root mean square.
_EXACT_SHARE = 0.05
_NEGLIGIBLE = 2e-4
# A typical loss is measured in this many worlds, and `_FEW` recommendations weigh as much as the cautious guess.
_LOSS_WORLDS, _FEW = 1024, 30


class Buffer(NamedTuple):
    """buffer[j, a, b] = sqrt(error^2 E[X^2] + unseen^2), for each constraint's X."""

    tie_tolerance: float
    error: float = _ERROR
    unseen: float = 0.0  # for losses too rare to be in a sample
    exact: bool = True

    @classmethod
    def for_sample(cls, values: Floats, probabilities: Floats, tie_tolerance: float) -> "Buffer":
        """For N worlds, with the types' `values` [J, N, K] and the inner policy's `probabilities` [N, K].

        It counts one more world, which loses as much as the policy's trailing recommendations typically do. Where
        there are few of those to go by, it loses a third of the values' range.
        """
        some, chances = values[:, :_LOSS_WORLDS], probabilities[:_LOSS_WORLDS]
        losses = (some.max(axis=2, keepdims=True) - some).max(axis=0, initial=0)
        wide = max(float(np.ptp(some)) if some.size else 0, tie_tolerance / 100) / 3
        square = (np.vdot(chances, losses**2) + _FEW * wide**2) / (np.vdot(chances, losses > 0) + _FEW)
        return cls(
            tie_tolerance, unseen=_SAMPLE_ERRORS * min(math.sqrt(square), wide) / len(probabilities), exact=False
        )

    @property
    def negligible(self) -> float:
        """Trailing recommendations that are no more likely than this are not worth a multiplier."""
        return 0.0 if self.exact else _NEGLIGIBLE

    def size(self, chance: Floats, squares: Floats) -> Floats:
        """For constraints with this P(A = a) and E[X^2], in any shape."""
        error = np.minimum(self.error, _EXACT_SHARE * np.sqrt(chance)) if self.exact else self.error
        return np.asarray(np.sqrt(error**2 * squares + self.unseen**2))

    def of(self, moments: Moments) -> Floats:
        """[J, K, K], with a zero diagonal."""
        buffer, arms = self.size(moments.chance[..., None], moments.squares), np.arange(moments.chance.shape[1])
        buffer[:, arms, arms] = 0
        return buffer

    def missed_by(self, moments: Moments) -> Flags:
        """[K]: the arms with a gain that is short of its buffer."""
        short = moments.gain + self.tie_tolerance / 2 * moments.chance[..., None] < self.of(moments)
        return np.asarray(short.any(axis=(0, 2)))

    def times(self, factor: float) -> "Buffer":
        return self._replace(error=factor * self.error, unseen=factor * self.unseen)

    def square_weights(self, weights: Floats) -> Floats:
        """The weights of X^2. A sample's estimate has variance sum(w^2 X^2), which counts if it exceeds the audit's."""
        return weights if self.exact else weights * np.maximum((_SAMPLE_ERRORS / _ERROR) ** 2 * weights, 1)
