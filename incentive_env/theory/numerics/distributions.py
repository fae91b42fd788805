"""Distributions on the line, with tails in log space: a Gaussian, or weighted points."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from incentive_env.support.arrays import Floats, Ints

# A weight this far below the largest, in log, changes no digit of a sum.
NEGLIGIBLE = 36.0


@dataclass(frozen=True)
class Gaussian:
    mean: float
    std: float

    def negated(self) -> "Gaussian":
        return Gaussian(-self.mean, self.std)

    def above(self, bar: ArrayLike) -> tuple[Floats, Floats]:
        """log P(X > bar), and E[X | X > bar]."""
        z = (np.asarray(bar, float) - self.mean) / self.std
        return special.log_ndtr(-z), self.mean + self.std * math.sqrt(2 / math.pi) / special.erfcx(z / math.sqrt(2))


class Points:
    """`values` in rising order, with their `log_weights`. Equal values are merged, and impossible ones dropped."""

    def __init__(self, values: Floats, log_weights: Floats) -> None:
        possible = log_weights > -1e200
        # Rounding can put a value a hair below the one before it.
        values = np.maximum.accumulate(values[possible])
        firsts = np.flatnonzero(np.diff(values, prepend=-np.inf))
        self.values: Floats = values[firsts]
        logs = log_weights[possible]
        self.log_weights: Floats = logs if firsts.size == logs.size else np.logaddexp.reduceat(logs, firsts)
        weights = np.exp(self.log_weights)
        self.mean = float(weights @ self.values)
        self.std = math.sqrt(weights @ (self.values - self.mean) ** 2)

    def negated(self) -> "Points":
        return self._negated

    def above(self, bar: ArrayLike) -> tuple[Floats, Floats]:
        """log P(X > bar), and E[X | X > bar], which is the top value where that chance is zero."""
        first = np.searchsorted(self.values, np.asarray(bar, float), side="right")
        return self._tails[0][first], self._tails[1][first]

    @cached_property
    def outline(self) -> Ints:
        """A few points that show its shape: both ends, and between them the likeliest of each block."""
        if self._block == 1:
            return np.arange(self.values.size)
        padded = np.append(self.log_weights, np.full(-self.values.size % self._block, -np.inf))
        likeliest = padded.reshape(-1, self._block).argmax(axis=1) + np.arange(0, padded.size, self._block)
        return np.concatenate([[0], likeliest, [self.values.size - 1]])

    def bulk(self, tilt: float) -> slice:
        """The points outside it are negligible under the weight exp(tilt x)."""
        if self._block == 1:
            return slice(None)
        logs, leans = self.log_weights[self.outline], tilt * self.values[self.outline]
        # A block lies between the outline's points on either side of its own.
        ceilings = logs[1:-1] + np.maximum(leans[:-2], leans[2:])
        blocks = np.flatnonzero(ceilings > (logs + leans).max() - NEGLIGIBLE)
        return slice(blocks[0] * self._block, (blocks[-1] + 1) * self._block)

    @property
    def _block(self) -> int:
        return 1 + self.values.size // 1024

    @cached_property
    def _negated(self) -> "Points":
        return Points(-self.values[::-1], self.log_weights[::-1])

    @cached_property
    def _tails(self) -> tuple[Floats, Floats]:
        """Both by sums of positive terms: E[(X - v_k)+] is the sum over l > k of (v_l - v_(l-1)) P(X >= v_l)."""
        log_chance = np.logaddexp.accumulate(self.log_weights[::-1])[::-1]
        log_excess = np.logaddexp.accumulate((np.log(np.diff(self.values)) + log_chance[1:])[::-1])[::-1]
        means = self.values[:-1] + np.exp(log_excess - log_chance[:-1])
        return np.append(log_chance, -np.inf), np.append(means, [self.values[-1]] * 2)


Distribution = Gaussian | Points


def below(distribution: Distribution, bar: float) -> tuple[float, float]:
    """log P(X < bar), and E[X | X < bar]."""
    log_chance, mean = distribution.negated().above(-bar)
    return float(log_chance), -float(mean)


def log_sum(logs: Floats) -> float:
    """log(sum(exp(logs))). SciPy's `logsumexp` costs twenty times as much on short arrays."""
    peak = float(logs.max())
    return peak + math.log(np.exp(logs - peak).sum()) if peak > -math.inf else peak
