"""The best of independent arms of any kind, on Gauss-Legendre panels that are fitted to each world's posteriors.

Nothing below the highest of the arms' lower ends can be the best mean. Panels are laid from there upwards, each as wide
as the narrowest arm that still reaches it allows, so their number does not grow with the pulls. Where a Beta arm
reaches, a panel is even in the log-odds z. An atom gets a panel of no width, and integrating across that splits ties.
CDFs are then summed from the top down, where they are known to be 1.

This is accurate to 1e-7 or better, or to about 1e-3 where a density is known only as a table.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from incentive_env.beliefs.best_arm.integral import CDF, LANES, LEAST_CDF, MASS_OVER_CDF, add_wins, normalise
from incentive_env.beliefs.grid import LOW, RUNGS, Ladder, cdf_at, fill_cdf, make_ladder, quantile_from
from incentive_env.beliefs.mesh import gauss_legendre
from incentive_env.beliefs.priors import Beta, Discrete, Noiseless, Normal, Prior
from incentive_env.beliefs.vector_math import exp, log1p
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import kernel, lean_kernel, vector_kernel

_NODES, _WEIGHTS, _PARTIAL = gauss_legendre(LANES)
# A panel spans this many standard deviations, and a posterior ends where its log density has fallen by this much.
_WIDTH, _FALL = 6.0, 22.0
# Atoms that differ by less than this share of their size are the same: a noiseless arm's mean carries rounding error.
_SAME = 1e-10
_PANELS_AT_ONCE = 16
_HUGE_SHAPE = 1e7
_BELOW_ONE = 1 - 2.0**-53

# The forms of a posterior. A table is a density, or a list of atoms, on a grid.
_BETA, _NORMAL, _DENSITY_TABLE, _ATOM_TABLE, _POINT = range(5)
# One world's posteriors, as rows with a column for each arm. The parameters are two shapes, or a mean and a std.
_FORM, _FIRST, _SECOND, _LOW, _HIGH, _Z_HIGH, _START, _STOP, _NEXT_ATOM, _ABOVE = range(10)
# Its panels, as rows with a column for each. One that is even in x has NaN for z.
_X0, _X1, _Z0, _Z1 = range(4)
# The nodes of a few panels, as rows.
_X, _DX, _DZ, _LOG_X, _LOG_1MX, _PRODUCT = range(6)


class Tables(NamedTuple):
    """The priors, as kernels read them."""

    forms: Ints  # [K]
    bernoulli: Ints  # [K]
    shapes: Floats  # [K, 2] of the Beta priors
    spans: Floats  # [K, 2 rungs]: each table's ladder in `grid`
    grid: Floats
    most_panels: int


def make_tables(priors: Sequence[Prior], most_pulls: int) -> Tables:
    forms = np.array([_form(prior) for prior in priors])
    shapes = np.array([(prior.alpha, prior.beta) if isinstance(prior, Beta) else (0.0, 0.0) for prior in priors])
    spans, grids = np.zeros((len(priors), 2 * len(RUNGS))), [np.empty((6, 0))]
    for prior in {prior for prior in priors if _form(prior) in (_DENSITY_TABLE, _ATOM_TABLE)}:
        ladder = make_ladder(prior, most_pulls) if prior.bernoulli else _fixed_ladder(prior)
        spans[[other == prior for other in priors]] = ladder.spans + sum(grid.shape[1] for grid in grids)
        grids.append(ladder.grid)
    most_panels = 256 + 64 * len(priors) + 2 * sum(prior.atoms.size for prior in priors)
    bernoulli = np.array([prior.bernoulli for prior in priors], np.int64)
    return Tables(forms, bernoulli, shapes, spans, np.hstack(grids), most_panels)


def _form(prior: Prior) -> int:
    if isinstance(prior.shape if isinstance(prior, Noiseless) else prior, Normal):
        return _NORMAL
    return _BETA if isinstance(prior, Beta) else _ATOM_TABLE if prior.atoms.size else _DENSITY_TABLE


def _fixed_ladder(prior: Prior) -> Ladder:
    """The table of an arm that is not Bernoulli, which is read only before its first pull."""
    if isinstance(prior, Discrete):
        low, high, mass = prior.atoms, prior.atoms, prior.probabilities
    else:
        uniform = isinstance(prior, Noiseless) and prior.shape == Beta(1, 1)
        levels = np.sin(np.linspace(0, math.pi / 2, 2 if uniform else 513)) ** 2
        ends = prior.quantile(levels)
        low, high, mass = ends[:-1], ends[1:], np.diff(levels)
    grid = np.array([(low + high) / 2, 0 * mass, 0 * mass, np.log(mass), low, high])
    return Ladder(grid, np.tile([0.0, mass.size], len(RUNGS)))


@kernel
def best_arms(tables: Tables, pulls: Ints, totals: Floats, mean: Floats, std: Floats) -> tuple[Floats, Floats]:
    """The chances [N, K] and the expected best mean [N]. The posterior `mean` and `std` are [N, K]."""
    (worlds, arms), width = pulls.shape, _PANELS_AT_ONCE * LANES
    chance, best = np.zeros((worlds, arms)), np.zeros(worlds)
    posteriors, cdfs = np.empty((_ABOVE + 1, arms)), np.empty((arms, tables.grid.shape[1]))
    panels, nodes, rows = np.empty((4, tables.most_panels)), np.empty((6, width)), np.empty((arms, 2, width))
    slots, stops, reaches = np.arange(arms), np.empty(arms, np.int64), np.empty(arms, np.int64)
    for world in range(worlds):
        x, z = _describe(tables, pulls[world], totals[world], mean[world], std[world], posteriors, cdfs)
        top = _lay_panels(tables.grid, posteriors, x, z, panels, reaches)
        while top > 0:
            bottom = max(top - _PANELS_AT_ONCE, 0)
            _place_nodes(panels, bottom, top, nodes)
            for arm in range(arms):
                reach = min(reaches[arm], top)
                stops[arm] = max(reach - bottom, 0) * LANES
                if reach > bottom:
                    _fill_mass(
                        tables.grid, posteriors, cdfs, arm, panels, bottom, reach, nodes, rows[arm, MASS_OVER_CDF]
                    )
                    posteriors[_ABOVE, arm] = _sum_downwards(rows[arm], reach - bottom, posteriors[_ABOVE, arm])
            best[world] += add_wins(nodes[_X], rows, slots, 0, stops, nodes[_PRODUCT], chance[world])
            top = bottom
        normalise(chance, best, world)
    return chance, best


@lean_kernel
def _logit(x: float) -> float:
    return -math.inf if x <= 0 else math.inf if x >= 1 else math.log(x / (1 - x))


@lean_kernel
def _expit(z: float) -> float:
    """It stops short of 1, so that an atom at 1 stays above every Beta arm."""
    return min(1 / (1 + math.exp(-z)), _BELOW_ONE)


@lean_kernel
def _beta_end(alpha: float, beta: float) -> float:
    """The log-odds above which Beta(alpha, beta) has no mass to speak of, by Bernstein's inequality if that applies."""
    strength = alpha + beta
    distance = (math.sqrt(2 * _FALL * alpha * beta / strength) + _FALL * max(beta - alpha, 0.0) / strength) / beta
    if distance < 0.9:
        return math.log((alpha / beta + distance) / (1 - distance))
    return math.log(strength / beta) + math.sqrt(2 * _FALL / beta) + _FALL / beta


