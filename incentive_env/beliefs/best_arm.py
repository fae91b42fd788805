"""Which arm is best, and how good it is, under each world's posterior.

    P(a is best) = integral of f_a(x) prod_{b != a} F_b(x) dx,    E[max mu] = the same times x, summed over a

Inside [0, 1] a shared mesh does the integral. Above it, or everywhere if no arm is Bernoulli, only Gaussian arms
compete, and each world gets panels of its own.
"""

import math
import threading
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from incentive_env.beliefs.counts import uniform_types
from incentive_env.beliefs.interface import Beliefs
from incentive_env.beliefs.mesh import ORDER, PARTIAL, make_mesh
from incentive_env.beliefs.priors import Normal, Prior
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import InputError
from incentive_env.support.kernels import kernel, vector_kernel

_CACHE_BYTES = 2**26
_MASS, _CDF = 0, 1


class _Rows(NamedTuple):
    """A mesh of G nodes, and a cache of posteriors on it, in which each Bernoulli state has one slot."""

    x: Floats  # [G]
    log_x: Floats
    log_1mx: Floats
    log_dx: Floats
    log_prior: Floats  # [K, G]
    gaussian: Ints  # [K]
    states: Ints  # [K, slots]
    rows: Floats  # [K, slots, 2, G]


def best_arm(instance: Any, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
    beliefs: Beliefs = instance.beliefs
    return beliefs.best_arm(pulls, totals)


def best_independent_arm(beliefs: Beliefs, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
    """Each arm's probability of being best [N, K], with ties split evenly, and the expected best mean [N]."""
    if not all(prior.bernoulli or isinstance(prior, Normal) for prior in beliefs.marginals):
        raise InputError("the chance of being best needs Bernoulli arms or normal priors")
    gaussian = [arm for arm, prior in enumerate(beliefs.marginals) if isinstance(prior, Normal)]
    chance, best = np.zeros(pulls.shape), np.zeros(len(pulls))
    mean = std = np.empty((0, 0))
    if gaussian:
        mean, std = beliefs.mean(pulls, totals), beliefs.std(pulls, totals)
        floor = -math.inf if len(gaussian) == beliefs.num_arms else 1.0
        _among_gaussians(np.array(gaussian), mean, std, floor, chance, best)
    if len(gaussian) < beliefs.num_arms:
        cache = _cache(beliefs.marginals, beliefs.most_pulls, threading.get_ident())
        _on_mesh(cache, *uniform_types(pulls, totals), mean, std, chance, best)
    np.maximum(chance, 0, out=chance)
    total = chance @ np.ones(beliefs.num_arms)
    return chance / total[:, None], best / total


@lru_cache(maxsize=4)
def _cache(priors: tuple[Prior, ...], horizon: int, thread: int) -> _Rows:
    # The largest of many means is narrower than any one of them.
    mesh = make_mesh(priors, math.ceil(max(horizon, 64) * max(math.log(len(priors)), 1)))
    slots = max(min(_CACHE_BYTES // (16 * len(priors) * mesh.x.size), (horizon + 1) * (horizon + 2) // 2), 1)
    return _Rows(
        mesh.x.ravel(),
        mesh.log_x.ravel(),
        mesh.log_1mx.ravel(),
        mesh.log_dx.ravel(),
        np.array([prior.log_weights(mesh).ravel() for prior in priors]),
        np.array([isinstance(prior, Normal) for prior in priors], np.int64),
        np.full((len(priors), slots), -1),
        np.empty((len(priors), slots, 2, mesh.x.size)),
    )


@vector_kernel
def _fill_bernoulli(cache: _Rows, arm: int, successes: float, failures: float, row: Floats) -> None:
    size, peak, below = cache.x.size, -math.inf, 0.0
    for node in range(size):
        row[_MASS, node] = cache.log_prior[arm, node] + successes * cache.log_x[node] + failures * cache.log_1mx[node]
        peak = max(peak, row[_MASS, node])
    for start in range(0, size, ORDER):
        for i in range(ORDER):
            row[_CDF, start + i] = below
        for j in range(ORDER):
            log = row[_MASS, start + j] - peak
            row[_MASS, start + j] = mass = math.exp(log) if log > -40 else 0.0
            if mass:
                below += mass
                for i in range(ORDER):
                    row[_CDF, start + i] += mass * PARTIAL[j, i]
    for node in range(size):
        row[_MASS, node] /= below
        row[_CDF, node] /= below


@vector_kernel
def _normal_at(x: float, mean: float, std: float) -> tuple[float, float]:
    """The density and the CDF."""
    z = (x - mean) / std
    if z > 8.5:
        return 0.0, 1.0
    return math.exp(-z * z / 2) / (std * math.sqrt(2 * math.pi)), math.erfc(-z / math.sqrt(2)) / 2


@vector_kernel
def _integrate(x: Floats, rows: Floats, slots: Ints, others: Floats, chance: Floats) -> float:
    """Add to `chance` [K], and return this stretch's part of E[max mu]. `others` [K + 1, G] is scratch space."""
    arms, best = slots.size, 0.0
    for arm in range(arms - 1, 0, -1):
        cdf = rows[arm, slots[arm], _CDF]
        for node in range(x.size):
            others[arm, node] = others[arm + 1, node] * cdf[node]
    for node in range(x.size):
        others[0, node] = 1.0
    for arm in range(arms):
        mass, cdf, wins = rows[arm, slots[arm], _MASS], rows[arm, slots[arm], _CDF], 0.0
        for node in range(x.size):
            term = mass[node] * others[0, node] * others[arm + 1, node]
            others[0, node] *= cdf[node]
            wins += term
            best += term * x[node]
        chance[arm] += wins
    return best


@kernel
def _on_mesh(
    cache: _Rows, pulls: Ints, totals: Floats, mean: Floats, std: Floats, chance: Floats, best: Floats
) -> None:
    arms = pulls.shape[1]
    slots, others = np.zeros(arms, np.int64), np.ones((arms + 1, cache.x.size))
    for world in range(len(pulls)):
        for arm in range(arms):
            if cache.gaussian[arm]:
                for node in range(cache.x.size):
                    density, cache.rows[arm, 0, _CDF, node] = _normal_at(
                        cache.x[node], mean[world, arm], std[world, arm]
                    )
                    cache.rows[arm, 0, _MASS, node] = density * math.exp(cache.log_dx[node])
                continue
            count, total = pulls[world, arm], totals[world, arm]
            state = count * (count + 1) // 2 + int(total)
            slots[arm] = slot = state % cache.states.shape[1]
            if cache.states[arm, slot] != state:
                cache.states[arm, slot] = state
                _fill_bernoulli(cache, arm, total, count - total, cache.rows[arm, slot])
        best[world] += _integrate(cache.x, cache.rows, slots, others, chance[world])


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


@kernel
def _among_gaussians(arms: Ints, mean: Floats, std: Floats, floor: float, chance: Floats, best: Floats) -> None:
    """The integrals from `floor` up. A panel spans four standard deviations of the narrowest arm that reaches it."""
    rows, others = np.empty((arms.size, 1, 2, _NODES.size)), np.ones((arms.size + 1, _NODES.size))
    slots, x, wins = np.zeros(arms.size, np.int64), np.empty(_NODES.size), np.empty(arms.size)
    for world in range(len(mean)):
        low, wins[:] = floor, 0.0
        for arm in arms:
            low = max(low, mean[world, arm] - 6 * std[world, arm])
        while True:
            half = math.inf
            for arm in arms:
                if mean[world, arm] + 5.9 * std[world, arm] > low:
                    half = min(half, 2 * std[world, arm])
            if half == math.inf or low + half == low:
                break
            for node in range(x.size):
                x[node] = low + half * (1 + _NODES[node])
                for place, arm in enumerate(arms):
                    density, rows[place, 0, _CDF, node] = _normal_at(x[node], mean[world, arm], std[world, arm])
                    rows[place, 0, _MASS, node] = density * half * _WEIGHTS[node]
            best[world] += _integrate(x, rows, slots, others, wins)
            low += 2 * half
        for place, arm in enumerate(arms):
            chance[world, arm] = wins[place]
