"""What an arm's first `depth` rewards do to its posterior mean m."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from incentive_env.model.arrays import Floats
from incentive_env.model.grid import LOG_1MX, LOG_WEIGHT, LOG_X, X, make_grid
from incentive_env.model.priors import Beta, Normal, Prior
from incentive_env.theory.laws import Gaussian, Law, Points, log_sum

_CHUNK = 256
_NEGLIGIBLE = 40.0


def most_depth(prior: Prior) -> int:
    """The most samples whose outcomes can be listed in about a second."""
    return 10**18 if isinstance(prior, Normal) else 2**21 if isinstance(prior, Beta) or prior.atoms.size else 2**18


@lru_cache(maxsize=128)
def mean_law(prior: Prior, depth: int) -> Law:
    """The distribution of m."""
    if isinstance(prior, Normal):
        return Gaussian(prior.mean, prior.std * math.sqrt(depth / (depth + prior.strength)))
    return Points(*outcomes(prior, depth))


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


@lru_cache(maxsize=128)
def outcomes(prior: Prior, depth: int) -> tuple[Floats, Floats]:
    """m and the log of its probability, by the number of successes: each [depth + 1]."""
    successes = np.arange(depth + 1.0)
    means, logs = _posteriors(prior, depth, successes)
    logs += log_choose(depth)
    return means, logs - log_sum(logs)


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
    stride = _CHUNK if grid.shape[1] > 32 else 64 * _CHUNK
    for first in range(0, successes.size, stride):
        chunk = successes[first : first + stride, None]
        # Posteriors rise with s, so the chunk's two ends bracket the points that matter.
        ends = _log_joint(grid, chunk[[0, -1]], depth)
        matter = np.flatnonzero((ends >= ends.max(axis=1, keepdims=True) - _NEGLIGIBLE).any(axis=0))
        near = grid[:, matter[0] : matter[-1] + 1] if grid.shape[1] > 32 else grid
        joint = _log_joint(near, chunk, depth)
        peak = joint.max(axis=1)
        weights = np.exp(joint - peak[:, None])
        mass = weights.sum(axis=1)
        means[first : first + stride], logs[first : first + stride] = weights @ near[X] / mass, peak + np.log(mass)
    return means, logs


def _log_joint(grid: Floats, successes: Floats, depth: int) -> Floats:
    return np.asarray(grid[LOG_WEIGHT] + successes * grid[LOG_X] + (depth - successes) * grid[LOG_1MX])
