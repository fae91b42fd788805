"""Binomial draws from a stream that is looked up by position, in a time that does not grow with the trials.

With few successes expected, the draw inverts the CDF term by term. Otherwise it uses Hörmann's transformed rejection
with a squeeze (BTRS), which needs little more than one attempt on average.
"""

import math

import numpy as np

from incentive_env.support.kernels import kernel, lean_kernel
from incentive_env.support.streams import uniform_at

# The rejection method's constants hold from this many expected successes on.
_FEW_SUCCESSES = 10


@kernel
def binomial_at(key: np.uint64, trials: int, chance: float) -> int:
    """The successes in `trials` independent trials. It uses up the stream that starts at `key`."""
    rarer = min(chance, 1 - chance)
    if trials == 0 or rarer <= 0:
        count = 0
    elif trials * rarer < _FEW_SUCCESSES:
        count = _by_inversion(key, trials, rarer)
    else:
        count = _by_rejection(key, trials, rarer)
    return count if chance <= 0.5 else trials - count


@lean_kernel
def _by_inversion(key: np.uint64, trials: int, chance: float) -> int:
    left, count, odds = uniform_at(key, 0), 0, chance / (1 - chance)
    term = math.exp(trials * math.log1p(-chance))
    while left > term > 1e-17 and count < trials:
        left -= term
        count += 1
        term *= odds * (trials - count + 1) / count
    return count


@lean_kernel
def _by_rejection(key: np.uint64, trials: int, chance: float) -> int:
    spread = math.sqrt(trials * chance * (1 - chance))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * chance
    position = 0
    while True:
        u, v = uniform_at(key, position) - 0.5, uniform_at(key, position + 1)
        position += 2
        from_end = 0.5 - abs(u)
        count = np.floor((2 * a / from_end + b) * u + trials * chance + 0.5)
        if from_end >= 0.07 and v <= 0.92 - 4.2 / b:
            return int(count)
        if 0 <= count <= trials:
            envelope = (2.83 + 5.1 / b) * spread / (a / (from_end * from_end) + b)
            if math.log(v * envelope) <= _log_ratio_to_mode(float(trials), chance, count):
                return int(count)


@lean_kernel
def _log_ratio_to_mode(trials: float, chance: float, count: float) -> float:
    """log(P(count) / P(mode)), by Stirling's series, in a form that does not cancel however many the trials."""
    mode = np.floor((trials + 1) * chance)
    log = (count - mode) * math.log(chance * (trials - count + 1) / ((1 - chance) * (count + 1)))
    log += (mode + 0.5) * math.log1p((mode - count) / (count + 1))
    log += (trials - mode + 0.5) * math.log1p((count - mode) / (trials - count + 1))
    corrections = _stirling_error(mode) + _stirling_error(trials - mode)
    return float(log + corrections - _stirling_error(count) - _stirling_error(trials - count))


@lean_kernel
def _stirling_error(k: float) -> float:
    """log k! less Stirling's approximation to it in k + 1."""
    if k < 10:
        return math.lgamma(k + 1) - (k + 0.5) * math.log(k + 1) + (k + 1) - math.log(math.tau) / 2
    inverse_square = 1 / ((k + 1) * (k + 1))
    return (1 / 12 - (1 / 360 - inverse_square / 1260) * inverse_square) / (k + 1)
