"""Beta draws several times faster than NumPy's, which are most of the cost of Thompson sampling.

A draw is G1 / (G1 + G2) with gammas by Marsaglia and Tsang's method: for d = shape - 1/3, a normal x and
y = x / sqrt(9 d), propose d (1 + y)^3, and accept it with probability

    exp(3 d (log(1 + y) - y + y^2 / 2 - y^3 / 3))  >=  1 - 0.75 d y^4 / (1 + min(y, 0)).

The first pass tests the bound on the right, in `float32` and without branches, so that it compiles to vector
instructions. The second gives the few that fail the exact test. NumPy redraws the rejected, and draws every
shape that is below 1 or too large for `float32`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from incentive_env.model.arrays import Floats, Ints, Singles, kernel, vector_kernel
from incentive_env.model.streams import bits_at, new_key

F, U = np.float32, np.uint32
_CHUNK = 512
_LARGEST_SHAPE = 4e6


def draw_beta(alpha: Floats, beta: Floats, pulls: Ints, successes: Floats, rng: np.random.Generator) -> Floats:
    """Draws from Beta(alpha + successes, beta + failures). `alpha` and `beta` are [K]; the rest are [N, K]."""
    draws = np.empty(pulls.shape)
    missed, first, second = _propose_all(
        alpha, beta, pulls.reshape(-1), successes.reshape(-1), new_key(rng), draws.reshape(-1)
    )
    if missed.size:
        draws.reshape(-1)[missed] = rng.beta(first, second)
    return draws


@vector_kernel
def _log(value: np.float32) -> np.float32:
    """log(2^e m) = e log 2 + 2 atanh((m - 1) / (m + 1)), with m near 1."""
    bits = np.int32(F(value).view(np.int32) - 0x3F3504F3)
    mantissa = np.int32((bits & 0x7FFFFF) + 0x3F3504F3).view(np.float32)
    r = (mantissa - F(1)) / (mantissa + F(1))
    s = r * r
    return F(F(np.int32(bits >> 23)) * F(math.log(2)) + r * (F(2) + s * (F(2 / 3) + s * (F(2 / 5) + s * F(2 / 7)))))


@vector_kernel
def _propose(size: int, words: NDArray[np.uint32], work: Singles, draws: Floats) -> None:
    """`work` holds six chunks: the two shapes coming in; both y, the uniform and the bound going out."""
    for i in range(size):
        radial, angular = words[i], words[_CHUNK + i]
        radius = np.sqrt(F(-2) * _log((F(np.int32(radial >> U(1))) + F(0.5)) * F(2.0**-31)))
        half = F(np.int32(angular)) * F(math.pi * 2.0**-32)
        s = half * half
        sine = half * (
            F(1) + s * (F(-1 / 6) + s * (F(1 / 120) + s * (F(-1 / 5040) + s * (F(1 / 362880) + s * F(-2.47e-8)))))
        )
        cosine = F(1) + s * (F(-1 / 2) + s * (F(1 / 24) + s * (F(-1 / 720) + s * (F(1 / 40320) + s * F(-2.705e-7)))))
        d1, d2 = work[i] - F(1 / 3), work[_CHUNK + i] - F(1 / 3)
        y1 = radius * F(2) * sine * cosine / np.sqrt(F(9) * d1)
        y2 = radius * (cosine * cosine - sine * sine) / np.sqrt(F(9) * d2)
        room = F(1) + min(min(y1, y2), F(0))
        uniform = (F(np.int32(words[2 * _CHUNK + i] >> U(1))) + F(0.5)) * F(2.0**-31)
        slack = uniform * room - F(0.75) * (d1 * (y1 * y1) * (y1 * y1) + d2 * (y2 * y2) * (y2 * y2))
        usable = (min(work[i], work[_CHUNK + i]) >= F(1)) & (max(d1, d2) < F(_LARGEST_SHAPE))
        work[2 * _CHUNK + i], work[3 * _CHUNK + i] = y1, y2
        work[4 * _CHUNK + i], work[5 * _CHUNK + i] = uniform if usable else F(0), slack if usable else F(-1)
        v1, v2 = F(1) + y1, F(1) + y2
        gamma1, gamma2 = np.float64(d1 * v1 * v1 * v1), np.float64(d2 * v2 * v2 * v2)
        draws[i] = gamma1 / (gamma1 + gamma2)


@vector_kernel
def _log_acceptance(shape: float, y: float) -> float:
    return (3 * shape - 1) * (math.log1p(y) - y * (1 - y * (1 / 2 - y / 3))) if y > -1 else -1e30


@kernel
def _propose_all(
    alpha: Floats, beta: Floats, pulls: Ints, successes: Floats, key: np.uint64, draws: Floats
) -> tuple[Ints, Floats, Floats]:
    """Fill the flat `draws`. Returns the positions that are still to be drawn, and their two shapes."""
    arms, count = alpha.size, 0
    missed, firsts, seconds = np.empty(draws.size, np.int64), np.empty(draws.size), np.empty(draws.size)
    priors, work, bits = np.empty((2, _CHUNK + arms), F), np.empty(6 * _CHUNK, F), np.empty(3 * _CHUNK // 2, np.uint64)
    for i in range(min(_CHUNK, draws.size) + arms):
        priors[0, i], priors[1, i] = alpha[i % arms], beta[i % arms]
    for start in range(0, draws.size, _CHUNK):
        size = min(_CHUNK, draws.size - start)
        counts, wins, prior1, prior2 = (
            pulls[start:],
            successes[start:],
            priors[0, start % arms :],
            priors[1, start % arms :],
        )
        for i in range(size):
            work[i] = prior1[i] + F(wins[i])
            work[_CHUNK + i] = prior2[i] + F(np.float64(np.int32(counts[i])) - wins[i])
        for i in range(bits.size):
            bits[i] = bits_at(key, 2 * start + i)
        _propose(size, bits.view(np.uint32), work, draws[start:])
        for i in range(size):
            if work[5 * _CHUNK + i] <= 0:
                uniform = np.float64(work[4 * _CHUNK + i])
                log = _log_acceptance(np.float64(work[i]), np.float64(work[2 * _CHUNK + i]))
                log += _log_acceptance(np.float64(work[_CHUNK + i]), np.float64(work[3 * _CHUNK + i]))
                if uniform == 0 or 1 - uniform >= math.exp(log):
                    arm = (start + i) % arms
                    missed[count], firsts[count], seconds[count] = (
                        start + i,
                        alpha[arm] + wins[i],
                        beta[arm] + (counts[i] - wins[i]),
                    )
                    count += 1
    return missed[:count], firsts[:count], seconds[:count]
