"""Gauss-Legendre panels that are fitted to one world's posteriors.

Nothing below the highest of the arms' lower ends can be the best mean. Panels are laid from there upwards, each as wide
as the narrowest arm that still reaches it allows, so their number does not grow with the pulls. Where a Beta arm
reaches, a panel is even in the log-odds z. An atom gets a panel of no width, and integrating across that splits ties.
"""

import math

import numpy as np

from incentive_env.beliefs.best_arm.integral import LANES
from incentive_env.beliefs.best_arm.outlines import (
    ATOM_TABLE,
    BETA,
    FIRST,
    FORM,
    HIGHEST,
    LOWEST,
    NEXT_ATOM,
    NORMAL,
    POINT,
    SECOND,
    STOP,
    Z_HIGH,
    expit,
    logit,
)
from incentive_env.beliefs.grid import LOW
from incentive_env.beliefs.mesh import gauss_legendre
from incentive_env.beliefs.vector_math import exp, log1p
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import lean_kernel, vector_kernel

_NODES, WEIGHTS, PARTIAL = gauss_legendre(LANES)
# A panel spans this many standard deviations.
_WIDTH = 6.0
# Atoms that differ by less than this share of their size are the same: a noiseless arm's mean carries rounding error.
SAME = 1e-10

# The panels' ends, as rows with a column for each. One that is even in x has NaN for z.
X0, X1, Z0, Z1 = range(4)
# The nodes of a few panels, as rows.
X, DX, DZ, LOG_X, LOG_1MX, PRODUCT = range(6)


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
def lay_panels(grid: Floats, posteriors: Floats, x: float, z: float, panels: Floats, reaches: Ints) -> int:
    """Lay `panels` from (x, z) upwards, and return their number. Arm a has mass in the first `reaches[a]` of them."""
    # The largest of many means is narrower than any one of them.
    crowding, count = math.sqrt(max(math.log(reaches.size), 1.0)), 0
    for arm in range(reaches.size):
        reaches[arm] = 0
    while True:
        assert count < panels.shape[1] - 2
        for arm in range(reaches.size):
            if _passes_atom(grid, posteriors, arm, x, count == 0):
                panels[X0, count], panels[X1, count], panels[Z0, count] = x, x, math.nan
                reaches[arm] = count + 1
        count = max(count, _most(reaches))
        strength, next_x = 0.0, math.inf
        for arm in range(reaches.size):
            if posteriors[FORM, arm] == BETA and z < posteriors[Z_HIGH, arm]:
                strength = max(strength, posteriors[FIRST, arm] + posteriors[SECOND, arm], 16.0)
                reaches[arm] = count + 1
            elif posteriors[FORM, arm] != BETA and x < _top(posteriors, arm):
                next_x = min(next_x, _next_edge(grid, posteriors, arm, x, crowding))
                reaches[arm] = count + 1
        if strength == 0 and next_x == math.inf:
            break
        panels[X0, count], panels[Z0, count] = x, z if strength else math.nan
        next_z = z + _beta_step(z, strength * crowding**2) if strength else math.inf
        x, z = (expit(next_z), next_z) if strength and expit(next_z) < next_x else (next_x, max(logit(next_x), z))
        panels[X1, count], panels[Z1, count] = x, z
        count += 1
    return count


@lean_kernel
def _top(posteriors: Floats, arm: int) -> float:
    """Panels stop here. A last atom has been counted by then, if they came within rounding of it."""
    high = posteriors[HIGHEST, arm]
    return float(high - SAME * abs(high) if posteriors[FORM, arm] == ATOM_TABLE else high)


@lean_kernel
def _most(values: Ints) -> int:
    most = 0
    for value in values:
        most = max(most, value)
    return most


@lean_kernel
def _passes_atom(grid: Floats, posteriors: Floats, arm: int, x: float, at_floor: bool) -> bool:
    """Whether the arm has an atom at x. Its next atom is then the first above x."""
    if posteriors[FORM, arm] == POINT:
        return bool(at_floor and posteriors[HIGHEST, arm] >= x - SAME * abs(x))
    found = False
    while posteriors[FORM, arm] == ATOM_TABLE and posteriors[NEXT_ATOM, arm] < posteriors[STOP, arm]:
        atom = grid[LOW, int(posteriors[NEXT_ATOM, arm])]
        if atom > x + SAME * abs(x):
            break
        found = atom >= x - SAME * abs(x)
        posteriors[NEXT_ATOM, arm] += 1
    return found


@lean_kernel
def _next_edge(grid: Floats, posteriors: Floats, arm: int, x: float, crowding: float) -> float:
    """The furthest that a panel from x may reach, for an arm that is not Beta and has mass above x."""
    if posteriors[FORM, arm] == NORMAL:
        return float(x + _WIDTH * posteriors[SECOND, arm] / crowding)
    if posteriors[FORM, arm] == ATOM_TABLE:
        return float(grid[LOW, int(min(posteriors[NEXT_ATOM, arm], posteriors[STOP, arm] - 1))])
    return float(
        min(x + (posteriors[HIGHEST, arm] - posteriors[LOWEST, arm]) / (4 * crowding), posteriors[HIGHEST, arm])
    )


@vector_kernel
def place_nodes(panels: Floats, bottom: int, top: int, nodes: Floats) -> None:
    """Fill in the `nodes` of panels bottom..top."""
    for panel in range(bottom, top):
        first = np.uint64((panel - bottom) * LANES)
        x, width = panels[X0, panel], panels[X1, panel] - panels[X0, panel]
        if math.isnan(panels[Z0, panel]):
            for i in range(np.uint64(LANES)):
                nodes[X, first + i], nodes[DX, first + i] = x + width * _NODES[i], width * WEIGHTS[i]
                nodes[DZ, first + i] = nodes[LOG_X, first + i] = 0.0
        else:
            start, width = panels[Z0, panel], panels[Z1, panel] - panels[Z0, panel]
            for i in range(np.uint64(LANES)):
                nodes[LOG_X, first + i], nodes[DZ, first + i] = start + width * _NODES[i], width * WEIGHTS[i]
    # So far LOG_X holds z, for the nodes that have a dz.
    x, dx, dz, log_x, log_1mx = nodes[X], nodes[DX], nodes[DZ], nodes[LOG_X], nodes[LOG_1MX]
    for node in range(np.uint64((top - bottom) * LANES)):
        z = log_x[node]
        odds = exp(-abs(z))
        log_sum, nearer = log1p(odds), 1 / (1 + odds)
        log_x[node], log_1mx[node] = min(z, 0.0) - log_sum, min(-z, 0.0) - log_sum
        x[node] = (nearer if z > 0 else odds * nearer) if dz[node] > 0 else x[node]
        dx[node] = dz[node] * odds * nearer * nearer if dz[node] > 0 else dx[node]
