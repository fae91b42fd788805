"""How far above zero a fitted gain is kept: far enough for the fit's own noise, and for that of the agents.

Agents who go by a track record estimate the gains from an audience of worlds, so even exact gains need some slack.
"""

import math
from typing import NamedTuple

import numpy as np

from incentive_env.population.thinning import Moments
from incentive_env.support.arrays import Flags, Floats

_AUDIENCE, _AUDIENCE_ERRORS, _SAMPLE_ERRORS = 200_000, 3.0, 4.5
_ERROR = _AUDIENCE_ERRORS / math.sqrt(_AUDIENCE)
# An urgent arm's margin needs no more than this share of its root mean square, however rare the arm is.
_URGENT_SHARE = 0.05
_NEGLIGIBLE = 2e-4


class Slack(NamedTuple):
    """slack[a, b] = sqrt(error^2 E[X^2] + unseen^2), for X = (m_a - m_b) 1{A = a}."""

    tolerance: float
    error: float = _ERROR
    unseen: float = 0.0  # for losses too rare to be in a sample
    negligible: float = 0.0  # trailing recommendations that are no more likely than this are simply dropped
    urgent: Flags | bool = False  # [K]

    def of(self, moments: Moments) -> Floats:
        """[K, K]."""
        error = np.minimum(self.error, np.where(self.urgent, _URGENT_SHARE * np.sqrt(moments.chance), np.inf))
        slack: Floats = np.hypot(error[:, None] * np.sqrt(moments.squares), self.unseen)
        np.fill_diagonal(slack, 0)
        return slack

    def missed_by(self, moments: Moments) -> Flags:
        """[K]: the arms with a gain that is short of its slack."""
        return np.asarray((moments.gain + self.tolerance / 2 * moments.chance[:, None] < self.of(moments)).any(axis=1))

    def times(self, factor: float) -> "Slack":
        return self._replace(error=factor * self.error, unseen=factor * self.unseen)


def sample_slack(worlds: int, span: float, tolerance: float) -> Slack:
    """For posterior means that are at most `span` apart. It counts one more world, which loses a third of that."""
    return Slack(tolerance, unseen=_SAMPLE_ERRORS * max(span, tolerance / 100) / 3 / worlds, negligible=_NEGLIGIBLE)


def variance_weights(weights: Floats) -> Floats:
    """The weights of X^2 in a sample. Its estimate has variance sum(w^2 X^2), where that exceeds the audience's."""
    return np.asarray(weights * np.maximum((_SAMPLE_ERRORS / _ERROR) ** 2 * weights, 1))


def too_rare_to_see(chance: Floats) -> Flags:
    return chance * _AUDIENCE < _AUDIENCE_ERRORS**2
