import itertools

import numpy as np
import pytest
from scipy import special

from incentive_env.beliefs.priors import Beta


def _successes(prior, samples):
    """The probability of each number of successes, from first principles."""
    wins = np.arange(samples + 1)
    if isinstance(prior, Beta):
        ways = special.beta(prior.alpha + wins, prior.beta + samples - wins) / special.beta(prior.alpha, prior.beta)
    else:
        ways = (prior.atoms ** wins[:, None] * (1 - prior.atoms) ** (samples - wins[:, None])) @ prior.probabilities
    return special.comb(samples, wins) * ways


@pytest.fixture(scope="session")
def joint_outcomes():
    """Every possible outcome of `samples` pulls of each arm: pulls [S, K], totals [S, K] and probabilities [S]."""

    def listed(instance, samples):
        totals = np.array(list(itertools.product(range(samples + 1), repeat=instance.num_arms)))
        weights = np.prod([_successes(prior, samples)[totals[:, arm]] for arm, prior in enumerate(instance.arms)], 0)
        possible = weights > 0
        return np.full(totals.shape, samples)[possible], totals[possible].astype(float), weights[possible]

    return listed


@pytest.fixture(scope="session")
def random_arms():
    """Two or three Beta and discrete priors in any order, with ties, point masses and unexplorable arms among them."""

    def prior(rng):
        kind = rng.random()
        if kind < 0.5:
            return "beta({},{})".format(*rng.choice([0.3, 0.5, 1, 1, 1.5, 2], 2))
        if kind < 0.6:
            return f"discrete({{{rng.choice([0.4, 0.5])}:1}})"
        low, high = rng.choice([0, 0.1, 0.2, 0.45]), rng.choice([0.7, 0.8, 0.9, 1])
        chance = rng.choice([0.25, 0.375, 0.5, 0.625])
        return f"discrete({{{low}:{chance},{high}:{1 - chance}}})"

    def arms(seed):
        rng = np.random.default_rng(seed)
        return [prior(rng) for _ in range(2 + seed % 2)]

    return arms
