"""Beta and normal draws several times faster than NumPy's, which are most of the cost of Thompson sampling.

Normals come from the Box-Muller transform, with polynomials for its logarithm and sine. A Beta draw is G1 / (G1 + G2)
with gammas by Marsaglia and Tsang's method: for d = shape - 1/3, a normal x and y = x / sqrt(9 d), propose
d (1 + y)^3, and accept it with probability

    exp(3 d (log(1 + y) - y + y^2 / 2 - y^3 / 3))  >=  1 - 0.75 d y^4 / (1 + min(y, 0)).

Short `float32` loops without branches, which compile to vector instructions, propose both gammas and test the bound
on the right. The few that fail it get the exact test, and the rejected go round again. A shape below 1 uses
G(shape) = G(shape + 1) U^(1 / shape). NumPy draws what is left, and every shape that is too large for `float32`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from incentive_env.beliefs.vector_math import F, I, exp, log32
from incentive_env.support.arrays import Floats, Index, Ints, Singles
from incentive_env.support.kernels import kernel, vector_kernel
from incentive_env.support.streams import bits_at, new_key, uniform_at

_LARGEST_SHAPE = 4e6
_CHUNK = 512
# The work array holds one chunk of each of these.
_SHAPE1, _SHAPE2, _Y1, _Y2, _GAMMA1, _GAMMA2, _SLACK = range(0, 7 * _CHUNK, _CHUNK)
# Of a draw's 64 random bits, 31 make the radius of its two normals, 18 their angle, and 14 start its uniform.
_UNIFORM_MASK = 2**14 - 1


def draw_beta(alpha: Floats, beta: Floats, pulls: Ints, successes: Floats, rng: np.random.Generator) -> Floats:
    """Draws from Beta(alpha + successes, beta + failures). `alpha` and `beta` are [K]; the rest are [N, K]."""
    draws = np.empty(pulls.shape)
    left, first, second = _draw_most(alpha, beta, pulls.ravel(), successes.ravel(), new_key(rng), draws.ravel())
    if left.size:
        draws.ravel()[left] = rng.beta(first, second)
    return draws


def draw_normals(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    normals = np.empty(shape)
    _fill_normals(new_key(rng), normals.ravel())
    return normals


@vector_kernel
def _radius(word: np.int32) -> np.float32:
    return F(np.sqrt(F(-2) * log32((F(I(word & 0x7FFFFFFF)) + F(0.5)) * F(2.0**-31))))


@vector_kernel
def _sine(x: np.float32) -> np.float32:
    """For x between -pi / 2 and pi / 2."""
    s = x * x
    return F(x * (F(1) + s * (F(-0.16666657) + s * (F(8.333017e-3) + s * (F(-1.980662e-4) + s * F(2.600055e-6))))))


@vector_kernel
def normal_at(key: np.uint64, position: Index) -> float:
    """Standard normal. Half a turn gives the same sines as a whole one."""
    bits = bits_at(key, position)
    return float(_radius(I(bits)) * _sine((F(I(bits >> np.uint64(32))) + F(0.5)) * F(math.pi * 2.0**-32)))


@vector_kernel
def _fill_normals(key: np.uint64, normals: Floats) -> None:
    for i in range(normals.size):
        normals[i] = normal_at(key, i)


@vector_kernel
def _propose(size: int, words: NDArray[np.int32], work: Singles) -> None:
    """From the shapes, fill in the rest. A positive slack means that the bound alone accepts."""
    for i in range(size):
        work[_Y1 + i] = _radius(words[i])
    for i in range(size):
        half = (F(I(words[_CHUNK + i] >> 14)) + F(0.5)) * F(math.pi * 2.0**-18)
        s, sine, radius = half * half, _sine(half), work[_Y1 + i]
        cosine = F(1) + s * (F(-0.49999932) + s * (F(4.166399e-2) + s * (F(-1.385593e-3) + s * F(2.319439e-5))))
        work[_Y1 + i] = radius * F(2) * sine * cosine / np.sqrt(F(9) * work[_SHAPE1 + i] - F(3))
        work[_Y2 + i] = radius * (F(1) - F(2) * sine * sine) / np.sqrt(F(9) * work[_SHAPE2 + i] - F(3))
    for i in range(size):
        d1, d2, y1, y2 = work[_SHAPE1 + i] - F(1 / 3), work[_SHAPE2 + i] - F(1 / 3), work[_Y1 + i], work[_Y2 + i]
        room = F(I(words[_CHUNK + i] & _UNIFORM_MASK)) * F(1 / (_UNIFORM_MASK + 1)) * (F(1) + min(y1, y2, F(0)))
        slack = room - F(0.75) * (d1 * (y1 * y1) * (y1 * y1) + d2 * (y2 * y2) * (y2 * y2))
        work[_SLACK + i] = slack if max(work[_SHAPE1 + i], work[_SHAPE2 + i]) < F(_LARGEST_SHAPE) else F(-1)
        v1, v2 = F(1) + y1, F(1) + y2
        work[_GAMMA1 + i], work[_GAMMA2 + i] = d1 * v1 * v1 * v1, d2 * v2 * v2 * v2


@vector_kernel
def _accepts(work: Singles, i: int, uniform: float) -> bool:
    """The exact test."""
    log = 0.0
    for shape, y32 in ((work[_SHAPE1 + i], work[_Y1 + i]), (work[_SHAPE2 + i], work[_Y2 + i])):
        y = np.float64(y32)
        if shape >= _LARGEST_SHAPE or y <= -1:
            return False
        log += (3.0 * shape - 1) * (math.log(1 + y) - y * (1 - y * (1 / 2 - y / 3)))
    return 1 - uniform < math.exp(log)


@kernel
def _draw_chunk(size: int, key: np.uint64, bits: NDArray[np.uint64], work: Singles, draws: Floats, failed: Ints) -> int:
    """Draw for the shapes in `work`. Returns how many were rejected, and lists them in `failed`."""
    for i in range((size + 1) // 2):
        bits[i], bits[_CHUNK // 2 + i] = bits_at(key, i), bits_at(key, _CHUNK // 2 + i)
    words, doubtful, rejected = bits.view(np.int32), 0, 0
    _propose(size, words, work)
    for i in range(size):
        draws[i] = np.float64(work[_GAMMA1 + i]) / (np.float64(work[_GAMMA1 + i]) + np.float64(work[_GAMMA2 + i]))
    for i in range(size):
        failed[np.uint64(doubtful)] = i
        doubtful += work[_SLACK + i] <= 0
    for i in failed[:doubtful]:
        uniform = ((words[_CHUNK + i] & _UNIFORM_MASK) + uniform_at(key, _CHUNK + i)) / (_UNIFORM_MASK + 1)
        failed[rejected] = i
        rejected += not _accepts(work, i, uniform)
    return rejected


@vector_kernel
def _lower_shapes(
    alpha: Singles, beta: Singles, pulls: Ints, successes: Floats, key: np.uint64, start: int, draws: Floats
) -> None:
    """Turn a chunk's draws whose shapes below 1 were raised by 1 into true ones, by scaling their odds."""
    for i in range(draws.size):
        low1, low2 = (alpha[i] < 1) & (successes[i] == 0), (beta[i] < 1) & (successes[i] == pulls[i])
        log1, log2 = log32(F(uniform_at(key, 2 * (start + i)))), log32(F(uniform_at(key, 2 * (start + i) + 1)))
        log_against = (log2 / beta[i] if low2 else F(0)) - (log1 / alpha[i] if low1 else F(0))
        lowered = draws[i] / (draws[i] + (1 - draws[i]) * exp(min(np.float64(log_against), 700.0)))
        draws[i] = lowered if low1 | low2 else draws[i]


