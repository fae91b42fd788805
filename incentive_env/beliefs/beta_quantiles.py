"""One quantile of many Beta distributions at once, hundreds of times faster than inverting each one's CDF.

Write s^2 = 1 / a + 1 / b, and t = b / (a + b). The quantile x of Beta(a, b) has the log-odds

    log(x / (1 - x)) = log(a / b) + s w(s, t),

where w is smooth, and tends to the normal quantile as s falls to 0. So for each level a polynomial is put through
exact values of w at Chebyshev points. The log-odds come out within 1e-8 up to the level 0.999, and within 2e-6 at the
most extreme level allowed. SciPy does the rest: small shapes, extreme levels, and small jobs.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from incentive_env.beliefs.counts import per_distinct_state
from incentive_env.beliefs.vector_math import exp
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import vector_kernel

_TERMS = 12
_CHUNK = 512
_WIDEST = 0.75
_MOST_EXTREME = 1e-9
_POINTS = np.polynomial.chebyshev.chebpts1(_TERMS)
_VALUES_TO_COEFFICIENTS = np.linalg.inv(np.vander(_POINTS))


def beta_quantiles(alpha: Floats, beta: Floats, q: float) -> Floats:
    """The `q` quantile of each Beta(alpha, beta). The two arrays are contiguous, and of one shape."""

    def exactly(alpha: Floats, beta: Floats) -> Floats:
        return np.asarray(special.betaincinv(alpha, beta, q))

    if alpha.size <= _TERMS**2 or min(q, 1 - q) < _MOST_EXTREME:
        return exactly(alpha, beta)
    quantiles, left = np.empty(alpha.size), np.empty(alpha.size, np.int64)
    left = left[: _evaluate(_polynomial(q), alpha.ravel(), beta.ravel(), np.empty((3, _CHUNK)), quantiles, left)]
    if left.size:
        quantiles[left] = per_distinct_state(exactly, alpha.ravel()[left], beta.ravel()[left])
    return quantiles.reshape(alpha.shape)


@lru_cache(maxsize=4096)
def _polynomial(q: float) -> Floats:
    """The coefficients of w, highest powers first, with s and t each mapped to [-1, 1]."""
    s, t = _WIDEST * (_POINTS[:, None] + 1) / 2, (_POINTS + 1) / 2
    a, b = 1 / (s * s * t), 1 / (s * s * (1 - t))
    w = (special.logit(special.betaincinv(a, b, q)) - np.log(a / b)) / s
    return np.asarray(_VALUES_TO_COEFFICIENTS @ w @ _VALUES_TO_COEFFICIENTS.T)


@vector_kernel
def _evaluate(coefficients: Floats, alpha: Floats, beta: Floats, work: Floats, quantiles: Floats, left: Ints) -> int:
    """Lists the shapes that are too small in `left`, and returns their number."""
    count, s, t, w = 0, work[0], work[1], work[2]
    for start in range(0, quantiles.size, _CHUNK):
        a, b, x = alpha[start:], beta[start:], quantiles[start : start + _CHUNK]
        for i in range(x.size):
            scale = 1 / ((a[i] + b[i]) * a[i] * b[i])
            s[i] = 2 * min((a[i] + b[i]) * math.sqrt(scale) / _WIDEST, 1.0) - 1
            t[i], w[i] = (b[i] - a[i]) * a[i] * b[i] * scale, 0.0
        for row in coefficients:
            for i in range(x.size):
                term = 0.0
                for column in range(_TERMS):
                    term = term * t[i] + row[column]
                w[i] = w[i] * s[i] + term
        for i in range(x.size):
            odds = a[i] * exp(_WIDEST * (s[i] + 1) / 2 * w[i])
            x[i] = odds / (odds + b[i])
        for i in range(x.size):
            left[np.uint64(count)] = start + i
            count += s[i] >= 1
    return count
