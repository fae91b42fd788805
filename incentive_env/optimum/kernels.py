"""One round of backward induction, of the forward pass, and of second derivatives.

Throughout, `mean` and `chances` are [S, K], `children` is [S, K, 2], and `prices` is [K, K]. Recommending a is worth

    Q(s, a) = pay m_a + sum_b prices[a, b] lead(a, b) + E[V(next state)]

where lead(a, b) is m_a - m_b, times 1 + `caution` if that is negative. An arm that is not `allowed` is never chosen.
"""

import math
from typing import NamedTuple

from incentive_env.optimum.lattice import Numbers
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.support.kernels import lean_kernel, vector_kernel

# Worths that differ by less than this share are tied.
_TIE = 1e-14
# Beyond this many temperatures, the worse option gets probability zero.
_CUTOFF = 50.0


class Terms(NamedTuple):
    """What a round's recommendations are worth, beside their effect on the state."""

    pay: float
    prices: Floats
    allowed: Flags  # [K]
    caution: float


@lean_kernel
def _lead(mean: Floats, state: int, told: int, other: int, caution: float) -> float:
    lead = mean[state, told] - mean[state, other]
    return float(lead + caution * min(lead, 0.0))


@lean_kernel
def _worth(terms: Terms, mean: Floats, children: Numbers, after: Floats, state: int, arm: int) -> float:
    if not terms.allowed[arm]:
        return -math.inf
    m = mean[state, arm]
    worth = terms.pay * m + m * after[children[state, arm, 1]] + (1 - m) * after[children[state, arm, 0]]
    for other in range(terms.prices.shape[1]):
        worth += terms.prices[arm, other] * _lead(mean, state, arm, other, terms.caution)
    return float(worth)


@lean_kernel
def back_up(
    terms: Terms, mean: Floats, children: Numbers, after: Floats, worths: Floats, value: Floats, best: Flags
) -> None:
    """Fill `value` [S] with max_a Q, and mark the arms that reach it in `best` [S, K]. `worths` is scratch, [K]."""
    for state in range(value.size):
        top = -math.inf
        for arm in range(worths.size):
            worths[arm] = _worth(terms, mean, children, after, state, arm)
            top = max(top, worths[arm])
        value[state] = top
        for arm in range(worths.size):
            best[state, arm] = worths[arm] >= top - _TIE * abs(top)


@lean_kernel
def back_up_softly(
    terms: Terms, temperatures: Floats, mean: Floats, children: Numbers, after: Floats, value: Floats, chances: Floats
) -> None:
    """Fill `value` and `chances`. Each arm meets the arms before it in a soft maximum at its own temperature."""
    for state in range(value.size):
        top = -math.inf
        for arm in range(temperatures.size):
            worth = _worth(terms, mean, children, after, state, arm)
            # NaN if neither side is allowed, and then the arm gets nothing.
            excess = (worth - top) / temperatures[arm]
            top, loser = max(top, worth), 0.0
            if abs(excess) < _CUTOFF:
                odds = math.exp(-abs(excess))
                top, loser = top + temperatures[arm] * math.log1p(odds), odds / (1 + odds)
            chances[state, arm], rest = (1 - loser, loser) if excess > 0 else (loser, 1 - loser)
            for earlier in range(arm):
                chances[state, earlier] *= rest
        value[state] = top


@lean_kernel
def advance(weights: Floats, chances: Floats, mean: Floats, children: Numbers, after: Floats, tally: Floats) -> None:
    """Add the next round's weights to `after`, and to `tally` [3, K, K] the means of 1, d+ and d- on being told a.

    There d = m_a - m_b.
    """
    for state in range(weights.size):
        if weights[state] > 0:
            for arm in range(mean.shape[1]):
                mass = weights[state] * chances[state, arm]
                if mass > 0:
                    after[children[state, arm, 1]] += mass * mean[state, arm]
                    after[children[state, arm, 0]] += mass * (1 - mean[state, arm])
                    for other in range(mean.shape[1]):
                        lead = mean[state, arm] - mean[state, other]
                        tally[0, arm, other] += mass
                        tally[1, arm, other] += mass * max(lead, 0.0)
                        tally[2, arm, other] += mass * max(-lead, 0.0)


@vector_kernel
def back_up_slopes(
    caution: float,
    temperatures: Floats,
    pairs: Ints,
    weights: Floats,
    chances: Floats,
    mean: Floats,
    rows: Numbers,
    after: Floats,
    least: float,
    slopes: Floats,
    factors: Floats,
) -> int:
    """Fill `slopes` [S, M], the derivatives of V by M prices: those of `after`, then this round's `pairs` [P, 2].

    `rows` [S, K, 2] finds each child in `after`. Each soft maximum, reached with probability w and split p to 1 - p,
    adds w p (1 - p) d d' / temperature to the Hessian, where d is the difference of its two sides' slopes. Those with
    w p (1 - p) above `least` each fill a row of `factors`, so that their sum is F' F. Returns the number of rows.
    """
    later, count = after.shape[1], 0
    for state in range(weights.size):
        before, own, gap = 0.0, slopes[state], factors[count]
        for arm in range(temperatures.size):
            chance = chances[state, arm]
            if weights[state] * chance <= least:
                continue
            m, up, down = mean[state, arm], after[rows[state, arm, 1]], after[rows[state, arm, 0]]
            for price in range(later):
                gap[price] = m * up[price] + (1 - m) * down[price] - own[price]
            for pair in range(len(pairs)):
                direct = _lead(mean, state, arm, pairs[pair, 1], caution) if pairs[pair, 0] == arm else 0.0
                gap[later + pair] = direct - own[later + pair]
            share = chance / (before + chance)
            root = math.sqrt(weights[state] * before * share / temperatures[arm])
            for price in range(own.size):
                own[price] += share * gap[price]
                gap[price] *= root
            if before > 0:
                count += 1
                gap = factors[count]
            before += chance
    return count