@kernel
def _draw_most(
    alpha: Floats, beta: Floats, pulls: Ints, successes: Floats, key: np.uint64, draws: Floats
) -> tuple[Ints, Floats, Floats]:
    """Fill the flat `draws`. Returns the positions that are still to be drawn, and their two shapes."""
    arms, count = alpha.size, 0
    left, failed, again = np.empty(draws.size, np.int64), np.empty(_CHUNK, np.int64), np.empty(_CHUNK)
    priors, work, bits = np.empty((2, _CHUNK + arms), F), np.empty(7 * _CHUNK, F), np.empty(_CHUNK, np.uint64)
    for i in range(min(_CHUNK, draws.size) + arms):
        priors[0, i], priors[1, i] = (alpha[i], beta[i]) if i < arms else (priors[0, i - arms], priors[1, i - arms])
    shapes = np.empty((2, draws.size), F)
    for start in range(0, draws.size, _CHUNK):
        size, counts, wins = min(_CHUNK, draws.size - start), pulls[start:], successes[start:]
        prior1, prior2 = priors[0, start % arms :], priors[1, start % arms :]
        for i in range(size):
            # Converting by way of 32 bits is quicker. Where the cap applies, a shape is too large with or without it.
            failures = abs(np.float64(I(min(counts[i], 2**30))) - wins[i])
            shape1, shape2 = prior1[i] + F(wins[i]), prior2[i] + F(failures)
            work[_SHAPE1 + i], work[_SHAPE2 + i] = shape1 + F(shape1 < F(1)), shape2 + F(shape2 < F(1))
        for i in failed[: _draw_chunk(size, bits_at(key, start), bits, work, draws[start:], failed)]:
            left[count], shapes[0, count], shapes[1, count] = start + i, work[_SHAPE1 + i], work[_SHAPE2 + i]
            count += 1
    for attempt in range(1, 5):
        waiting, count = count, 0
        for start in range(0, waiting, _CHUNK):
            size = min(_CHUNK, waiting - start)
            for i in range(size):
                work[_SHAPE1 + i], work[_SHAPE2 + i] = shapes[0, start + i], shapes[1, start + i]
            rejected = _draw_chunk(size, bits_at(key, start + attempt), bits, work, again, failed)
            for i in range(size):
                draws[left[start + i]] = again[i]
            for i in failed[:rejected]:
                left[count], shapes[0, count], shapes[1, count] = left[start + i], work[_SHAPE1 + i], work[_SHAPE2 + i]
                count += 1
        if 2 * count >= waiting:
            break
    any_low = False
    for arm in range(arms):
        any_low |= min(priors[0, arm], priors[1, arm]) < 1
    for start in range(0, draws.size if any_low else 0, _CHUNK):
        prior1, prior2, chunk = priors[0, start % arms :], priors[1, start % arms :], draws[start : start + _CHUNK]
        _lower_shapes(prior1, prior2, pulls[start:], successes[start:], ~key, start, chunk)
    first, second = np.empty(count), np.empty(count)
    for i, place in enumerate(left[:count]):
        first[i] = alpha[place % arms] + successes[place]
        second[i] = beta[place % arms] + (pulls[place] - successes[place])
    return left[:count], first, second
