"""The best of independent Bernoulli arms, on one mesh for all worlds. Each arm's posterior in each state is cached."""

import math
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from incentive_env.beliefs.best_arm.integral import (
    CDF,
    LANES,
    LEAST_CDF,
    MASS_OVER_CDF,
    add_wins,
    normalise,
    wins_of_two,
)
from incentive_env.beliefs.mesh import ORDER, PARTIAL, make_mesh
from incentive_env.beliefs.priors import Prior
from incentive_env.beliefs.vector_math import exp
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import kernel, vector_kernel

_CACHE_BYTES = 2**26
# Each posterior's outermost mass is left out, up to this much on either side.
_TAIL = 1e-13
_STATE, _START, _STOP = range(3)


class _Nodes(NamedTuple):
    x: Floats  # [G], padded to whole lanes
    log_x: Floats
    log_1mx: Floats
    log_prior: Floats  # [K, G]


class SharedMesh:
    """For Bernoulli arms with these `priors`, and up to `depth` pulls of each."""

    def __init__(self, priors: Sequence[Prior], depth: int) -> None:
        self._priors, self.depth, self._per_thread = priors, depth, threading.local()

    @cached_property
    def _nodes(self) -> _Nodes:
        # The largest of many means is narrower than any one of them.
        mesh = make_mesh(self._priors, math.ceil(max(self.depth, 64) * max(math.log(len(self._priors)), 1)))
        log_weights = {prior: prior.log_weights(mesh).ravel() for prior in set(self._priors)}
        x = np.pad(mesh.x.ravel(), (0, -mesh.x.size % LANES))
        return _Nodes(x, mesh.log_x.ravel(), mesh.log_1mx.ravel(), np.array([log_weights[p] for p in self._priors]))

    def best_arm(self, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
        if not hasattr(self._per_thread, "cache"):
            arms, nodes = len(self._priors), self._nodes.x.size
            slots = arms * max(min(_CACHE_BYTES // (16 * arms * nodes), math.comb(self.depth + 2, 2)), 1)
            # A policy can reach this cache, and memory that is left as it was found may hold old true means.
            self._per_thread.cache = np.full((slots, 3), -1), np.zeros((slots, 2, nodes))
        entries, rows = self._per_thread.cache
        return _best_arms(self._nodes, entries, rows, pulls, totals)


@kernel
def _best_arms(nodes: _Nodes, entries: Ints, rows: Floats, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
    """A slot of the cache holds one posterior's `rows`. Its `entries` say of which state, and where its mass lies."""
    (worlds, arms), slots_per_arm = pulls.shape, len(rows) // pulls.shape[1]
    chance, best = np.zeros((worlds, arms)), np.empty(worlds)
    slots, stops, product = np.empty(arms, np.int64), np.empty(arms, np.int64), np.empty(nodes.x.size)
    for world in range(worlds):
        start = 0
        for arm in range(arms):
            count, total = pulls[world, arm], totals[world, arm]
            state = count * (count + 1) // 2 + int(total)
            slots[arm] = slot = arm * slots_per_arm + (state if state < slots_per_arm else state % slots_per_arm)
            if entries[slot, _STATE] != state:
                entries[slot, _STATE] = state
                entries[slot, _START], entries[slot, _STOP] = _lay_out(nodes, arm, total, count - total, rows[slot])
            start, stops[arm] = max(start, entries[slot, _START]), entries[slot, _STOP]
        if arms == 2:
            found = wins_of_two(nodes.x, rows, slots[0], slots[1], start, max(stops[0], stops[1]))
            chance[world, 0], chance[world, 1], best[world] = found
        else:
            best[world] = add_wins(nodes.x, rows, slots, start, stops, product, chance[world])
        normalise(chance, best, world)
    return chance, best


@vector_kernel
def _lay_out(nodes: _Nodes, arm: int, successes: float, failures: float, row: Floats) -> tuple[int, int]:
    """Fill in one posterior's `row` [2, G], and return the stretch of nodes that holds its mass."""
    mass, cdf, size = row[MASS_OVER_CDF], row[CDF], nodes.log_x.size
    peak, total = -math.inf, 0.0
    for node in range(size):
        mass[node] = nodes.log_prior[arm, node] + successes * nodes.log_x[node] + failures * nodes.log_1mx[node]
        peak = max(peak, mass[node])
    for node in range(size):
        mass[node] = exp(mass[node] - peak) if mass[node] - peak > -40 else 0.0
        total += mass[node]
    start, stop, below = 0, 0, 0.0
    for panel in range(0, size, ORDER):
        stop = panel + ORDER if below < (1 - _TAIL) * total else stop
        for i in range(ORDER):
            cdf[panel + i] = below
        for j in range(ORDER):
            if mass[panel + j]:
                below += mass[panel + j]
                for i in range(ORDER):
                    cdf[panel + i] += mass[panel + j] * PARTIAL[j, i]
        start = panel + ORDER if below < _TAIL * total else start
    for node in range(size):
        cdf[node] = max(cdf[node] / total, LEAST_CDF)
        mass[node] /= total * cdf[node]
    for node in range(size, mass.size):
        mass[node], cdf[node] = 0.0, 1.0
    return start // LANES * LANES, -(-stop // LANES) * LANES
