"""When Thompson sampling is BIC. With n samples of each arm, its margin for recommending i over j is

    E[m_i - m_j | i is best] = E[a_i(mu_i) - a_j(mu_j) | i is best],    a(x) = E[m | mu = x]

Given mu_i = x the other arms are independent, so this is a one-dimensional integral for any number of arms.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from incentive_env.model.arrays import Floats
from incentive_env.model.errors import TooLargeError
from incentive_env.model.priors import Beta, Normal, Prior
from incentive_env.theory.lineup import Lineup
from incentive_env.theory.quadrature import NOTHING, log_total, quadrature
from incentive_env.theory.samples import log_choose, most_depth, outcomes

_MOST_SAMPLES = 10**18


class TooDeepError(TooLargeError):
    """More than `limit` samples of each arm are needed."""

    def __init__(self, message: str, limit: int = 0) -> None:
        super().__init__(message)
        self.limit = limit


def first_depth(holds: Callable[[int], bool], least: int, limit: int, purpose: str) -> int:
    """The least depth from `least` on at which `holds`, given that it then holds for good."""
    low, high = least - 1, least
    while high > limit or not holds(high):
        if high >= limit:
            raise TooDeepError(f"{purpose} needs more than {limit:,} samples of each arm, which is the limit", limit)
        low, high = high, min(2 * high + 1, limit)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


@lru_cache(maxsize=64)
def least_warm_start(lineup: Lineup) -> int:
    if lineup.priors[0].mean - lineup.priors[-1].mean <= lineup.tolerance:
        return 0
    margins = Margins(lineup.priors)
    limit = min(_MOST_SAMPLES if isinstance(prior, Beta) else most_depth(prior) for prior in lineup.priors)
    return first_depth(lambda samples: margins(samples).min() >= -lineup.tolerance, 1, limit, "the warm start")


class Margins:
    """Thompson sampling's margins between the G distinct priors, as a function of the number of samples."""

    def __init__(self, priors: tuple[Prior, ...]) -> None:
        self._found = found = quadrature(priors)
        wins = found.log_wins
        self.priors, self.log_best = found.priors, log_total(wins)
        self._given_best = np.exp(wins - self.log_best[:, None, None]).reshape(len(wins), -1)
        # A node counts for an arm if it weighs on the arm's CDF at some node where an arm may be the best.
        may_win = (self._given_best > 1e-16).any(axis=0)
        cdf = np.where(may_win, found.log_cdf.reshape(len(wins), -1), np.inf)
        floor = np.maximum(np.minimum.accumulate(cdf[:, ::-1], axis=1)[:, ::-1], NOTHING / 2)
        self._counts = found.log_mass.reshape(len(wins), -1) > floor - 36

    def __call__(self, samples: int) -> Floats:
        """[G, G], with zeros on the diagonal: between arms of one prior a margin is never negative."""
        expected = self._expected_means(samples)
        as_loser = self._found.means_below(expected)
        margins = (self._given_best * expected).sum(axis=1)[:, None] - self._given_best @ as_loser.T
        np.fill_diagonal(margins, 0)
        return np.asarray(margins)

    def _expected_means(self, samples: int) -> Floats:
        """a(x) for each prior at every node, [G, nodes]."""
        x = self._found.x.ravel()
        expected, listed = np.tile(x, (len(self.priors), 1)), []
        for row, prior in enumerate(self.priors):
            if isinstance(prior, Beta | Normal):
                strength = prior.alpha + prior.beta if isinstance(prior, Beta) else prior.strength
                expected[row] = (strength * prior.mean + samples * x) / (strength + samples)
            else:
                listed.append(row)
        if listed:
            nodes = self._counts[listed].any(axis=0)
            points, inverse = np.unique(x[nodes], return_inverse=True)
            tables = np.array([outcomes(self.priors[row], samples)[0] for row in listed])
            expected[np.ix_(listed, nodes)] = _binomial_averages(tables, points)[:, inverse]
        return expected


def _binomial_averages(tables: Floats, chances: Floats) -> Floats:
    """E[table[S]] for S ~ Binomial(n, chance): `tables` is [G, n + 1], the rising `chances` [X], and the result [G, X]."""
    samples, averages = tables.shape[1] - 1, np.empty((len(tables), chances.size))
    choose, reach = log_choose(samples), 4 * math.sqrt(samples) + 12
    ends = np.searchsorted(chances, np.arange(1, samples / reach + 2) * reach / max(samples, 1))
    for part in np.split(np.arange(chances.size), ends):
        if part.size:
            chance = chances[part]
            low, high = max(int(samples * chance[0] - reach), 0), min(int(samples * chance[-1] + reach), samples) + 1
            successes = np.arange(low, high)[:, None]
            with np.errstate(divide="ignore"):
                log_win, log_loss = np.maximum([np.log(chance), np.log1p(-chance)], NOTHING)
            weights = np.exp(choose[low:high, None] + successes * log_win + (samples - successes) * log_loss)
            averages[:, part] = tables[:, low:high] @ weights / weights.sum(axis=0)
    return averages
