"""When Thompson sampling is BIC. With n samples of each arm, its margin for recommending i over j is

    E[m_i - m_j | i is best] = E[a_i(mu_i) - a_j(mu_j) | i is best],    a(x) = E[m | mu = x]

Conditioning on mu_i factorises the event over the other arms, which leaves one integral however many there are.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from incentive_env.beliefs.priors import Beta, Normal, Prior
from incentive_env.model.scenarios import DEFAULT_SCENARIO, Scenario, load_scenario
from incentive_env.support.arrays import Floats
from incentive_env.theory.depths import first_depth
from incentive_env.theory.numerics.quadrature import NOTHING, log_total, quadrature
from incentive_env.theory.numerics.sample_means import log_choose, mean_after, most_depth, outcomes
from incentive_env.theory.ranking import Ranking


def warm_start(instance: Scenario = DEFAULT_SCENARIO) -> int:
    """The fewest samples of each explorable arm after which Thompson sampling, over those arms, is BIC for good.

    Args:
        instance: An instance, a scenario's name or a scenario file.
    """
    return least_warm_start(Ranking.of(load_scenario(instance)))


@dataclass(frozen=True)
class TheoremForm:
    """log(1 / min P[arm is best]) / (min E[(mu_i - mu_j)+])^2: the theorem's warm start, with its constant set to 1.

    Attributes:
        log_least_chance: The natural log of min P[arm is best].
        log_least_excess: The natural log of min E[(mu_i - mu_j)+].
    """

    log_least_chance: float
    log_least_excess: float

    @property
    def log(self) -> float:
        """The natural log of the whole expression."""
        return math.log(-self.log_least_chance) - 2 * self.log_least_excess


def theorem_form(instance: Scenario = DEFAULT_SCENARIO) -> TheoremForm | None:
    """The form of the theorem's warm start, over the pairs of explorable arms that are not known to be equal.

    Args:
        instance: An instance, a scenario's name or a scenario file.

    Returns:
        Its parts, or None if there is no such pair.
    """
    ranking = Ranking.of(load_scenario(instance))
    if not ranking.rivals(len(ranking) - 1):
        return None
    found = quadrature(ranking.priors)
    excess = found.log_excess[found.pairs & (found.log_excess > NOTHING / 2)]
    return TheoremForm(float(log_total(found.log_wins).min()), float(excess.min()))


@lru_cache(maxsize=64)
def least_warm_start(ranking: Ranking) -> int:
    if ranking.equal_means:
        return 0
    margins = Margins(ranking.priors)
    limit = most_depth(prior for prior in ranking.priors if not isinstance(prior, Beta))
    return first_depth(lambda samples: margins.least(samples) + ranking.tolerance, 1, limit, "the warm start")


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

    def least(self, samples: int) -> float:
        """Over arms with different priors: between two with the same, a margin is never negative."""
        return float(self(samples)[~np.eye(len(self.priors), dtype=bool)].min())

    def __call__(self, samples: int) -> Floats:
        """[G, G]: the margin of an arm with prior i over another arm, with prior j."""
        expected = self._expected_means(samples)
        as_loser = self._found.means_below(expected)
        margins = (self._given_best * expected).sum(axis=1)[:, None] - self._given_best @ as_loser.T
        return np.asarray(margins)

    def _expected_means(self, samples: int) -> Floats:
        """a(x) for each prior at every node, [G, nodes]."""
        x = self._found.x.ravel()
        expected, listed = np.tile(x, (len(self.priors), 1)), []
        for row, prior in enumerate(self.priors):
            if isinstance(prior, Beta | Normal):
                # m is linear in the total reward, whose mean is samples x.
                expected[row] = mean_after(prior, samples, samples * x)
            else:
                listed.append(row)
        if listed:
            nodes = np.flatnonzero(self._counts[listed].any(axis=0))
            points, inverse = np.unique(x[nodes], return_inverse=True)
            tables = np.array([outcomes(self.priors[row], samples)[0] for row in listed])
            expected[np.array(listed)[:, None], nodes] = _binomial_averages(tables, points)[:, inverse]
        return expected


def _binomial_averages(tables: Floats, chances: Floats) -> Floats:
    """E[table[S]] for S ~ Binomial(n, chance): [G, X], from `tables` [G, n + 1] and rising `chances` [X]."""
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