@lean_kernel
def _describe(
    tables: Tables, pulls: Ints, totals: Floats, mean: Floats, std: Floats, posteriors: Floats, cdfs: Floats
) -> tuple[float, float]:
    """Fill in one world's `posteriors`, and the `cdfs` of its tables. Returns the highest lower end, as x and as z."""
    floor = z_floor = -math.inf
    for arm in range(pulls.size):
        form, first, second = tables.forms[arm], mean[arm], std[arm]
        low, high = first - math.sqrt(2 * _FALL) * second, first + math.sqrt(2 * _FALL) * second
        if form == _BETA:
            first, second = tables.shapes[arm, 0] + totals[arm], tables.shapes[arm, 1] + (pulls[arm] - totals[arm])
            posteriors[_Z_HIGH, arm], z_floor = _beta_end(first, second), max(z_floor, -_beta_end(second, first))
            low, high = 0.0, 1.0
        elif second <= 1e-13 * abs(first):
            form, low, high = _POINT, first, first
        elif form != _NORMAL:
            successes, count = totals[arm] * tables.bernoulli[arm], pulls[arm] * tables.bernoulli[arm]
            start, stop = fill_cdf(tables.grid, tables.spans[arm], successes, count - successes, cdfs[arm])
            low, lowest = quantile_from(tables.grid, cdfs[arm], start, start, 1e-12)
            high, _ = quantile_from(tables.grid, cdfs[arm], start, lowest, 1 - 1e-12)
            posteriors[_START, arm], posteriors[_STOP, arm], posteriors[_NEXT_ATOM, arm] = start, stop, lowest
        posteriors[_FORM, arm], posteriors[_FIRST, arm], posteriors[_SECOND, arm] = form, first, second
        posteriors[_LOW, arm], posteriors[_HIGH, arm], posteriors[_ABOVE, arm] = low, high, 0.0
        floor = max(floor, low)
    if z_floor > _logit(floor):
        return _expit(z_floor), z_floor
    return floor, _logit(floor)


