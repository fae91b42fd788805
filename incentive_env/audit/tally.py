"""One round's evidence about the margins, as sums over worlds.

A tally is [3, K, K + 1]. With v an agent type's values of the arms (posterior means plus tastes), entry [plane, a, b]
adds up the following over the worlds that were told a:

    SUM           v_a - v_b
    SQUARES       (v_a - v_b)^2
    LEAD_SQUARES  (v_b - v_favourite)^2, where the favourite is the arm with the best prior value

Entry [SUM, a, COUNT] counts those worlds. A world may have a weight p in every sum: the share of its batch that is
told a, or an importance weight. Entry [SQUARES, a, COUNT] adds up p (1 - p). Tallies of separate worlds can be added.
"""

import math

import numpy as np

from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import lean_kernel

SUM, SQUARES, LEAD_SQUARES = range(3)
COUNT = -1


def tally_shape(arms: int) -> tuple[int, int, int]:
    return 3, arms, arms + 1


@lean_kernel
def add_to_tally(
    tally: Floats, values: Floats, recommended: Ints, favourite: int | None, weights: Floats | None = None
) -> None:
    """Count N worlds, given their values [N, K], their recommendations [N], and any weights [N].

    Only wary agents use `LEAD_SQUARES`. Without a `favourite` it is left alone.
    """
    # With the number of arms as a constant, the compiler unrolls the inner loop.
    if values.shape[1] == 2:
        _add(tally.reshape(-1), values.reshape(-1), recommended, favourite, weights, np.uint64(2))
    else:
        _add(tally.reshape(-1), values.reshape(-1), recommended, favourite, weights, np.uint64(values.shape[1]))


@lean_kernel
def _add(
    tally: Floats, values: Floats, recommended: Ints, favourite: int | None, weights: Floats | None, arms: np.uint64
) -> None:
    width = arms + np.uint64(1)
    for world in range(np.uint64(recommended.size)):
        told, row, weight = np.uint64(recommended[world]), world * arms, 1.0
        own, sums, squares = values[row + told], told * width, (arms + told) * width
        if weights is not None:
            weight = weights[world]
            tally[squares + arms] += weight * (1 - weight)
        tally[sums + arms] += weight
        for arm in range(arms):
            difference = own - values[row + arm]
            tally[sums + arm] += weight * difference
            tally[squares + arm] += weight * difference * difference
        if favourite is not None:
            usual, leads = values[row + np.uint64(favourite)], squares + arms * width
            for arm in range(arms):
                tally[leads + arm] += weight * (values[row + arm] - usual) ** 2


def add_probabilities_to_tally(tally: Floats, values: Floats, probabilities: Floats, favourite: int | None) -> None:
    """As `add_to_tally`, where each world's recommendation is a row of `probabilities` [N, K]."""
    # Differences from one arm keep the sums of squares below from cancelling when all values are far from zero.
    leads = values - values[:, [favourite or 0]]
    weighted = probabilities * leads
    own, own_squares = weighted.sum(axis=0)[:, None], (weighted * leads).sum(axis=0)[:, None]
    lead_squares = probabilities.T @ leads**2
    others = ~np.eye(values.shape[1], dtype=bool)
    tally[SUM, :, :COUNT] += others * (own - probabilities.T @ leads)
    tally[SQUARES, :, :COUNT] += others * np.maximum(own_squares - 2 * weighted.T @ leads + lead_squares, 0)
    tally[SUM, :, COUNT] += probabilities.sum(axis=0)
    tally[SQUARES, :, COUNT] += (probabilities * (1 - probabilities)).sum(axis=0)
    if favourite is not None:
        tally[LEAD_SQUARES, :, :COUNT] += lead_squares


@lean_kernel
def sample_size(tally: Floats, told: int) -> float:
    """The number of worlds that were told `told`. For weighted worlds it is Kish's sum(p)^2 / sum(p^2)."""
    count, spread = tally[SUM, told, COUNT], tally[SQUARES, told, COUNT]
    # Where p is tiny, sum(p^2) is lost to rounding, and the floor then understates the size.
    return float(count * count / max(count - spread, 1e-12 * count) if spread else count)


@lean_kernel
def standard_error(tally: Floats, told: int, total: float, squares: float) -> float:
    """Of a mean over the worlds told `told`, given the sum and the sum of squares. It is 0 for a single world."""
    count, size = tally[SUM, told, COUNT], sample_size(tally, told)
    return math.sqrt(max(squares - total * total / count, 0.0) / (count * (size - 1))) if size > 1 else 0.0
