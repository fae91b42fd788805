"""What an arm's first `depth` rewards do to its posterior mean m."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.interface import Beliefs
from incentive_env.beliefs.priors import Beta, Normal, Prior
from incentive_env.support.arrays import Floats, Ints
from incentive_env.theory.numerics.distributions import Distribution, Gaussian, Points, log_sum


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
    """m, given the `totals` [N] of the rewards. For a conjugate prior they need not be whole."""
    if isinstance(prior, Beta | Normal):
        return _beliefs(prior, depth).mean(*_columns(depth, totals))[:, 0]
    return outcomes(prior, depth)[0][totals.astype(np.int64)]


def extreme_means(prior: Prior, depth: int) -> tuple[float, float]:
    """The lowest and the highest that m can be."""
    if isinstance(prior, Normal):
        return prior.support
    lowest, highest = _beliefs(prior, depth).mean(*_columns(depth, np.array([0.0, depth])))[:, 0]
    return float(lowest), float(highest)


def outcomes(prior: Prior, depth: int) -> tuple[Floats, Floats]:
    """m and the log of its probability, by the number of successes: each [depth + 1]."""
    if prior not in (tables := _known(depth).outcomes):
        means, logs = _posteriors(prior, depth)
        logs += log_choose(depth)
        tables[prior] = means, logs - log_sum(logs)
    return tables[prior]


@lru_cache(maxsize=1)
def log_choose(count: int) -> Floats:
    factorials = special.gammaln(np.arange(1.0, count + 2))
    return np.asarray(factorials[-1] - factorials - factorials[::-1])


def _posteriors(prior: Prior, depth: int) -> tuple[Floats, Floats]:
    """m, and log E[mu^s (1 - mu)^(depth - s)] up to a constant, for every number of successes s."""
    beliefs, counts = _beliefs(prior, depth), _columns(depth, np.arange(depth + 1.0))
    if not isinstance(prior, Beta):
        return beliefs.mean(*counts)[:, 0], beliefs.log_evidence(*counts)
    # By ratios of neighbours, since differences of log-gammas lose their digits for a strong prior.
    wins, losses = beliefs.conjugate_parameters(*counts)
    return beliefs.mean(*counts)[:, 0], np.append(0, np.cumsum(np.log(wins[:-1] / losses[1:])))


@lru_cache(maxsize=64)
def _beliefs(prior: Prior, depth: int) -> Beliefs:
    return make_beliefs([prior], depth)


def _columns(depth: int, totals: Floats) -> tuple[Ints, Floats]:
    return np.full((totals.size, 1), depth), totals[:, None]