@lean_kernel
def _beta_step(z: float, strength: float) -> float:
    """The width in log-odds of a panel that starts at z, if the narrowest Beta arm there is worth `strength` pulls.

    A likelihood's standard deviation is 1 / sqrt(n x (1 - x)). Past x = 1 / n a density is a plain exponential in z,
    and panels may double as they go outwards.
    """
    deviations = _WIDTH * 2 * math.cosh(min(abs(z), 700.0) / 2) / math.sqrt(strength)
    into_tail = max(abs(z) - math.log(strength), 0.0)
    return min(deviations, 2.5 + into_tail) if z > 0 else min(2 * math.log1p(deviations / 2), 2.5 + into_tail / 2)


@lean_kernel
def _lay_panels(grid: Floats, posteriors: Floats, x: float, z: float, panels: Floats, reaches: Ints) -> int:
    """Lay `panels` from (x, z) upwards, and return their number. Arm a has mass in the first `reaches[a]` of them."""
    # The largest of many means is narrower than any one of them.
    crowding, count = math.sqrt(max(math.log(reaches.size), 1.0)), 0
    for arm in range(reaches.size):
        reaches[arm] = 0
    while True:
        assert count < panels.shape[1] - 2
        for arm in range(reaches.size):
            if _passes_atom(grid, posteriors, arm, x, count == 0):
                panels[_X0, count], panels[_X1, count], panels[_Z0, count] = x, x, math.nan
                reaches[arm] = count + 1
        count = max(count, _most(reaches))
        strength, next_x = 0.0, math.inf
        for arm in range(reaches.size):
            if posteriors[_FORM, arm] == _BETA and z < posteriors[_Z_HIGH, arm]:
                strength = max(strength, posteriors[_FIRST, arm] + posteriors[_SECOND, arm], 16.0)
                reaches[arm] = count + 1
            elif posteriors[_FORM, arm] != _BETA and x < _top(posteriors, arm):
                next_x = min(next_x, _next_edge(grid, posteriors, arm, x, crowding))
                reaches[arm] = count + 1
        if strength == 0 and next_x == math.inf:
            break
        panels[_X0, count], panels[_Z0, count] = x, z if strength else math.nan
        next_z = z + _beta_step(z, strength * crowding**2) if strength else math.inf
        x, z = (_expit(next_z), next_z) if strength and _expit(next_z) < next_x else (next_x, max(_logit(next_x), z))
        panels[_X1, count], panels[_Z1, count] = x, z
        count += 1
    return count


@lean_kernel
def _top(posteriors: Floats, arm: int) -> float:
    """Panels stop here. A last atom has been counted by then, if they came within rounding of it."""
    high = posteriors[_HIGH, arm]
    return float(high - _SAME * abs(high) if posteriors[_FORM, arm] == _ATOM_TABLE else high)


@lean_kernel
def _most(values: Ints) -> int:
    most = 0
    for value in values:
        most = max(most, value)
    return most


@lean_kernel
def _passes_atom(grid: Floats, posteriors: Floats, arm: int, x: float, at_floor: bool) -> bool:
    """Whether the arm has an atom at x. Its next atom is then the first above x."""
    if posteriors[_FORM, arm] == _POINT:
        return bool(at_floor and posteriors[_HIGH, arm] >= x - _SAME * abs(x))
    found = False
    while posteriors[_FORM, arm] == _ATOM_TABLE and posteriors[_NEXT_ATOM, arm] < posteriors[_STOP, arm]:
        atom = grid[LOW, int(posteriors[_NEXT_ATOM, arm])]
        if atom > x + _SAME * abs(x):
            break
        found = atom >= x - _SAME * abs(x)
        posteriors[_NEXT_ATOM, arm] += 1
    return found


@lean_kernel
def _next_edge(grid: Floats, posteriors: Floats, arm: int, x: float, crowding: float) -> float:
    """The furthest that a panel from x may reach, for an arm that is not Beta and has mass above x."""
    if posteriors[_FORM, arm] == _NORMAL:
        return float(x + _WIDTH * posteriors[_SECOND, arm] / crowding)
    if posteriors[_FORM, arm] == _ATOM_TABLE:
        return float(grid[LOW, int(min(posteriors[_NEXT_ATOM, arm], posteriors[_STOP, arm] - 1))])
    return float(min(x + (posteriors[_HIGH, arm] - posteriors[_LOW, arm]) / (4 * crowding), posteriors[_HIGH, arm]))


