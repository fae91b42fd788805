"""From the inner policy's scores and a round's multipliers y to the probability of each recommendation:

    p_a is proportional to exp(-penalty_a + sum_jb y[j, a, b] X[j, a, b]),    y >= 0.

The penalty is how far arm a's score falls short of the best that is allowed, and X is what recommending a in this
history adds to a constraint (see `constraints`). So the multipliers push each arm towards the histories where it pays.
Stored multipliers take their meaning from the constants here, so changing one needs a new format version.
"""

import math

import numpy as np

from incentive_agents.shield.constraints import View
from incentive_env.support.arrays import Flags, Floats, Ints, Keys, read_only
from incentive_env.support.kernels import lean_kernel

# The penalty for falling short by one unit of score. It is past `_CUTOFF`, so only multipliers can overrule a policy.
SHARPNESS = 30.0
# A finite limit keeps every arm within reach of the multipliers.
MOST_UNITS = 30.0
# A probability below exp(-_CUTOFF) of the largest becomes exactly 0, since exact agents notice any chance at all.
_CUTOFF = 15.0


def penalties(scores: Floats, unit: float, leading: Flags, closed: Flags) -> Floats:
    """[N, K], and infinite for a `closed` arm where it is not `leading`.

    A score of minus infinity says nothing about second choices, so among such arms a leading one is put first.
    """
    result = np.empty(scores.shape)
    _penalise(read_only(scores), unit, read_only(leading), read_only(closed), result)
    return result


def softmax(
    penalty: Floats, view: View, allowance: Floats, constraints: Ints, multipliers: Floats
) -> tuple[Floats, Floats]:
    """The probabilities [N, K], and the log of each row's normaliser [N], for `constraints` [P, 3] and their y."""
    probabilities, log_normaliser = np.empty(penalty.shape), np.empty(len(penalty))
    values, ratio, offsets = read_only(view.values), read_only(view.ratio), allowance[*constraints.T]
    places = np.ascontiguousarray(constraints, np.uint64)
    _softmax(penalty, values, ratio, places, offsets, read_only(multipliers), probabilities, log_normaliser)
    return probabilities, log_normaliser


@lean_kernel
def _penalise(scores: Floats, unit: float, leading: Flags, closed: Flags, penalty: Floats) -> None:
    for row in range(len(scores)):
        best = -math.inf
        for arm in range(closed.size):
            best = max(best, -math.inf if closed[arm] & (not leading[row, arm]) else scores[row, arm])
        for arm in range(closed.size):
            trails = not leading[row, arm]
            units = 0.0 if scores[row, arm] == best > -math.inf else (best - scores[row, arm]) / unit
            units = min(units, MOST_UNITS) if units < math.inf else 1.0 + trails
            penalty[row, arm] = math.inf if closed[arm] & trails else SHARPNESS * units


@lean_kernel
def _softmax(
    penalty: Floats,
    values: Floats,
    ratio: Floats,
    constraints: Keys,
    offsets: Floats,
    multipliers: Floats,
    out: Floats,
    log_normaliser: Floats,
) -> None:
    arms = penalty.shape[1]
    for row in range(len(penalty)):
        for arm in range(arms):
            out[row, arm] = -penalty[row, arm]
        for place in range(multipliers.size):
            type, told, rival = constraints[place, 0], constraints[place, 1], constraints[place, 2]
            difference = values[type, row, told] - values[type, row, rival] + offsets[place]
            out[row, told] += multipliers[place] * (ratio[type, row] * difference)
        peak, second = out[row, 0], -math.inf
        for arm in range(1, arms):
            peak, second = max(peak, out[row, arm]), max(second, min(peak, out[row, arm]))
        log_normaliser[row] = peak
        if second - peak <= -_CUTOFF:
            for arm in range(arms):
                out[row, arm] = out[row, arm] == peak
            continue
        total = 0.0
        for arm in range(arms):
            out[row, arm] = math.exp(out[row, arm] - peak) if out[row, arm] - peak > -_CUTOFF else 0.0
            total += out[row, arm]
        for arm in range(arms):
            out[row, arm] /= total
        log_normaliser[row] += math.log(total)
