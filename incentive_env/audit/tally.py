"""One round's evidence about the margins, as sums over worlds.

A tally is [3, K, K + 1]. Over the worlds told a, entry [plane, a, b] adds up m_a - m_b, its square, and the square
of m_b - m_favourite. The last column of the first plane counts those worlds.
"""

import math

import numpy as np

from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import lean_kernel

SUM, SQUARES, LEAD_SQUARES = range(3)


def tally_shape(arms: int) -> tuple[int, int, int]:
    return 3, arms, arms + 1


def exact_tally(chance: Floats, gain: Floats) -> Floats:
    """The tally of a single world whose differences are the true margins, so that agents allow for no noise."""
    tally = np.zeros(tally_shape(len(chance)))
    told = chance > 0
    tally[SUM, told, :-1], tally[SUM, told, -1] = gain[told] / chance[told, None], 1
    return tally


@lean_kernel
def add_to_tally(tally: Floats, mean: Floats, recommended: Ints, favourite: int | None) -> None:
    """Count N worlds, given their posterior means [N, K] and their recommendations [N].

    Only wary agents use the third plane. Without a `favourite` it is left alone.
    """
    # With the number of arms as a constant, the compiler unrolls the inner loop.
    if mean.shape[1] == 2:
        _add_to_tally(tally.reshape(-1), mean.reshape(-1), recommended, favourite, np.uint64(2))
    else:
        _add_to_tally(tally.reshape(-1), mean.reshape(-1), recommended, favourite, np.uint64(mean.shape[1]))


@lean_kernel
def _add_to_tally(tally: Floats, mean: Floats, recommended: Ints, favourite: int | None, arms: np.uint64) -> None:
    width = arms + np.uint64(1)
    for world in range(np.uint64(recommended.size)):
        told, row = np.uint64(recommended[world]), world * arms
        own, sums, squares = mean[row + told], told * width, (arms + told) * width
        tally[sums + arms] += 1
        for arm in range(arms):
            difference = own - mean[row + arm]
            tally[sums + arm] += difference
            tally[squares + arm] += difference * difference
        if favourite is not None:
            usual, leads = mean[row + np.uint64(favourite)], squares + arms * width
            for arm in range(arms):
                tally[leads + arm] += (mean[row + arm] - usual) ** 2


@lean_kernel
def standard_error(total: float, squares: float, count: float) -> float:
    return math.sqrt(max(squares - total * total / count, 0.0) / (count * (count - 1))) if count > 1 else 0.0