@vector_kernel
def _place_nodes(panels: Floats, bottom: int, top: int, nodes: Floats) -> None:
    for panel in range(bottom, top):
        first = np.uint64((panel - bottom) * LANES)
        x, width = panels[_X0, panel], panels[_X1, panel] - panels[_X0, panel]
        if math.isnan(panels[_Z0, panel]):
            for i in range(np.uint64(LANES)):
                nodes[_X, first + i], nodes[_DX, first + i] = x + width * _NODES[i], width * _WEIGHTS[i]
                nodes[_DZ, first + i] = nodes[_LOG_X, first + i] = 0.0
        else:
            start, width = panels[_Z0, panel], panels[_Z1, panel] - panels[_Z0, panel]
            for i in range(np.uint64(LANES)):
                nodes[_LOG_X, first + i], nodes[_DZ, first + i] = start + width * _NODES[i], width * _WEIGHTS[i]
    # So far _LOG_X holds z. Only nodes with a dz are even in it, and they come first, but for atoms among them.
    x, dx, dz, log_x, log_1mx = nodes[_X], nodes[_DX], nodes[_DZ], nodes[_LOG_X], nodes[_LOG_1MX]
    for node in range(np.uint64((top - bottom) * LANES)):
        z = log_x[node]
        odds = exp(-abs(z))
        log_sum, nearer = log1p(odds), 1 / (1 + odds)
        log_x[node], log_1mx[node] = min(z, 0.0) - log_sum, min(-z, 0.0) - log_sum
        x[node] = (nearer if z > 0 else odds * nearer) if dz[node] > 0 else x[node]
        dx[node] = dz[node] * odds * nearer * nearer if dz[node] > 0 else dx[node]


@vector_kernel
def _fill_mass(
    grid: Floats,
    posteriors: Floats,
    cdfs: Floats,
    arm: int,
    panels: Floats,
    bottom: int,
    top: int,
    nodes: Floats,
    mass: Floats,
) -> None:
    """The arm's `mass` at each node of panels bottom..top."""
    form, first, second = posteriors[_FORM, arm], posteriors[_FIRST, arm], posteriors[_SECOND, arm]
    size = np.uint64((top - bottom) * LANES)
    if form == _BETA:
        _beta_mass(first, second, nodes, size, mass)
    elif form == _NORMAL:
        for node in range(size):
            score = (nodes[_X, node] - first) / second
            mass[node] = nodes[_DX, node] * exp(-score * score / 2) / (second * math.sqrt(math.tau))
    else:
        for panel in range(bottom, top):
            offset, is_atom = (panel - bottom) * LANES, panels[_X0, panel] == panels[_X1, panel]
            is_atom &= math.isnan(panels[_Z0, panel])
            _table_mass(grid, posteriors, cdfs, arm, panels[_X0, panel], is_atom, nodes[_DX, offset:], mass[offset:])


@vector_kernel
def _beta_mass(alpha: float, beta: float, nodes: Floats, size: np.uint64, mass: Floats) -> None:
    """In log-odds the density is x^alpha (1 - x)^beta / B(alpha, beta)."""
    dz, log_x, log_1mx = nodes[_DZ], nodes[_LOG_X], nodes[_LOG_1MX]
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
    form, start, stop, atom = posteriors[_FORM, arm], int(posteriors[_START, arm]), int(posteriors[_STOP, arm]), 0.0
    if form == _DENSITY_TABLE:
        below = cdf_at(grid, cdfs[arm], start, stop, x)
        for i in range(LANES):
            x += dx[i]
            mass[i] = max(cdf_at(grid, cdfs[arm], start, stop, x) - below, 0.0)
            below += mass[i]
        return
    if is_atom and form == _POINT:
        atom = 1.0
    elif is_atom:
        near = _SAME * abs(x) + 1e-300
        atom = cdf_at(grid, cdfs[arm], start, stop, x + near) - cdf_at(grid, cdfs[arm], start, stop, x - near)
    for i in range(LANES):
        mass[i] = atom * _WEIGHTS[i]


@vector_kernel
def _sum_downwards(row: Floats, panels: int, above: float) -> float:
    """Turn the masses in `row` into its two rows, given the mass `above` them. Returns the mass above their bottom."""
    mass, cdf = row[MASS_OVER_CDF], row[CDF]
    for panel in range(panels - 1, -1, -1):
        first = np.uint64(panel * LANES)
        for j in range(np.uint64(LANES)):
            above += mass[first + j]
        for i in range(np.uint64(LANES)):
            below = 1 - above
            for j in range(np.uint64(LANES)):
                below += mass[first + j] * _PARTIAL[j, i]
            cdf[first + i] = max(below, LEAST_CDF)
    for node in range(np.uint64(panels * LANES)):
        mass[node] /= cdf[node]
    return above
