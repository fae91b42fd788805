"""Quick draws and quantiles for priors on a grid."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from incentive_env.beliefs.grid import X, fill_cdf, peak_log_weight, quantile_from, relative_weight
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import kernel, lean_kernel
from incentive_env.support.streams import uniform_at

# A state's quantiles are kept at the normal scores -4, -3.875, ..., 4.
_FURTHEST, _KNOTS_PER_UNIT = 4, 8
_KNOT_LEVELS = special.ndtr(np.linspace(-_FURTHEST, _FURTHEST, 2 * _FURTHEST * _KNOTS_PER_UNIT + 1))
# A stretch between knots is regular if it is at most this share of the three around it, itself included.
_REGULAR = 0.36
# States with the same pulls take neighbouring slots, and those with one pull more start this far on.
_STRIDE = 1021


class KnotCache(NamedTuple):
    """The quantiles of states that were met lately. A state has one slot, which it takes over from any other."""

    states: Floats  # [slots, 2]: pulls and successes
    knots: Floats  # [slots, knots]

    @classmethod
    def empty(cls, least_slots: int) -> "KnotCache":
        slots = 2 ** (least_slots - 1).bit_length()
        return cls(np.full((slots, 2), -1.0), np.empty((slots, _KNOT_LEVELS.size)))


@kernel
def quantiles_at_scores(
    grid: Floats, spans: Floats, pulls: Ints, totals: Floats, scores: Floats, cache: KnotCache
) -> Floats:
    """For a density, in each of N states: the posterior's quantile at the level of a normal score.

    Between knots that is nearly linear in the score. It is worked out in full beyond the knots, and in a stretch that
    is much longer than its neighbours, which may span a gap in the prior. Random scores give draws.
    """
    quantiles, cdf, knots = np.empty(pulls.size), np.empty(grid.shape[1]), cache.knots
    for state in range(pulls.size):
        count, successes, score = float(pulls[state]), totals[state], scores[state]
        slot = np.uint64(pulls[state] * _STRIDE + int(successes)) & np.uint64(len(knots) - 1)
        if cache.states[slot, 0] != count or cache.states[slot, 1] != successes:
            cache.states[slot, 0], cache.states[slot, 1] = count, successes
            start = point = fill_cdf(grid, spans, successes, count - successes, cdf)[0]
            for knot in range(_KNOT_LEVELS.size):
                knots[slot, knot], point = quantile_from(grid, cdf, start, point, _KNOT_LEVELS[knot])
        place = (score + _FURTHEST) * _KNOTS_PER_UNIT
        if 1 <= place < _KNOT_LEVELS.size - 2:
            knot = int(place)
            stretch = knots[slot, knot + 1] - knots[slot, knot]
            if stretch <= _REGULAR * (knots[slot, knot + 2] - knots[slot, knot - 1]):
                quantiles[state] = knots[slot, knot] + (place - knot) * stretch
                continue
        start = fill_cdf(grid, spans, successes, count - successes, cdf)[0]
        quantiles[state] = quantile_from(grid, cdf, start, start, math.erfc(-score / math.sqrt(2)) / 2)[0]
    return quantiles


@lean_kernel
def _weigh_atoms(grid: Floats, pulls: int, successes: float, weights: Floats) -> float:
    """Fill in a discrete prior's posterior `weights`, and return their sum."""
    peak, mass = peak_log_weight(grid, 0, weights.size, successes, pulls - successes)[0], 0.0
    for atom in range(weights.size):
        weights[atom] = relative_weight(grid, atom, successes, pulls - successes, peak)
        mass += weights[atom]
    return mass


@kernel
def atom_probabilities(grid: Floats, pulls: Ints, totals: Floats) -> Floats:
    """A discrete prior's posterior in each of N states, [N, atoms]."""
    weights = np.empty((pulls.size, grid.shape[1]))
    for state in range(pulls.size):
        mass = _weigh_atoms(grid, pulls[state], totals[state], weights[state])
        for atom in range(grid.shape[1]):
            weights[state, atom] /= mass
    return weights


@kernel
def atom_draws(grid: Floats, pulls: Ints, totals: Floats, key: np.uint64) -> Floats:
    """One draw from a discrete prior's posterior in each of N states."""
    draws, weights = np.empty(pulls.size), np.empty(grid.shape[1])
    for state in range(pulls.size):
        left, chosen = uniform_at(key, state) * _weigh_atoms(grid, pulls[state], totals[state], weights), 0
        for weight in weights[:-1]:
            left -= weight
            chosen += left > 0
        draws[state] = grid[X, chosen]
    return draws
