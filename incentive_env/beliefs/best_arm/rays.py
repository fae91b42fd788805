"""Which of several jointly normal arms is the best. There is no closed form, so this is accurate to about 0.01.

Write a world's means as m + r V u, with u a uniform direction in d dimensions and r chi-distributed. Along one ray each
mean is a line in r, so the best arm is their upper envelope, and the integral over r is exact. The directions are a
fixed, evenly spread set. Unlike counting wins among draws, this gives a long shot a small chance rather than none.
"""

import math
from typing import Any

import numpy as np
import scipy
from scipy import special

from incentive_env.beliefs.vector_math import F, I
from incentive_env.support.arrays import Floats, Ints, Singles
from incentive_env.support.kernels import kernel, vector_kernel

_DIRECTIONS = 256
# The radius is tabulated in steps of this size, up to where its tail is negligible.
_STEP = 1 / 64
# An arm that trails the leader by this many standard deviations of their difference is left out.
_HOPELESS = 5.5


class Rays:
    """For arms whose means are `centre` [K] plus `loadings` [K, d] times a normal vector."""

    def __init__(self, centre: Floats, loadings: Floats) -> None:
        dimensions = loadings.shape[1]
        # Arms that are always equal compete as one, and share its chance.
        described = np.column_stack([centre, loadings])
        _, self._distinct, self._group, self._sizes = np.unique(
            np.round(described / max(abs(described).max(), 1e-300), 12) + 0.0,
            axis=0,
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        self._loadings = loadings[self._distinct]
        self._directions = _spread_directions(dimensions)
        half_square = (_STEP * np.arange((math.sqrt(dimensions) + 4.5) / _STEP)) ** 2 / 2
        mean_radius = math.sqrt(2) * special.poch(dimensions / 2, 0.5)
        # P(r > x) and E[r 1{r > x}].
        self._tails = special.gammaincc([[dimensions / 2], [dimensions / 2 + 0.5]], half_square) * [[1], [mean_radius]]

    def best_arm(self, means: Floats, root: Floats) -> tuple[Floats, Floats]:
        """The chances [n, K] and the expected best mean [n], if the vector's covariance is root' root [d, d, n]."""
        spreads = np.ascontiguousarray(np.tensordot(root, self._loadings, (1, 1)).transpose(1, 2, 0))
        chance, best = _along_rays(
            np.ascontiguousarray(means[:, self._distinct]), spreads, self._directions, self._tails
        )
        return (chance / self._sizes)[:, self._group], best


def _spread_directions(dimensions: int) -> Singles:
    """Unit vectors [d, M] in opposite pairs, whose second moments are those of a uniform direction."""
    count = max(_DIRECTIONS // 2, 2 ** math.ceil(math.log2(4 * dimensions)))
    directions = special.ndtri(scipy.stats.qmc.Sobol(dimensions, rng=0).random(count))
    for _ in range(20):
        left, _, right = np.linalg.svd(directions, full_matrices=False)
        directions = left @ right
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return np.ascontiguousarray(np.vstack([directions, -directions]).T, F)


@kernel
def _along_rays(means: Floats, spreads: Floats, directions: Singles, tails: Floats) -> tuple[Floats, Floats]:
    """`spreads` is V, [n, K, d]."""
    (worlds, arms, dimensions), rays = spreads.shape, directions.shape[1]
    chance, best = np.zeros((worlds, arms)), np.zeros(worlds)
    slopes, rivals, lead = np.empty((arms, rays), F), np.empty(arms, np.int64), np.empty(arms, F)
    state, owners = np.empty((4, rays), F), np.empty((2, rays), np.int32)
    for world in range(worlds):
        # Lines are measured from the arm that leads at r = 0, which is rival number 0.
        leader, count = np.argmax(means[world]), 1
        rivals[0], lead[0], slopes[0] = leader, 0.0, 0.0
        for arm in range(arms):
            gap, variance = means[world, arm] - means[world, leader], 0.0
            for axis in range(dimensions):
                variance += (spreads[world, arm, axis] - spreads[world, leader, axis]) ** 2
            if gap * gap < _HOPELESS**2 * variance:
                rivals[count], lead[count], slopes[count] = arm, gap, 0.0
                for axis in range(dimensions):
                    weight = F(spreads[world, arm, axis] - spreads[world, leader, axis])
                    for ray in range(rays):
                        slopes[count, ray] += weight * directions[axis, ray]
                count += 1
        gain = _follow_envelopes(rivals[:count], lead, slopes, tails, state, owners, chance[world])
        best[world] = means[world, leader] + gain
    return chance, best


@vector_kernel
def _follow_envelopes(
    rivals: Ints, lead: Singles, slopes: Singles, tails: Floats, state: Singles, owners: Any, chance: Floats
) -> float:
    """Walk out along all rays, from crossing to crossing. Fills `chance`, and returns the mean of the top line."""
    height, slope, rise, run = state[0], state[1], state[2], state[3]
    on_top, successor, rays, gain = owners[0], owners[1], slopes.shape[1], 0.0
    for ray in range(rays):
        height[ray], slope[ray], on_top[ray] = 0.0, 0.0, 0
    chance[rivals[0]], moving = 1.0, True
    while moving:
        # The next crossing is at r = rise / run. Comparing products spares a division.
        for ray in range(rays):
            rise[ray], run[ray], successor[ray] = (tails.shape[1] - 1.5) * _STEP, 1.0, -1
        for rival in range(1, rivals.size):
            _challenge(I(rival), lead[rival], slopes[rival], height, slope, rise, run, successor)
        moving = False
        for ray in range(rays):
            winner = successor[ray]
            if winner >= 0:
                place = max(rise[ray] / run[ray], 0.0) / _STEP
                below = int(place)
                beyond = (tails[0, below] + (place - below) * (tails[0, below + 1] - tails[0, below])) / rays
                radius = (tails[1, below] + (place - below) * (tails[1, below + 1] - tails[1, below])) / rays
                chance[rivals[on_top[ray]]] -= beyond
                chance[rivals[winner]] += beyond
                gain += run[ray] * radius - rise[ray] * beyond
                height[ray], slope[ray], on_top[ray], moving = lead[winner], slopes[winner, ray], winner, True
    for arm in rivals:
        chance[arm] = max(chance[arm], 0.0)
    return gain


@vector_kernel
def _challenge(
    rival: Any, lead: Any, slopes: Singles, height: Singles, slope: Singles, rise: Singles, run: Singles, successor: Any
) -> None:
    """Make `rival` the successor on each ray where its line overtakes the top one sooner than any other has."""
    for ray in range(slopes.size):
        behind, faster, up, along, other = (
            height[ray] - lead,
            slopes[ray] - slope[ray],
            rise[ray],
            run[ray],
            successor[ray],
        )
        sooner = (faster > F(0)) & (behind * along < up * faster)
        rise[ray], run[ray] = behind if sooner else up, faster if sooner else along
        successor[ray] = rival if sooner else other
