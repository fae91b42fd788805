"""Posteriors of a Bernoulli arm whose prior is a set of weighted points: atoms, or quadrature nodes.

A grid is [7, G], with the rows named below. After s successes and f failures, point g has weight
proportional to exp(LOG_WEIGHT[g] + s LOG_X[g] + f LOG_1MX[g]), spread over LOW[g]..HIGH[g].
"""

import math
from functools import lru_cache

import numpy as np

from incentive_env.beliefs.mesh import make_mesh
from incentive_env.beliefs.priors import Prior
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import kernel, lean_kernel
from incentive_env.support.streams import uniform_at

X, LOG_X, LOG_1MX, LOG_WEIGHT, LOW, HIGH, CUMULATIVE = range(7)
_NEGLIGIBLE = -40.0
# Up to this many points, a draw simply inverts the whole posterior.
FEW_POINTS = 32
# Where the sampler's envelope steps, in posterior standard deviations.
_STEPS = (-5.0, -2.5, -1.2, 1.2, 2.5, 5.0)


@lru_cache(maxsize=64)
def make_grid(prior: Prior, pulls: int) -> Floats:
    """The grid of `prior`, fine enough for `pulls` pulls."""
    mesh = make_mesh([prior], max(8 * pulls, 4096))
    logs = prior.log_weights(mesh)
    if prior.atoms.size:
        x, logs = prior.atoms, np.log(np.exp(logs).sum(axis=1))
        rows = np.array([x, mesh.log_x[:, 0], mesh.log_1mx[:, 0], logs, x, x])
    else:
        width = np.exp(mesh.log_dx)
        high = mesh.low[:, None] + width.cumsum(axis=1)
        low, high = np.clip([high - width, high], *prior.support)
        rows = np.array([mesh.x, mesh.log_x, mesh.log_1mx, logs, low, high])[:, np.isfinite(logs)]
    return np.ascontiguousarray(np.vstack([rows, np.exp(rows[LOG_WEIGHT]).cumsum()]))


@lean_kernel
def _log_weight(grid: Floats, point: int, successes: float, failures: float) -> float:
    return float(grid[LOG_WEIGHT, point] + successes * grid[LOG_X, point] + failures * grid[LOG_1MX, point])


@lean_kernel
def _peak(grid: Floats, start: int, stop: int, successes: float, failures: float) -> tuple[float, float]:
    """The highest log weight among points start..stop, and where it stands."""
    peak, mode = -math.inf, 0.0
    for point in range(start, stop):
        log = _log_weight(grid, point, successes, failures)
        if log > peak:
            peak, mode = log, grid[X, point]
    return peak, mode


@kernel
def grid_moments(grid: Floats, start: int, stop: int, successes: float, failures: float) -> tuple[float, float]:
    """The posterior mean and variance, for the prior that occupies columns start..stop."""
    peak, mode = _peak(grid, start, stop, successes, failures)
    mass = first = second = 0.0
    for point in range(start, stop):
        log = _log_weight(grid, point, successes, failures) - peak
        if log > _NEGLIGIBLE:
            weight, offset = math.exp(log), grid[X, point] - mode
            mass += weight
            first += weight * offset
            second += weight * offset * offset
    return mode + first / mass, max(second / mass - (first / mass) ** 2, 0.0)


