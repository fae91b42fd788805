"""Maximum likelihood for a normal prior on items' mean ratings: the one-way random-effects model.

Item i has a mean drawn from N(m, s^2), and n_i ratings that add N(0, noise^2) to it. Let y_i be their average, W the
sum of squares of all N ratings about their items' averages, r = s^2 / noise^2, and w_i = n_i / (1 + n_i r). Given r,

    m = sum w_i y_i / sum w_i,    noise^2 = (W + sum w_i (y_i - m)^2) / N,
    log L = -(N log noise^2 + sum log(1 + n_i r)) / 2,    up to a constant,

so the search is over r alone.
"""

import math
from itertools import pairwise

import numpy as np
from scipy import optimize

from incentive_env.beliefs.priors import Normal
from incentive_env.fitting.evidence import LEAST_EVIDENCE, CannotFit, require_items, rounded
from incentive_env.support.arrays import Floats

_FEWEST_REPEATED = 3
_RATIOS = np.exp(np.arange(-25.0, 60.0))


def fit_normal(totals: Floats, counts: Floats, squares: Floats) -> Normal:
    """The prior and noise that make these ratings likeliest.

    All three are [items]: the sum of an item's ratings, their number, and their sum of squares about their average.
    """
    require_items(counts.size)
    averages = totals / counts
    # Equal ratings such as 0.1 leave rounding error for their sum of squares.
    if (repeated := np.count_nonzero(squares > 1e-24 * counts * averages**2)) < _FEWEST_REPEATED:
        raise CannotFit(
            f"too little data: a fit needs {_FEWEST_REPEATED} items whose ratings differ among themselves, "
            f"and it has {repeated}"
        )
    likelihood = _Likelihood(averages, counts, float(squares.sum()))
    # With unequal counts the likelihood can have two peaks, so every one is found.
    peaks = [
        optimize.brentq(likelihood.derivative, low, high, xtol=1e-12 * low)
        for (low, before), (high, after) in pairwise((ratio, likelihood.derivative(ratio)) for ratio in _RATIOS)
        if before < 0 <= after
    ]
    ratio = min([0.0, *peaks], key=likelihood.loss)
    if likelihood.loss(0) - likelihood.loss(ratio) < LEAST_EVIDENCE:
        raise CannotFit(
            f"no spread that chance alone would not explain: its {counts.size:,} items could all have a mean "
            f"rating of {totals.sum() / counts.sum():.3g}"
        )
    mean, noise = likelihood.mean_and_noise(ratio)
    std = noise * math.sqrt(ratio)
    # The mean keeps as many decimals as the standard deviation, however far it is from zero.
    return Normal(round(mean, 5 - math.floor(math.log10(std))), rounded(std), rounded(noise))


class _Likelihood:
    """Items with the same number of ratings have the same weight, so they are summed once, in advance."""

    def __init__(self, averages: Floats, counts: Floats, within: float) -> None:
        self._sizes, of_item, self._items = np.unique(counts, return_inverse=True, return_counts=True)
        self._centres = np.bincount(of_item, averages) / self._items
        self._scatter = np.bincount(of_item, (averages - self._centres[of_item]) ** 2)
        self._within, self._ratings = within, float(counts.sum())

    def mean_and_noise(self, ratio: float) -> tuple[float, float]:
        weights = self._sizes / (1 + self._sizes * ratio)
        mean = float(np.average(self._centres, weights=weights * self._items))
        return mean, math.sqrt((self._within + weights @ self._squares_about(mean)) / self._ratings)

    def _squares_about(self, mean: float) -> Floats:
        return np.asarray(self._scatter + self._items * (self._centres - mean) ** 2)

    def loss(self, ratio: float) -> float:
        """-log L."""
        noise = self.mean_and_noise(ratio)[1]
        return self._ratings * math.log(noise) + float(self._items @ np.log1p(self._sizes * ratio)) / 2

    def derivative(self, ratio: float) -> float:
        """Of the loss. It places the minimum far more precisely than the loss itself, which is flat there."""
        weights = self._sizes / (1 + self._sizes * ratio)
        mean, noise = self.mean_and_noise(ratio)
        return float(weights @ self._items - weights**2 @ self._squares_about(mean) / noise**2) / 2
