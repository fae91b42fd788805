"""What an arm's first `depth` rewards do to its posterior mean m."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from incentive_env.beliefs.grid import LOG_1MX, LOG_WEIGHT, LOG_X, X, make_grid
from incentive_env.beliefs.priors import Beta, Normal, Prior
from incentive_env.support.arrays import Floats
from incentive_env.theory.numerics.distributions import NEGLIGIBLE, Distribution, Gaussian, Points, log_sum

_CHUNK = 256


def most_depth(priors: Iterable[Prior]) -> int:
    """The most samples of each arm whose outcomes can all be listed in about a second."""
    cost = sum(1 if isinstance(prior, Beta) or prior.atoms.size else 8 for prior in set(priors) if prior.bernoulli)
    return 2**22 // max(cost, 2) if cost else 10**18


class _Known(NamedTuple):
    outcomes: dict[Prior, tuple[Floats, Floats]]
    distributions: dict[Prior, Distribution]


@lru_cache(maxsize=3)
def _known(depth: int) -> _Known:
    """Searches go depth by depth, and deep tables are large, so only those of the last few depths are kept."""
    return _Known({}, {})


def mean_distribution(prior: Prior, depth: int) -> Distribution:
    """The distribution of m."""
    if isinstance(prior, Normal):
        return Gaussian(prior.mean, prior.std * math.sqrt(depth / (depth + prior.strength)))
    if prior not in (distributions := _known(depth).distributions):
        distributions[prior] = Points(*outcomes(prior, depth))
    return distributions[prior]


def mean_after(prior: Prior, depth: int, totals: Floats) -> Floats:
    """m, given the `totals` of the rewards."""
    if isinstance(prior, Normal):
        return (prior.mean * prior.strength + totals) / (prior.strength + depth)
    return outcomes(prior, depth)[0][totals.astype(np.int64)]


def extreme_means(prior: Prior, depth: int) -> tuple[float, float]:
    """The lowest and the highest that m can be."""
    if isinstance(prior, Normal):
        return prior.support
    lowest, highest = (_posteriors(prior, depth, np.array([total], float))[0][0] for total in (0, depth))
    return float(lowest), float(highest)


def outcomes(prior: Prior, depth: int) -> tuple[Floats, Floats]:
    """m and the log of its probability, by the number of successes: each [depth + 1]."""
    if prior not in (tables := _known(depth).outcomes):
        means, logs = _posteriors(prior, depth, np.arange(depth + 1.0))
        logs += log_choose(depth)
        tables[prior] = means, logs - log_sum(logs)
    return tables[prior]


@lru_cache(maxsize=1)
def log_choose(count: int) -> Floats:
    factorials = special.gammaln(np.arange(1.0, count + 2))
    return np.asarray(factorials[-1] - factorials - factorials[::-1])


def _posteriors(prior: Prior, depth: int, successes: Floats) -> tuple[Floats, Floats]:
    """m, and log E[mu^s (1 - mu)^(depth - s)] up to a constant, for consecutive numbers of successes s."""
    if isinstance(prior, Beta):
        wins, losses = prior.alpha + successes, prior.beta + (depth - successes)
        # By ratios of neighbours, since differences of log-gammas lose their digits for a strong prior.
        return wins / (wins + losses), np.append(0, np.cumsum(np.log(wins[:-1] / losses[1:])))
    grid = make_grid(prior, 2 ** max(depth.bit_length() - 2, 9))
    means, logs = np.empty(successes.size), np.empty(successes.size)
    stride = _CHUNK if grid.shape[1] > 32 else 32 * _CHUNK
    for first in range(0, successes.size, stride):
        chunk, near = successes[first : first + stride], grid
        if grid.shape[1] > 32:
            # Posteriors rise with s, so the chunk's two ends bracket the points that matter.
            ends = _log_joint(grid, chunk[[0, -1]], depth).T.copy()
            matter = np.flatnonzero((ends >= ends.max(axis=1, keepdims=True) - NEGLIGIBLE).any(axis=0))
            near = grid[:, matter[0] : matter[-1] + 1]
        joint = _log_joint(near, chunk, depth)
        peak = joint.max(axis=0)
        # Far below zero, exp is many times slower.
        weights = np.exp(np.maximum(joint - peak, -100))
        mass = weights.sum(axis=0)
        means[first : first + stride], logs[first : first + stride] = near[X] @ weights / mass, peak + np.log(mass)
    return means, logs


def _log_joint(grid: Floats, successes: Floats, depth: int) -> Floats:
    """[points, len(successes)]."""
    counts = np.array([successes, depth - successes, np.ones(successes.size)])
    return np.asarray(grid[[LOG_X, LOG_1MX, LOG_WEIGHT]].T @ counts)
