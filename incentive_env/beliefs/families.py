"""The priors as plain arrays, and the kernels that turn an arm's pulls and total reward into its posterior."""

import math
from typing import Any, NamedTuple

import numpy as np

from incentive_env.beliefs.grid import grid_moments
from incentive_env.support.arrays import Floats, Index, Ints
from incentive_env.support.kernels import kernel, lean_kernel

# The columns of `Families.arms`. A conjugate arm's posterior mean is (OFFSET + total) / (STRENGTH + pulls).
# STRENGTH is 0 for an arm on a grid, and NOISE is 0 for Bernoulli rewards.
OFFSET, STRENGTH, NOISE, GRID_START, GRID_STOP, TABLE_START, TABLE_DEPTH = range(7)


class Families(NamedTuple):
    """K priors as plain arrays, for kernels: `arms` is [K, 7], and points into `grids` and `tables`.

    With conjugate arms alone those two are None, and Numba leaves out the code that uses them.
    """

    arms: Floats
    grids: Floats | None
    tables: Floats | None


@lean_kernel
def posterior_mean(families: Families, arm: Index, pulls: float, total: float) -> float:
    return _mean(families.arms, families.grids, families.tables, arm, pulls, total)


@lean_kernel
def posterior_variance(families: Families, arm: Index, pulls: float, total: float, mean: float) -> float:
    return _variance(families.arms, families.grids, families.tables, arm, pulls, total, mean)


@lean_kernel
def _mean(arms: Floats, grids: Floats | None, tables: Any, arm: Index, pulls: float, total: float) -> float:
    if grids is not None and arms[arm, STRENGTH] == 0:
        if pulls <= arms[arm, TABLE_DEPTH]:
            return float(tables[int(arms[arm, TABLE_START] + pulls * (pulls + 1) / 2 + total)])
        return grid_moments(grids, int(arms[arm, GRID_START]), int(arms[arm, GRID_STOP]), total, pulls - total)[0]
    return float((arms[arm, OFFSET] + total) / (arms[arm, STRENGTH] + pulls))


@lean_kernel
def _variance(
    arms: Floats, grids: Floats | None, tables: Any, arm: Index, pulls: float, total: float, mean: float
) -> float:
    if grids is not None and arms[arm, STRENGTH] == 0:
        if pulls < arms[arm, TABLE_DEPTH]:
            return max(mean * (_mean(arms, grids, tables, arm, pulls + 1, total + 1) - mean), 0.0)
        return grid_moments(grids, int(arms[arm, GRID_START]), int(arms[arm, GRID_STOP]), total, pulls - total)[1]
    if arms[arm, NOISE] > 0:
        return float(arms[arm, NOISE] ** 2 / (arms[arm, STRENGTH] + pulls))
    return float(mean * (1 - mean) / (arms[arm, STRENGTH] + pulls + 1))


@kernel
def fill_moments(families: Families, pulls: Ints, totals: Floats, spread: bool, out: Floats) -> None:
    for world in range(pulls.shape[0]):
        for arm in range(pulls.shape[1]):
            count, total = float(pulls[world, arm]), totals[world, arm]
            mean = posterior_mean(families, arm, count, total)
            out[world, arm] = math.sqrt(posterior_variance(families, arm, count, total, mean)) if spread else mean


@kernel
def shift_and_scale(arms: Floats, pulls: Ints, totals: Floats, z: Floats) -> None:
    """Replace each `z` [N, K] with the point that many standard deviations above a Gaussian posterior's mean."""
    # Rows are taken many at a time, since only a long flat loop compiles to vector instructions.
    width = len(arms) * min(len(z), 64)
    priors = np.empty((NOISE + 1, width))
    for i in range(width):
        for column in range(NOISE + 1):
            priors[column, i] = arms[i % len(arms), column]
    for start in range(0, z.size, max(width, 1)):
        counts, sums, points = pulls.ravel()[start:], totals.ravel()[start:], z.ravel()[start : start + width]
        for i in range(points.size):
            weight = priors[STRENGTH, i] + counts[i]
            points[i] = (priors[OFFSET, i] + sums[i] + priors[NOISE, i] * math.sqrt(weight) * points[i]) / weight
