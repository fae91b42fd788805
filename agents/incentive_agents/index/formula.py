"""The Gittins index in closed form, for Gaussian arms and for Bernoulli states that no table holds.

An index is the posterior mean plus a bonus. `lifetime` is 1 / (1 - discount), the rounds that knowledge is used for.
"""

import math
from collections.abc import Sequence

import numpy as np

from incentive_env.beliefs.counts import uniform_types
from incentive_env.beliefs.families import NOISE, STRENGTH, Families, posterior_variance
from incentive_env.beliefs.grid import LOG_1MX, LOG_WEIGHT, LOG_X, X, make_grid
from incentive_env.beliefs.priors import Prior
from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.kernels import lean_kernel

# A posterior on more points than this is treated as a density.
_FEW_ATOMS = 16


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
def _bernoulli_bonus(mean: float, variance: float, lifetime: float) -> float:
    """The b with b^2 / v(mean + 2 b / 3) = z^2 variance / v(mean), where v(p) = p (1 - p).

    That is the distance at which the Kullback-Leibler divergence equals the Gaussian's, so it allows for skew.
    """
    noise = mean * (1 - mean)
    if variance <= 0 or noise <= 0:
        return 0.0
    q = gaussian_bonus(max(noise / variance - 1, 0.0), lifetime) ** 2 * variance / noise
    square, linear = 1 + 4 / 9 * q, q * (1 - 2 * mean) / 3
    return (linear + math.sqrt(linear * linear + square * q * noise)) / square


@lean_kernel
def _atoms_bonus(grid: Floats, pulls: float, total: float, mean: float, lifetime: float, weights: Floats) -> float:
    """The b with b = k E[(mu - mean - b)+], for the k at which a Gaussian's b would be its bonus.

    An unlikely atom far above the mean is quick to test, however small the variance. So the strength comes from the
    width of the upper tail, E[d^4] / (3 E[d^2]) with d = (mu - mean)+, which is a Gaussian's variance.
    """
    peak, mass, second, fourth = -math.inf, 0.0, 0.0, 0.0
    for atom in range(weights.size):
        weights[atom] = grid[LOG_WEIGHT, atom] + total * grid[LOG_X, atom] + (pulls - total) * grid[LOG_1MX, atom]
        peak = max(peak, weights[atom])
    for atom in range(weights.size):
        weight, square = math.exp(weights[atom] - peak), max(grid[X, atom] - mean, 0.0) ** 2
        weights[atom] = weight
        mass, second, fourth = mass + weight, second + weight * square, fourth + weight * square * square
    if fourth <= 0:
        return 0.0
    z = gaussian_bonus(3 * max(mean * (1 - mean), 0.0) * second / fourth, lifetime)
    k = z / (math.exp(-z * z / 2) / math.sqrt(math.tau) - z * math.erfc(z / math.sqrt(2)) / 2)
    bonus = chance = excess = 0.0
    for atom in range(weights.size - 1, -1, -1):
        chance += weights[atom]
        excess += weights[atom] * (grid[X, atom] - mean)
        bonus = max(bonus, k * excess / (mass + k * chance))
    return bonus


@lean_kernel
def _fill_atoms(
    grid: Floats, arm: int, pulls: Ints, totals: Floats, mean: Floats, lifetime: float, scratch: Floats, bonus: Floats
) -> None:
    for world in range(len(pulls)):
        if math.isnan(bonus[world, arm]):
            count, total = float(pulls[world, arm]), totals[world, arm]
            bonus[world, arm] = _atoms_bonus(grid, count, total, mean[world, arm], lifetime, scratch)


@lean_kernel
def _fill_densities(
    families: Families, highest: Floats, pulls: Ints, totals: Floats, mean: Floats, lifetime: float, bonus: Floats
) -> None:
    arms = families.arms
    for world in range(pulls.shape[0]):
        for arm in range(pulls.shape[1]):
            if math.isnan(bonus[world, arm]):
                count, total, centre = float(pulls[world, arm]), totals[world, arm], mean[world, arm]
                variance = posterior_variance(families, arm, count, total, centre)
                if arms[arm, NOISE] > 0:
                    found = math.sqrt(variance) * gaussian_bonus(arms[arm, STRENGTH] + count, lifetime)
                else:
                    found = _bernoulli_bonus(centre, variance, lifetime)
                bonus[world, arm] = max(min(found, highest[arm] - centre), 0.0)


class ClosedForm:
    """Approximate bonuses of arms with these `priors`, which `families` describes."""

    def __init__(self, priors: Sequence[Prior], families: Families) -> None:
        self._families, self._highest = families, np.array([prior.support[1] for prior in priors])
        self._atoms = {arm: make_grid(p, 0) for arm, p in enumerate(priors) if 0 < p.atoms.size <= _FEW_ATOMS}

    def fill(self, bonus: Floats, pulls: Ints, totals: Floats, mean: Floats, lifetime: float) -> Floats:
        """Replace each NaN in `bonus`, and return it. All arrays are [N, K]."""
        state = *uniform_types(pulls, totals), read_only(np.ascontiguousarray(mean))
        for arm, grid in self._atoms.items():
            _fill_atoms(grid, arm, *state, lifetime, np.empty(grid.shape[1]), bonus)
        _fill_densities(self._families, self._highest, *state, lifetime, bonus)
        return bonus
