"""The best of independent arms of any kind, by quadrature on panels that each world gets for itself.

The panels are integrated from the top down, since that is where every CDF is known to be 1. This is accurate to 1e-7
or better, or to about 1e-3 where a density is known only as a table.
"""

import math

import numpy as np

from incentive_env.beliefs.best_arm.integral import CDF, LANES, LEAST_CDF, MASS_OVER_CDF, add_wins, normalise
from incentive_env.beliefs.best_arm.outlines import (
    ABOVE,
    BETA,
    DENSITY_TABLE,
    FIRST,
    FORM,
    NORMAL,
    POINT,
    SECOND,
    START,
    STOP,
    Tables,
    describe,
)
from incentive_env.beliefs.best_arm.panels import (
    DX,
    DZ,
    LOG_1MX,
    LOG_X,
    PARTIAL,
    PRODUCT,
    SAME,
    WEIGHTS,
    X0,
    X1,
    Z0,
    X,
    lay_panels,
    place_nodes,
)
from incentive_env.beliefs.grid import cdf_at
from incentive_env.beliefs.vector_math import exp
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import kernel, lean_kernel, vector_kernel

_PANELS_AT_ONCE = 16
_HUGE_SHAPE = 1e7


@kernel
def best_arms(tables: Tables, pulls: Ints, totals: Floats, mean: Floats, std: Floats) -> tuple[Floats, Floats]:
    """The chances [N, K] and the expected best mean [N]. The posterior `mean` and `std` are [N, K]."""
    (worlds, arms), width = pulls.shape, _PANELS_AT_ONCE * LANES
    chance, best = np.zeros((worlds, arms)), np.zeros(worlds)
    posteriors, cdfs = np.empty((ABOVE + 1, arms)), np.empty((arms, tables.grid.shape[1]))
    panels, nodes, rows = np.empty((4, tables.most_panels)), np.empty((6, width)), np.empty((arms, 2, width))
    slots, stops, reaches = np.arange(arms), np.empty(arms, np.int64), np.empty(arms, np.int64)
    mass, within, partial = np.empty(arms * width), np.empty(arms * width), PARTIAL.copy()
    for world in range(worlds):
        x, z = describe(tables, pulls[world], totals[world], mean[world], std[world], posteriors, cdfs)
        top = lay_panels(tables.grid, posteriors, x, z, panels, reaches)
        while top > 0:
            bottom = max(top - _PANELS_AT_ONCE, 0)
            place_nodes(panels, bottom, top, nodes)
            used = 0
            for arm in range(arms):
                stops[arm] = max(min(reaches[arm], top) - bottom, 0) * LANES
                if stops[arm]:
                    _fill_mass(
                        tables.grid, posteriors, cdfs, arm, panels[:, bottom:], nodes, mass[used : used + stops[arm]]
                    )
                    used += stops[arm]
            # One product gives the mass below each node within its panel, for all the arms.
            np.dot(mass[:used].reshape(-1, LANES), partial, within[:used].reshape(-1, LANES))
            for arm in range(arms - 1, -1, -1):
                used -= stops[arm]
                own = slice(used, used + stops[arm])
                posteriors[ABOVE, arm] = _sum_downwards(mass[own], within[own], posteriors[ABOVE, arm], rows[arm])
            best[world] += add_wins(nodes[X], rows, slots, 0, stops, nodes[PRODUCT], chance[world])
            top = bottom
        normalise(chance, best, world)
    return chance, best


