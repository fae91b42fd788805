"""Posteriors of jointly normal means: Bayesian linear regression, in N worlds at once.

The means are mu = centre + W z, where z is standard normal in d dimensions and W [K, d] holds the loadings. With
w_a for row a of W, and s_a for that arm's noise, the posterior of z is normal with

    precision  A = I + sum_a pulls_a w_a w_a' / s_a^2
    mean       A^-1 b,   where b = sum_a (totals_a - pulls_a centre_a) w_a / s_a^2.

A world costs about K d^2 + d^3 operations. Arrays over z keep the worlds in their last axis, so that the loops of the
Cholesky factorisation A = L L' run over worlds, and compile to vector instructions. A triangle is stored row after row.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from incentive_env.beliefs.best_arm.rays import Rays
from incentive_env.beliefs.counts import uniform_types
from incentive_env.beliefs.interface import Beliefs, gaussian_reach
from incentive_env.beliefs.joint_priors import JointNormal, Linear, MultiNormal
from incentive_env.beliefs.sampler import draw_normals
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import TooLargeError, require_memory
from incentive_env.support.kernels import kernel, vector_kernel

_MOST_DIMENSIONS = 256
# The factorisation loses as many of its 16 digits as the precision's largest entry has.
_LARGEST_PRECISION = 1e12
# Worlds are taken in blocks of about this many numbers, which stay in the processor's cache.
_BLOCK_NUMBERS = 2**16
# Compiled code has no cost per call to spread, and takes smaller blocks.
_FEW_WORLDS = 64


class _Regression(NamedTuple):
    per_pull: Floats  # [d (d + 1) / 2, K]: what a pull of each arm adds to A's triangle
    per_reward: Floats  # [d, K]: what each unit of reward above its prior mean adds to b
    to_means: Floats  # [d + 1, K]: W', and then the centre


class JointNormalBeliefs(Beliefs):
    """The beliefs that a `MultiNormal` or a `Linear` prior leads to.

    Attributes:
        loadings: W [K, d].
    """

    def __init__(self, arms: JointNormal, most_pulls: int) -> None:
        super().__init__(arms, most_pulls)
        self._prior, self.loadings = arms, arms.loadings
        self._dimensions = arms.loadings.shape[1]
        if self._dimensions > _MOST_DIMENSIONS:
            raise TooLargeError(f"a covariance may have rank {_MOST_DIMENSIONS} at most, not {self._dimensions}")
        if most_pulls * (self.prior_stds / arms.noise).max() ** 2 > _LARGEST_PRECISION:
            raise TooLargeError(
                f"the noise is too small for {most_pulls:,} pulls of correlated arms: pulls x (prior std / noise)^2 "
                f"may be {_LARGEST_PRECISION:g} at most"
            )

    @cached_property
    def _outer_products(self) -> Floats:
        """The lower triangle of each arm's w w', [d (d + 1) / 2, K]."""
        rows, columns = np.tril_indices(self._dimensions)
        require_memory(24 * rows.size * self.num_arms, f"{self.num_arms:,} arms in {self._dimensions} dimensions")
        return np.ascontiguousarray(self.loadings.T[rows] * self.loadings.T[columns])

    @cached_property
    def _regression(self) -> _Regression:
        precisions = self._prior.noise**-2
        per_pull = self._outer_products * precisions
        per_reward, to_means = self.loadings.T * precisions, np.vstack([self.loadings.T, self.prior_means])
        return _Regression(*map(np.ascontiguousarray, (per_pull, per_reward, to_means)))

    def _factorised(self, pulls: Ints, totals: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """For each block of n worlds: its rows, the triangle of L [d (d + 1) / 2, n], and L^-1 b [d, n]."""
        size = max(_BLOCK_NUMBERS // (len(self._regression.per_pull) + self.num_arms), _FEW_WORLDS)
        for start in range(0, len(pulls), size):
            rows = slice(start, start + size)
            factor = self._regression.per_pull @ pulls[rows].T
            whitened = self._regression.per_reward @ (totals[rows] - pulls[rows] * self.prior_means).T
            _factorise(factor, whitened)
            yield rows, factor, whitened

    def _root(self, factor: Floats) -> Floats:
        """L^-1 [d, d, n]. The posterior covariance of z is L'^-1 L^-1."""
        root = np.repeat(np.eye(self._dimensions)[:, :, None], factor.shape[1], axis=2)
        for row in root:
            _solve_transposed(factor, row)
        return root

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.prior_means + rng.standard_normal((size, self._dimensions)) @ self.loadings.T

    def mean(self, pulls: Ints, totals: Floats) -> Floats:
        means = np.empty(pulls.shape)
        _write_points(self._regression, *uniform_types(pulls, totals), None, means)
        return means

    def write_means(self, pulls: Floats, totals: Floats, out: Floats) -> None:
        _write_points(self._regression, pulls, totals, None, out)

    def _sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats:
        draws, normals = np.empty(pulls.shape), draw_normals((self._dimensions, len(pulls)), rng)
        _write_points(self._regression, *uniform_types(pulls, totals), normals, draws)
        return draws

    def std(self, pulls: Ints, totals: Floats) -> Floats:
        variances, (i, j) = np.empty(pulls.shape), np.tril_indices(self._dimensions)
        for rows, factor, _ in self._factorised(pulls, totals):
            root = self._root(factor)
            covariance = np.einsum("kin,kjn->ijn", root, root)[i, j] * np.where(i == j, 1, 2)[:, None]
            np.matmul(covariance.T, self._outer_products, out=variances[rows])
        return np.sqrt(np.maximum(variances, 0, out=variances), out=variances)

    def _quantile(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        scores = np.where(self.prior_stds > 0, special.ndtri(q), 0)
        return np.asarray(self.mean(pulls, totals) + scores * self.std(pulls, totals))

    @cached_property
    def _rays(self) -> Rays:
        return Rays(self.prior_means, self.loadings)

    def best_arm(self, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
        chance, best, means = np.empty(pulls.shape), np.empty(len(pulls)), self.mean(pulls, totals)
        for rows, factor, _ in self._factorised(pulls, totals):
            chance[rows], best[rows] = self._rays.best_arm(means[rows], self._root(factor))
        return chance, best

    def log_evidence(self, pulls: Ints, totals: Floats) -> Floats:
        """Minus half of: the squared errors at the posterior mean of z, that mean's own square, and log det A."""
        evidence, diagonal = np.empty(len(pulls)), np.arange(1, self._dimensions + 1).cumsum() - 1
        for rows, factor, z in self._factorised(pulls, totals):
            _solve_transposed(factor, z)
            residuals = (totals[rows] - pulls[rows] * (self.prior_means + z.T @ self.loadings.T)) / self._prior.noise
            squares = (residuals**2 / np.maximum(pulls[rows], 1)).sum(axis=1) + (z**2).sum(axis=0)
            evidence[rows] = -squares / 2 - np.log(factor[diagonal]).sum(axis=0)
        return evidence

    def mean_bounds(self, most_pulls: ArrayLike, miss: float = 0.0) -> tuple[Floats, Floats]:
        limits = np.asarray(most_pulls, np.int64)
        pulls = limits.reshape(-1, self.num_arms)
        learnt = np.maximum(self.prior_stds**2 - self.std(pulls, np.zeros(pulls.shape)) ** 2, 0)
        # The subtraction is good only to rounding, so any pull at all is allowed to have taught that much.
        learnt += 1e-14 * self.prior_stds**2 * pulls.any(axis=1, keepdims=True)
        learnt[~pulls.any(axis=1)] = 0
        reach = gaussian_reach(learnt, miss).reshape(limits.shape)
        return self.prior_means - reach, self.prior_means + reach

    def _after(self, pulls: Ints, totals: Floats) -> JointNormal:
        prior = self._prior
        assert isinstance(prior, Linear | MultiNormal)
        features = prior.features if isinstance(prior, Linear) else np.eye(self.num_arms)
        # The parameters are theta = mean + R z, where R is a square root of their covariance.
        values, vectors = np.linalg.eigh(prior.cov)
        root = vectors * np.sqrt(np.maximum(values, 0))
        scaled = features @ root / prior.noise[:, None]
        factor = np.linalg.cholesky(np.eye(len(root)) + scaled.T @ (pulls[:, None] * scaled))
        new_root = np.linalg.solve(factor, root.T).T
        shift = np.linalg.solve(factor, scaled.T @ ((totals - pulls * prior.centre) / prior.noise))
        mean, cov = prior.mean + new_root @ shift, new_root @ new_root.T
        return (
            Linear(features, mean, cov, prior.noise)
            if isinstance(prior, Linear)
            else MultiNormal(mean, cov, prior.noise)
        )


@kernel
def _write_points(regression: _Regression, pulls: Any, totals: Floats, normals: Floats | None, out: Floats) -> None:
    """Write the posterior means into `out` [N, K], or, given standard `normals` [d, N], draws from the posteriors."""
    (worlds, arms), dimensions = out.shape, len(regression.per_reward)
    counts, surprises, centre = np.empty((_FEW_WORLDS, arms)), np.empty((_FEW_WORLDS, arms)), regression.to_means[-1]
    for start in range(0, worlds, _FEW_WORLDS):
        size = min(_FEW_WORLDS, worlds - start)
        for world in range(size):
            own_pulls, own_totals = pulls[start + world], totals[start + world]
            for arm in range(arms):
                counts[world, arm], surprises[world, arm] = (
                    own_pulls[arm],
                    own_totals[arm] - own_pulls[arm] * centre[arm],
                )
        factor, whitened = (
            np.dot(regression.per_pull, counts[:size].T),
            np.dot(regression.per_reward, surprises[:size].T),
        )
        _factorise(factor, whitened)
        # A last row of ones carries the prior means.
        z = np.ones((dimensions + 1, size))
        for axis in range(dimensions):
            for world in range(size):
                z[axis, world] = whitened[axis, world] + (0.0 if normals is None else normals[axis, start + world])
        _solve_transposed(factor, z[:dimensions])
        np.dot(z.T, regression.to_means, out[start : start + size])


@vector_kernel
def _factorise(triangle: Floats, b: Floats) -> None:
    """Replace the triangle of A - I by that of L, and `b` by L^-1 b."""
    worlds = b.shape[1]
    for i in range(len(b)):
        row = i * (i + 1) // 2
        for j in range(i + 1):
            above = j * (j + 1) // 2
            for k in range(j):
                for world in range(worlds):
                    triangle[row + j, world] -= triangle[row + k, world] * triangle[above + k, world]
            if j < i:
                for world in range(worlds):
                    triangle[row + j, world] /= triangle[above + j, world]
                    b[i, world] -= triangle[row + j, world] * b[j, world]
        for world in range(worlds):
            triangle[row + i, world] = math.sqrt(1 + max(triangle[row + i, world], 0.0))
            b[i, world] /= triangle[row + i, world]


@vector_kernel
def _solve_transposed(triangle: Floats, y: Floats) -> None:
    """Replace `y` [d, n] by L'^-1 y."""
    for i in range(len(y) - 1, -1, -1):
        row = i * (i + 1) // 2
        for world in range(y.shape[1]):
            y[i, world] /= triangle[row + i, world]
        for j in range(i):
            for world in range(y.shape[1]):
                y[j, world] -= triangle[row + j, world] * y[i, world]
