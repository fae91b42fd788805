"""The Gittins index in closed form, for all the states that no table holds.

An index is the posterior mean plus a bonus. `lifetime` is 1 / (1 - discount), the rounds that knowledge is used for. In
a batch, one round gives an arm `batch` pulls at once, so a posterior that is worth n pulls is worth n / batch rounds.
"""

import math
from typing import NamedTuple

import numpy as np

from incentive_env.beliefs.counts import uniform_types
from incentive_env.beliefs.families import Families, posterior_variance
from incentive_env.beliefs.independent import IndependentBeliefs
from incentive_env.beliefs.interface import Beliefs
from incentive_env.beliefs.noiseless import Noiseless
from incentive_env.beliefs.priors import Discrete
from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.kernels import lean_kernel

# A posterior on more points than this is treated as a density.
_FEW_ATOMS = 16


class _Arms(NamedTuple):
    families: Families
    noise: Floats  # [K], NaN for Bernoulli rewards
    highest: Floats  # [K] possible mean
    batch: float


@lean_kernel
def gaussian_bonus(strength: float, lifetime: float) -> float:
    """The bonus z, in standard deviations, of a Gaussian posterior that is worth `strength` pulls.

        z^2 = 3 log(1 + s^2 / (6 + 3 s)),    s = (sqrt(lifetime - 1/3) - sqrt(2/3)) / sqrt(strength + 4/3)

    For small s this is the index of a Brownian motion, with Chernoff's correction for whole pulls. The other
    constants are fitted to backward induction.
    """
    s = max(math.sqrt(lifetime - 1 / 3) - math.sqrt(1 - 1 / 3), 0.0) / math.sqrt(strength + 4 / 3)
    return math.sqrt(3 * math.log(1 + s * s / (6 + 3 * s)))


@lean_kernel
def _bernoulli_bonus(mean: float, variance: float, lifetime: float, batch: float) -> float:
    """The b with b^2 / v(mean + 2 b / 3) = z^2 variance / v(mean), where v(p) = p (1 - p).

    That is the distance at which the Kullback-Leibler divergence equals the Gaussian's, so it allows for skew.
    """
    noise = mean * (1 - mean)
    if variance <= 0 or noise <= 0:
        return 0.0
    q = gaussian_bonus(max(noise / variance - 1, 0.0) / batch, lifetime) ** 2 * variance / noise
    square, linear = 1 + 4 / 9 * q, q * (1 - 2 * mean) / 3
    return (linear + math.sqrt(linear * linear + square * q * noise)) / square


@lean_kernel
def _atoms_bonus(atoms: Floats, weights: Floats, mean: float, lifetime: float, batch: float) -> float:
    """The b with b = k E[(mu - mean - b)+], for the k at which a Gaussian's b would be its bonus.

    An unlikely atom far above the mean is quick to test, however small the variance. So the strength comes from the
    width of the upper tail, E[d^4] / (3 E[d^2]) with d = (mu - mean)+, which is a Gaussian's variance.
    """
    second = fourth = 0.0
    for atom in range(atoms.size):
        square = max(atoms[atom] - mean, 0.0) ** 2
        second, fourth = second + weights[atom] * square, fourth + weights[atom] * square * square
    if fourth <= 0:
        return 0.0
    z = gaussian_bonus(3 * max(mean * (1 - mean), 0.0) * second / fourth / batch, lifetime)
    k = z / (math.exp(-z * z / 2) / math.sqrt(math.tau) - z * math.erfc(z / math.sqrt(2)) / 2)
    bonus = chance = excess = 0.0
    for atom in range(weights.size - 1, -1, -1):
        chance += weights[atom]
        excess += weights[atom] * (atoms[atom] - mean)
        bonus = max(bonus, k * excess / (1 + k * chance))
    return bonus


@lean_kernel
def _fill_atoms(atoms: Floats, weights: Floats, mean: Floats, lifetime: float, batch: float, bonus: Floats) -> None:
    for state in range(bonus.size):
        bonus[state] = _atoms_bonus(atoms, weights[state], mean[state], lifetime, batch)


@lean_kernel
def _fill_densities(
    arms: _Arms, pulls: Ints, totals: Floats, mean: Floats, std: Floats | None, lifetime: float, bonus: Floats
) -> None:
    """Independent arms need no `std`. It is then worked out only where a bonus is missing."""
    families, noise, highest, batch = arms
    for world in range(bonus.shape[0]):
        for arm in range(bonus.shape[1]):
            if math.isnan(bonus[world, arm]):
                centre = mean[world, arm]
                if std is None:
                    variance = posterior_variance(families, arm, float(pulls[world, arm]), totals[world, arm], centre)
                else:
                    variance = std[world, arm] ** 2
                if variance <= 0:
                    found = 0.0
                elif math.isnan(noise[arm]):
                    found = _bernoulli_bonus(centre, variance, lifetime, batch)
                else:
                    found = math.sqrt(variance) * gaussian_bonus(noise[arm] ** 2 / variance / batch, lifetime)
                bonus[world, arm] = max(min(found, highest[arm] - centre), 0.0)


def noiseless_bonus(prior: Noiseless | Discrete, lifetime: float) -> float:
    """The exact bonus b of an untried arm that one pull reveals: b = (lifetime - 1) E[(mu - mean - b)+].

    The right side is convex in b, so Newton's method climbs to the root from 0 without passing it.
    """
    bonus, step = 0.0, math.inf
    while step > 1e-13 * prior.std:
        index = prior.mean + bonus
        step = ((lifetime - 1) * prior.excess(index) - bonus) / (1 + (lifetime - 1) * (1 - float(prior.cdf(index))))
        # A step too small to move the index could repeat for ever.
        step *= index + step > index
        bonus += step
    return bonus


class ClosedForm:
    """Approximate bonuses, from each arm's own posterior. What a pull would teach about other arms is left out."""

    def __init__(self, beliefs: Beliefs, batch: int = 1) -> None:
        noise = np.array([math.nan if noise is None else noise for noise in beliefs.noise])
        highest = np.array([prior.support[1] for prior in beliefs.marginals])
        self._beliefs, self._arms = beliefs, _Arms(beliefs.families, noise, highest, float(batch))
        self._few_atoms = {
            arm: prior.atoms
            for arm, prior in enumerate(beliefs.marginals)
            if prior.bernoulli and 0 < prior.atoms.size <= _FEW_ATOMS
        }

    def fill(self, bonus: Floats, pulls: Ints, totals: Floats, mean: Floats, lifetime: float) -> Floats:
        """Replace each NaN in `bonus`, and return it. All arrays are [N, K]."""
        if isinstance(self._beliefs, IndependentBeliefs):
            for arm, atoms in self._few_atoms.items():
                rows = np.flatnonzero(np.isnan(bonus[:, arm]))
                weights = self._beliefs.atom_probabilities(arm, pulls[rows, arm], totals[rows, arm])
                found = np.empty(rows.size)
                _fill_atoms(atoms, weights, mean[rows, arm], lifetime, self._arms.batch, found)
                bonus[rows, arm] = found
        counts, std = (
            uniform_types(pulls, totals),
            None if self._beliefs.independent else self._beliefs.std(pulls, totals),
        )
        _fill_densities(self._arms, *counts, read_only(np.ascontiguousarray(mean)), std, lifetime, bonus)
        return bonus