@vector_kernel
def _fill_mass(
    grid: Floats, posteriors: Floats, cdfs: Floats, arm: int, panels: Floats, nodes: Floats, mass: Floats
) -> None:
    """The arm's `mass` at each of the first `nodes`, which are those of the first `panels`."""
    form, first, second = posteriors[FORM, arm], posteriors[FIRST, arm], posteriors[SECOND, arm]
    size = np.uint64(mass.size)
    if form == BETA:
        _beta_mass(first, second, nodes, size, mass)
    elif form == NORMAL:
        for node in range(size):
            score = (nodes[X, node] - first) / second
            mass[node] = nodes[DX, node] * exp(-score * score / 2) / (second * math.sqrt(math.tau))
    else:
        for panel in range(mass.size // LANES):
            offset, is_atom = panel * LANES, panels[X0, panel] == panels[X1, panel]
            is_atom &= math.isnan(panels[Z0, panel])
            _table_mass(grid, posteriors, cdfs, arm, panels[X0, panel], is_atom, nodes[DX, offset:], mass[offset:])


@vector_kernel
def _beta_mass(alpha: float, beta: float, nodes: Floats, size: np.uint64, mass: Floats) -> None:
    """In log-odds the density is x^alpha (1 - x)^beta / B(alpha, beta)."""
    dz, log_x, log_1mx = nodes[DZ], nodes[LOG_X], nodes[LOG_1MX]
    if min(alpha, beta) < _HUGE_SHAPE:
        log_beta = _log_beta(min(alpha, beta), max(alpha, beta))
        for node in range(size):
            mass[node] = dz[node] * exp(min(alpha * log_x[node] + beta * log_1mx[node] - log_beta, 40.0))
        return
    # Those terms would cancel to nothing but rounding error, and a cubic around the mode is all but exact.
    mode, precision, skew = math.log(alpha / beta), alpha * beta / (alpha + beta), (beta - alpha) / (alpha + beta)
    for node in range(size):
        away = min(max(log_x[node] - log_1mx[node] - mode, -1.0), 1.0)
        mass[node] = dz[node] * math.sqrt(precision / math.tau) * exp(-precision * away**2 * (1 / 2 + skew * away / 6))


@lean_kernel
def _log_beta(small: float, large: float) -> float:
    """log B(small, large). Stirling's series keeps two large log-gammas from cancelling."""
    if large < 1000:
        return math.lgamma(small) + math.lgamma(large) - math.lgamma(small + large)
    ratio = small - (large - 0.5) * math.log1p(small / large) - small * math.log(small + large)
    return math.lgamma(small) + ratio + small / (12 * large * (small + large))


@lean_kernel
def _table_mass(
    grid: Floats, posteriors: Floats, cdfs: Floats, arm: int, x: float, is_atom: bool, dx: Floats, mass: Floats
) -> None:
    """For a table or a point, in the one panel that starts at x."""
    form, start, stop, atom = posteriors[FORM, arm], int(posteriors[START, arm]), int(posteriors[STOP, arm]), 0.0
    if form == DENSITY_TABLE:
        below = cdf_at(grid, cdfs[arm], start, stop, x)
        for i in range(LANES):
            x += dx[i]
            mass[i] = max(cdf_at(grid, cdfs[arm], start, stop, x) - below, 0.0)
            below += mass[i]
        return
    if is_atom and form == POINT:
        atom = 1.0
    elif is_atom:
        near = SAME * abs(x) + 1e-300
        atom = cdf_at(grid, cdfs[arm], start, stop, x + near) - cdf_at(grid, cdfs[arm], start, stop, x - near)
    for i in range(LANES):
        mass[i] = atom * WEIGHTS[i]


@vector_kernel
def _sum_downwards(mass: Floats, within: Floats, above: float, row: Floats) -> float:
    """Fill in an arm's `row`, given the mass `above` its panels. Returns the mass above their bottom."""
    ratio, cdf = row[MASS_OVER_CDF], row[CDF]
    for panel in range(mass.size // LANES - 1, -1, -1):
        first = np.uint64(panel * LANES)
        for i in range(np.uint64(LANES)):
            above += mass[first + i]
        for i in range(np.uint64(LANES)):
            cdf[first + i] = 1 - above
    for node in range(mass.size):
        cdf[node] = below = max(cdf[node] + within[node], LEAST_CDF)
        ratio[node] = mass[node] / below
    return above