@kernel
def mean_table(grid: Floats, depth: int) -> Floats:
    """Posterior means m(s, f) for s + f <= depth, at index n (n + 1) / 2 + s where n = s + f.

    Only the last row needs the grid: m(s, f) = m(s, f + 1) / (m(s, f + 1) + 1 - m(s + 1, f)).
    """
    table = np.empty((depth + 1) * (depth + 2) // 2)
    for pulls in range(depth, -1, -1):
        row = pulls * (pulls + 1) // 2
        for s in range(pulls + 1):
            if pulls == depth:
                table[row + s] = grid_moments(grid, 0, grid.shape[1], float(s), float(pulls - s))[0]
            else:
                after_failure, after_success = table[row + pulls + 1 + s], table[row + pulls + 2 + s]
                table[row + s] = after_failure / (after_failure + (1 - after_success))
    return table


@kernel
def _quantile(grid: Floats, successes: float, failures: float, q: float, cumulative: Floats) -> float:
    peak, _ = _peak(grid, 0, grid.shape[1], successes, failures)
    mass = 0.0
    for point in range(grid.shape[1]):
        log = _log_weight(grid, point, successes, failures) - peak
        if log > _NEGLIGIBLE:
            mass += math.exp(log)
        cumulative[point] = mass
    target = max(q * mass, 1e-300)
    found = np.searchsorted(cumulative, target)
    before = cumulative[found - 1] if found else 0.0
    share = (target - before) / (cumulative[found] - before)
    return float(grid[LOW, found] + share * (grid[HIGH, found] - grid[LOW, found]))


@kernel
def grid_quantiles(grid: Floats, pulls: Ints, totals: Floats, q: Floats) -> Floats:
    """The posterior's `q` quantile in each of N states. All but the grid are [N]."""
    quantiles, scratch = np.empty(pulls.size), np.empty(grid.shape[1])
    for state in range(pulls.size):
        quantiles[state] = _quantile(grid, totals[state], pulls[state] - totals[state], q[state], scratch)
    return quantiles


@kernel
def grid_draws(grid: Floats, pulls: Ints, totals: Floats, mean: Floats, std: Floats, key: np.uint64) -> Floats:
    """One posterior draw in each of N states, by rejection from the prior times a staircase over the likelihood."""
    size, cells = grid.shape[1], len(_STEPS) + 1
    draws, scratch = np.empty(pulls.size), np.empty(size)
    edges, ceiling, envelope = np.zeros(cells + 1, np.int64), np.empty(cells), np.empty(cells)
    below = np.concatenate((np.zeros(1), grid[CUMULATIVE]))
    edges[cells] = size
    for state in range(pulls.size):
        successes, failures = totals[state], pulls[state] - totals[state]
        counter, attempts = 128 * state, 0
        if size > FEW_POINTS:
            for step in range(cells - 1):
                edges[step + 1] = np.searchsorted(grid[X], mean[state] + _STEPS[step] * std[state])
            # Cumulative weights cannot resolve a posterior far out in the prior's tail.
            attempts = 24 if below[edges[cells // 2 + 1]] - below[edges[cells // 2]] > 1e-8 else 0
        if attempts:
            crest = np.searchsorted(grid[X], successes / max(pulls[state], 1))
            for cell in range(cells):
                ceiling[cell] = -math.inf
                for side in range(2 if edges[cell] < edges[cell + 1] else 0):
                    point = min(max(crest - side, edges[cell]), edges[cell + 1] - 1)
                    ceiling[cell] = max(ceiling[cell], successes * grid[LOG_X, point] + failures * grid[LOG_1MX, point])
            top, mass = ceiling.max(), 0.0
            for cell in range(cells):
                mass += math.exp(ceiling[cell] - top) * (below[edges[cell + 1]] - below[edges[cell]])
                envelope[cell] = mass
        for _ in range(attempts):
            counter += 4
            cell = int(np.searchsorted(envelope, uniform_at(key, counter) * envelope[-1]))
            low, high = below[edges[cell]], below[edges[cell + 1]]
            point = min(np.searchsorted(grid[CUMULATIVE], low + uniform_at(key, counter + 1) * (high - low)), size - 1)
            log = successes * grid[LOG_X, point] + failures * grid[LOG_1MX, point] - ceiling[cell]
            if uniform_at(key, counter + 2) < math.exp(log):
                draws[state] = grid[LOW, point] + uniform_at(key, counter + 3) * (grid[HIGH, point] - grid[LOW, point])
                break
        else:
            draws[state] = _quantile(grid, successes, failures, uniform_at(key, 128 * state), scratch)
    return draws
