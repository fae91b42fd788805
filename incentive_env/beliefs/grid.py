"""Posteriors of a Bernoulli arm whose prior is a set of weighted points: atoms, or quadrature nodes.

A grid is [6, G], with the rows named below. After s successes and f failures, point g has weight proportional to
exp(LOG_WEIGHT[g] + s LOG_X[g] + f LOG_1MX[g]), spread evenly over LOW[g]..HIGH[g].

A posterior narrows as its pulls grow, so a prior has a ladder of ever finer grids, laid end to end. A state uses the
coarsest one that resolves it, and only the points that its likelihood leaves any weight. Its cost is then the same
after a hundred million pulls as after a few thousand.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from incentive_env.beliefs.mesh import make_mesh
from incentive_env.beliefs.priors import Prior
from incentive_env.beliefs.vector_math import exp
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import kernel, lean_kernel, vector_kernel

X, LOG_X, LOG_1MX, LOG_WEIGHT, LOW, HIGH = range(6)
#: The most pulls that each rung of a ladder resolves.
RUNGS = (2**11, 2**16, 2**21, 2**26, 2**30, 2**34)
_NEGLIGIBLE = -40.0
# Up to this many points, it is quicker to visit them all than to search among them.
_FEW_POINTS = 32

# The posterior mean and variance; then m and p, where the evidence is m e^p.
Moments = tuple[float, float, float, float]


class Ladder(NamedTuple):
    """Rung r is columns `spans[2 r]` to `spans[2 r + 1]` of `grid`."""

    grid: Floats
    spans: Floats


@lru_cache(maxsize=64)
def make_grid(prior: Prior, pulls: int) -> Floats:
    """The grid of `prior`, fine enough for `pulls` pulls."""
    mesh = make_mesh([prior], max(pulls + 7 * min(pulls, RUNGS[2]), 4096))
    logs = prior.log_weights(mesh)
    if prior.atoms.size:
        x, logs = prior.atoms, np.log(np.exp(logs).sum(axis=1))
        return np.array([x, mesh.log_x[:, 0], mesh.log_1mx[:, 0], logs, x, x])
    low, high = np.clip(mesh.cells, *prior.support)
    return np.ascontiguousarray(np.array([mesh.x, mesh.log_x, mesh.log_1mx, logs, low, high])[:, np.isfinite(logs)])


def make_ladder(prior: Prior, most_pulls: int) -> Ladder:
    """The grids of `prior` for up to `most_pulls` pulls. Rungs beyond that repeat the last."""
    depths = [0 if prior.atoms.size else min(rung, most_pulls) for rung in RUNGS]
    grids = {depth: make_grid(prior, depth) for depth in depths}
    stops = dict(zip(grids, np.cumsum([grid.shape[1] for grid in grids.values()]), strict=True))
    spans = [(stops[depth] - grids[depth].shape[1], stops[depth]) for depth in depths]
    return Ladder(np.hstack(list(grids.values())), np.array(spans, float).ravel())


@lean_kernel
def _log_likelihood(grid: Floats, point: int, successes: float, failures: float) -> float:
    return float(successes * grid[LOG_X, np.uint64(point)] + failures * grid[LOG_1MX, np.uint64(point)])


@lean_kernel
def _window(grid: Floats, spans: Floats, successes: float, failures: float) -> tuple[int, int]:
    """The first point that keeps any weight, and the one after the last."""
    rung = 0
    for depth in RUNGS[:-1]:
        rung += successes + failures > depth
    start, stop = int(spans[2 * rung]), int(spans[2 * rung + 1])
    if stop - start <= _FEW_POINTS:
        return start, stop
    # The likelihood rises to a crest and then falls, so bisection finds the crest and both ends.
    low, high = start, stop - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if grid[X, middle] * (successes + failures) < successes else (low, middle)
    higher = _log_likelihood(grid, high, successes, failures) > _log_likelihood(grid, low, successes, failures)
    crest = high if higher else low
    least = _log_likelihood(grid, crest, successes, failures) + grid[LOG_WEIGHT, crest] + _NEGLIGIBLE
    first = _last_above(grid, successes, failures, least, crest, start - 1)
    return first, _last_above(grid, successes, failures, least, crest, stop) + 1


@lean_kernel
def _last_above(grid: Floats, successes: float, failures: float, least: float, inside: int, outside: int) -> int:
    while abs(outside - inside) > 1:
        middle = (inside + outside) // 2
        above = _log_likelihood(grid, middle, successes, failures) >= least
        inside, outside = (middle, outside) if above else (inside, middle)
    return inside


@vector_kernel
def peak_log_weight(grid: Floats, start: int, stop: int, successes: float, failures: float) -> tuple[float, float]:
    """The highest log weight among points start..stop, and where it stands."""
    peak, mode = -math.inf, 0.0
    for point in range(start, stop):
        log = grid[LOG_WEIGHT, np.uint64(point)] + _log_likelihood(grid, point, successes, failures)
        if log > peak:
            peak, mode = log, grid[X, np.uint64(point)]
    return peak, mode


@lean_kernel
def relative_weight(grid: Floats, point: int, successes: float, failures: float, peak: float) -> float:
    # Rounding could lift the peak's own log above 0, by a great deal if it stands for the log of zero.
    log = min(grid[LOG_WEIGHT, np.uint64(point)] + _log_likelihood(grid, point, successes, failures) - peak, 0.0)
    return exp(log) if log > _NEGLIGIBLE else 0.0


@vector_kernel
def _moments(grid: Floats, start: int, stop: int, successes: float, failures: float) -> Moments:
    peak, mode = peak_log_weight(grid, start, stop, successes, failures)
    mass = first = second = 0.0
    for point in range(start, stop):
        weight, offset = relative_weight(grid, point, successes, failures, peak), grid[X, np.uint64(point)] - mode
        mass += weight
        first += weight * offset
        second += weight * offset * offset
    return mode + first / mass, max(second / mass - (first / mass) ** 2, 0.0), mass, peak


@kernel
def grid_moments(grid: Floats, spans: Floats, successes: float, failures: float) -> Moments:
    start, stop = _window(grid, spans, successes, failures)
    return _moments(grid, start, stop, successes, failures)


@kernel
def grid_log_evidence(grid: Floats, spans: Floats, pulls: Ints, totals: Floats) -> Floats:
    """In each of N states."""
    logs = np.empty(pulls.size)
    for state in range(pulls.size):
        _, _, mass, peak = grid_moments(grid, spans, totals[state], pulls[state] - totals[state])
        logs[state] = peak + math.log(mass)
    return logs


@kernel
def mean_table(grid: Floats, spans: Floats, depth: int) -> Floats:
    """Posterior means m(s, f) for s + f <= depth, at index n (n + 1) / 2 + s where n = s + f.

    Only the last row needs the grid: m(s, f) = m(s, f + 1) / (m(s, f + 1) + 1 - m(s + 1, f)).
    """
    table = np.empty((depth + 1) * (depth + 2) // 2)
    for pulls in range(depth, -1, -1):
        row = pulls * (pulls + 1) // 2
        for s in range(pulls + 1):
            if pulls == depth:
                table[row + s] = grid_moments(grid, spans, float(s), float(pulls - s))[0]
            else:
                after_failure, after_success = table[row + pulls + 1 + s], table[row + pulls + 2 + s]
                table[row + s] = after_failure / (after_failure + (1 - after_success))
    return table


@kernel
def fill_cdf(grid: Floats, spans: Floats, successes: float, failures: float, cdf: Floats) -> tuple[int, int]:
    """Returns the posterior's window, start..stop. Inside it, `cdf` [G] gets the probability up to each point's end."""
    start, stop = _window(grid, spans, successes, failures)
    peak, mass = peak_log_weight(grid, start, stop, successes, failures)[0], 0.0
    for point in range(start, stop):
        cdf[np.uint64(point)] = relative_weight(grid, point, successes, failures, peak)
    for point in range(start, stop):
        cdf[np.uint64(point)] = mass = mass + cdf[np.uint64(point)]
    for point in range(start, stop):
        cdf[np.uint64(point)] /= mass
    return start, stop


@lean_kernel
def quantile_from(grid: Floats, cdf: Floats, start: int, point: int, q: float) -> tuple[float, int]:
    """The `q` quantile, and the point that holds it. The search runs upwards from `point`."""
    q = max(q, 1e-300)
    while cdf[point] < q:
        point += 1
    before = cdf[point - 1] if point > start else 0.0
    return grid[LOW, point] + (q - before) / (cdf[point] - before) * (grid[HIGH, point] - grid[LOW, point]), point


@lean_kernel
def cdf_at(grid: Floats, cdf: Floats, start: int, stop: int, x: float) -> float:
    """P(mu <= x), from what `fill_cdf` gave."""
    low, high = start - 1, stop
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if grid[HIGH, middle] <= x else (low, middle)
    below = cdf[low] if low >= start else 0.0
    if high == stop or x <= grid[LOW, high]:
        return float(below)
    return float(below + (cdf[high] - below) * (x - grid[LOW, high]) / (grid[HIGH, high] - grid[LOW, high]))


@kernel
def grid_quantiles(grid: Floats, spans: Floats, pulls: Ints, totals: Floats, q: Floats) -> Floats:
    """The posterior's `q` quantile in each of N states."""
    quantiles, cdf = np.empty(pulls.size), np.empty(grid.shape[1])
    for state in range(pulls.size):
        start, _ = fill_cdf(grid, spans, totals[state], pulls[state] - totals[state], cdf)
        quantiles[state] = quantile_from(grid, cdf, start, start, q[state])[0]
    return quantiles


@kernel
def grid_cdfs(grid: Floats, spans: Floats, pulls: Ints, totals: Floats, x: Floats) -> Floats:
    """The posterior's CDF at `x` in each of N states."""
    below, cdf = np.empty(pulls.size), np.empty(grid.shape[1])
    for state in range(pulls.size):
        start, stop = fill_cdf(grid, spans, totals[state], pulls[state] - totals[state], cdf)
        below[state] = cdf_at(grid, cdf, start, stop, x[state])
    return below
