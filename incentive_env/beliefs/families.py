"""Independent priors as plain arrays, and the kernels that turn an arm's pulls and total reward into its posterior."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from incentive_env.beliefs.grid import RUNGS, grid_moments, make_ladder, mean_table
from incentive_env.beliefs.priors import Beta, Normal, Prior
from incentive_env.support.arrays import Floats, Index, Ints
from incentive_env.support.kernels import kernel, lean_kernel

# The columns of `Families.arms`. An arm's posterior mean is (OFFSET + total) / (STRENGTH + pulls), unless its STRENGTH
# is 0. It is then looked up in a table, or summed over the arm's ladder of grids, whose spans fill the last columns.
OFFSET, STRENGTH, NOISE, PRIOR_VARIANCE, TABLE_START, TABLE_DEPTH, SPANS = range(7)
#: The NOISE of Bernoulli rewards.
BERNOULLI = -1.0
# To within rounding, a prior of this strength is never moved, and one of its inverse is forgotten after one pull.
_IMMOVABLE = 2.0**500


class Families(NamedTuple):
    """K priors as plain arrays, for kernels: `arms` has a row for each, and points into `grids` and `tables`.

    With conjugate arms alone those two are None, and Numba leaves out the code that uses them.
    """

    arms: Floats
    grids: Floats | None
    tables: Floats | None


def rewards_only(priors: Sequence[Prior]) -> Families:
    """Arms that can be pulled, but whose posteriors all come out as NaN."""
    arms = np.full((len(priors), SPANS + 2 * len(RUNGS)), np.nan)
    arms[:, NOISE] = [BERNOULLI if prior.noise is None else prior.noise for prior in priors]
    return Families(arms, None, None)


def make_families(priors: Sequence[Prior], most_pulls: int) -> Families:
    arms, grids, tables = rewards_only(priors).arms, [np.empty((6, 0))], [np.empty(0)]
    first_arm: dict[Prior, int] = {}
    for arm, (row, prior) in enumerate(zip(arms, priors, strict=True)):
        row[PRIOR_VARIANCE] = prior.std**2
        if first_arm.setdefault(prior, arm) != arm:
            row[:] = arms[first_arm[prior]]
        elif isinstance(prior, Beta):
            row[OFFSET], row[STRENGTH] = prior.alpha, prior.alpha + prior.beta
        elif isinstance(prior, Normal):
            row[OFFSET], row[STRENGTH] = prior.mean * prior.strength, prior.strength
        elif not prior.bernoulli or prior.std == 0:
            row[STRENGTH] = 1 / _IMMOVABLE if prior.noise == 0 else _IMMOVABLE
            row[OFFSET] = prior.mean * row[STRENGTH]
        else:
            grid, spans = make_ladder(prior, most_pulls)
            # A few atoms are quicker to sum than to look up, and may rule some states out.
            depth = min(most_pulls + 1, RUNGS[0]) if grid.shape[1] > 4 else -1
            row[STRENGTH], row[TABLE_START], row[TABLE_DEPTH] = 0, sum(map(len, tables)), depth
            row[SPANS:] = spans + sum(grid.shape[1] for grid in grids)
            grids.append(grid)
            tables.append(mean_table(grid, spans, depth))
    return Families(arms, np.hstack(grids), np.concatenate(tables)) if len(grids) > 1 else Families(arms, None, None)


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
        return grid_moments(grids, arms[arm, SPANS:], total, pulls - total)[0]
    # Adding and taking away a tiny number clears the trace that an extreme strength leaves on a mean of 0.
    return float((arms[arm, OFFSET] + total) / (arms[arm, STRENGTH] + pulls) + 1e-100 - 1e-100)


@lean_kernel
def _variance(
    arms: Floats, grids: Floats | None, tables: Any, arm: Index, pulls: float, total: float, mean: float
) -> float:
    if grids is not None and arms[arm, STRENGTH] == 0:
        if pulls < arms[arm, TABLE_DEPTH]:
            return max(mean * (_mean(arms, grids, tables, arm, pulls + 1, total + 1) - mean), 0.0)
        return grid_moments(grids, arms[arm, SPANS:], total, pulls - total)[1]
    if arms[arm, STRENGTH] == _IMMOVABLE:
        return 0.0
    if arms[arm, NOISE] == BERNOULLI:
        return float(mean * (1 - mean) / (arms[arm, STRENGTH] + pulls + 1))
    if arms[arm, NOISE] == 0:
        return float(arms[arm, PRIOR_VARIANCE] * (pulls == 0))
    return float(arms[arm, NOISE] ** 2 / (arms[arm, STRENGTH] + pulls))


@kernel
def fill_moments(families: Families, pulls: Ints, totals: Floats, spread: bool, out: Floats) -> None:
    """Write the posterior means into `out` [N, K], or with `spread` the standard deviations."""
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
