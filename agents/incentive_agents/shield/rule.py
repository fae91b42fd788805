"""One round of a fitted shield: from the inner policy's scores to the probabilities of each recommendation.

    p_a is proportional to exp(-penalty_a + sum_b y[a, b] (m_a - m_b)),    y >= 0,

where the penalty is how far arm a's score falls short of the best that is allowed. Thinning then removes what
violations are left.
"""

import math
from typing import NamedTuple

import numpy as np

from incentive_env.population.thinning import leading_mean, thinned
from incentive_env.support.arrays import Flags, Floats, Ints, read_only
from incentive_env.support.kernels import lean_kernel

# The penalty for falling short by one unit of score. It is past `_CUTOFF`, so only prices can overrule a policy.
SHARPNESS = 30.0
# A finite limit keeps greedy, which is always BIC, within reach of the prices.
_MOST_UNITS = 30.0
# A probability below exp(-_CUTOFF) of the largest becomes exactly 0, since exact agents notice any chance at all.
_CUTOFF = 15.0


class Pricing(NamedTuple):
    unit: float  # of the scores
    closed: Flags  # [K] arms that nothing can pay for, which are recommended only where they lead
    prices: Floats  # [K, K]


class Rule(NamedTuple):
    """A round with no rule is left to the inner policy, and one with no `pricing` is only thinned."""

    pricing: Pricing | None
    keep: Floats  # [K] the share of each arm's trailing recommendations that thinning keeps

    def priced(self, scores: Floats, mean: Floats, tolerance: float) -> Floats:
        """The probabilities [N, K] of a rule that has prices."""
        assert self.pricing is not None
        unit, closed, prices = self.pricing
        probabilities = soft_max(penalties(scores, mean, unit, closed, tolerance), mean, prices)[0]
        return thinned(probabilities, mean, self.keep, tolerance) if self.keep.min() < 1 else probabilities


def penalties(scores: Floats, mean: Floats, unit: float, closed: Flags, tolerance: float) -> Floats:
    """[N, K]. An infinite shortfall says nothing of second choices, so the leading arm is put second."""
    result = np.empty(mean.shape)
    _penalise(read_only(scores), read_only(mean), unit, closed, tolerance, result)
    return result


def soft_max(penalty: Floats, mean: Floats, prices: Floats) -> tuple[Floats, Floats]:
    """The probabilities [N, K], and the log of each row's normaliser [N]."""
    probabilities, log_normaliser = np.empty(mean.shape), np.empty(len(mean))
    pairs = np.ascontiguousarray(np.argwhere(prices))
    _soft_max(penalty, read_only(mean), pairs, prices[prices != 0], probabilities, log_normaliser)
    return probabilities, log_normaliser


@lean_kernel
def _penalise(scores: Floats, mean: Floats, unit: float, closed: Flags, tolerance: float, penalty: Floats) -> None:
    for row in range(len(mean)):
        bar, best = leading_mean(mean, row, tolerance), -math.inf
        for arm in range(closed.size):
            best = max(best, -math.inf if closed[arm] & (mean[row, arm] < bar) else scores[row, arm])
        for arm in range(closed.size):
            trails = mean[row, arm] < bar
            units = 0.0 if scores[row, arm] == best > -math.inf else (best - scores[row, arm]) / unit
            units = min(units, _MOST_UNITS) if units < math.inf else 1.0 + trails
            penalty[row, arm] = math.inf if closed[arm] & trails else SHARPNESS * units


@lean_kernel
def _soft_max(penalty: Floats, mean: Floats, pairs: Ints, prices: Floats, out: Floats, log_normaliser: Floats) -> None:
    arms = mean.shape[1]
    for row in range(len(mean)):
        for arm in range(arms):
            out[row, arm] = -penalty[row, arm]
        for pair in range(prices.size):
            told, other = np.uint64(pairs[pair, 0]), np.uint64(pairs[pair, 1])
            out[row, told] += prices[pair] * (mean[row, told] - mean[row, other])
        peak, second = out[row, 0], -math.inf
        for arm in range(1, arms):
            peak, second = max(peak, out[row, arm]), max(second, min(peak, out[row, arm]))
        log_normaliser[row] = peak
        if second <= peak - _CUTOFF:
            for arm in range(arms):
                out[row, arm] = out[row, arm] == peak
            continue
        total = 0.0
        for arm in range(arms):
            out[row, arm] = math.exp(out[row, arm] - peak) if out[row, arm] > peak - _CUTOFF else 0.0
            total += out[row, arm]
        for arm in range(arms):
            out[row, arm] /= total
        log_normaliser[row] += math.log(total)
