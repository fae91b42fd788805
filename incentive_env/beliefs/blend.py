"""One arm's distribution under a mixture, and how its quantiles are found."""

import math
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from incentive_env.beliefs.priors import Prior
from incentive_env.support.arrays import Floats, Ints

# The secant method all but always settles in this many steps. After them, every other step halves the bracket.
_TRUSTED_STEPS = 8


class Blend(Prior):
    """One arm's marginal under a mixture: one of the `priors`, chosen with these `weights`. It only describes."""

    def __init__(self, weights: Floats, priors: Sequence[Prior]) -> None:
        self._parts: dict[Prior, float] = {}
        for weight, prior in zip(weights, priors, strict=True):
            self._parts[prior] = self._parts.get(prior, 0.0) + float(weight)
        self.text = " or ".join(f"{prior} ({weight:.3g})" for prior, weight in self._parts.items())
        self.noise, self.atoms = priors[0].noise, np.unique(np.concatenate([prior.atoms for prior in priors]))
        self.support = (min(prior.support[0] for prior in priors), max(prior.support[1] for prior in priors))
        self.mean = math.fsum(weight * prior.mean for prior, weight in self._parts.items())
        self.std = math.sqrt(
            sum(weight * (prior.std**2 + (prior.mean - self.mean) ** 2) for prior, weight in self._parts.items())
        )

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(sum(weight * prior.cdf(x) for prior, weight in self._parts.items()))

    def quantile(self, q: ArrayLike) -> Floats:
        levels = np.asarray(q, float)
        brackets = np.array([prior.quantile(levels.ravel()) for prior in self._parts])
        ends = brackets.min(axis=0), brackets.max(axis=0)
        moments = np.full(levels.size, self.mean), np.full(levels.size, self.std)
        return invert_cdf(lambda x, _: self.cdf(x), levels.ravel(), *ends, *moments, self.atoms).reshape(levels.shape)


def invert_cdf(
    cdf: Callable[[Floats, Ints], Floats],
    q: Floats,
    low: Floats,
    high: Floats,
    mean: Floats,
    std: Floats,
    atoms: Floats,
) -> Floats:
    """The `q` quantiles of N distributions, which are known to lie between `low` and `high`. All are [N].

    `cdf(x, rows)` evaluates the distributions numbered `rows`, which may jump at the `atoms`. Between those, the CDF's
    normal score is nearly a line with slope 1 / std, so the secant method needs few steps on it.
    """
    quantiles, searching = np.where(q < 1, low, high), (low < high) & (q > 0) & (q < 1)
    for atom in atoms:
        rows = np.flatnonzero(searching & (low <= atom) & (atom <= high))
        just_below, at = (cdf(np.full(rows.size, x), rows) for x in (np.nextafter(atom, -np.inf), atom))
        rows = rows[(just_below < q[rows]) & (q[rows] <= at + 1e-15)]
        quantiles[rows], searching[rows] = atom, False

    rows = np.flatnonzero(searching)
    target, low, high, std = special.ndtri(q[rows]), low[rows], high[rows], std[rows]
    x = np.clip(mean[rows] + target * std, low, high)
    last_x, last_error = x, np.zeros(rows.size)
    for step in count():
        if not rows.size:
            break
        error = special.ndtri(np.clip(cdf(x, rows), 1e-300, 1 - 1e-16)) - target
        low, high = np.where(error < 0, x, low), np.where(error < 0, high, x)
        with np.errstate(divide="ignore", invalid="ignore"):
            secant = x - error * ((x - last_x) / (error - last_error) if step else std)
        usable = (low <= secant) & (secant <= high)
        settled = usable & (abs(error) < 1e-5)
        halve = ~usable | (~settled & (step > _TRUSTED_STEPS and step % 2 == 1))
        last_x, last_error, x = x, error, np.where(halve, (low + high) / 2, secant)
        quantiles[rows] = x
        if not (going := ~settled & (high - low > 1e-15 * (abs(x) + std))).all():
            rows, target, low, high, std = rows[going], target[going], low[going], high[going], std[going]
            x, last_x, last_error = x[going], last_x[going], last_error[going]
    return quantiles
