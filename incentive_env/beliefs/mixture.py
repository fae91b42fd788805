"""Posteriors under a mixture. Each component is updated on its own, and its weight is multiplied by its evidence."""

import math

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.beliefs.blend import invert_cdf
from incentive_env.beliefs.counts import distinct_rows
from incentive_env.beliefs.independent import IndependentBeliefs
from incentive_env.beliefs.interface import Beliefs, supports
from incentive_env.beliefs.joint_priors import Mixture
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import TooLargeError
from incentive_env.support.kernels import lean_kernel

# A component whose posterior weight is below this changes no result, and is skipped where it is costly.
_NEGLIGIBLE = 1e-14
# Log evidence grows with the pulls, and so does its rounding error. Here that moves a weight by under 0.1%.
_MOST_PULLS = 10**11


class MixtureBeliefs(Beliefs):
    """The beliefs that a `Mixture` leads to.

    Attributes:
        weights: The components' prior probabilities, [C].
        components: Each component's priors.
    """

    def __init__(self, arms: Mixture, most_pulls: int) -> None:
        super().__init__(arms, most_pulls)
        if most_pulls > _MOST_PULLS:
            raise TooLargeError(f"a mixture allows {_MOST_PULLS:,} pulls at most, not {most_pulls:,}")
        self.weights, self.components = arms.weights, arms.components
        self._parts = [IndependentBeliefs(priors, most_pulls) for priors in arms.components]

    def _log_weights(self, pulls: Ints, totals: Floats) -> Floats:
        """Each component's prior weight times its evidence, [C, N]."""
        logs = np.array([part.log_evidence(pulls, totals) for part in self._parts])
        logs += np.log(self.weights)[:, None]
        return logs

    def posterior_weights(self, pulls: Ints, totals: Floats) -> Floats:
        """Each component's posterior probability, [C, N]. A history that all of them rule out leaves the prior's."""
        logs = self._log_weights(pulls, totals)
        peak = logs.max(axis=0)
        if (ruled_out := peak == -np.inf).any():
            logs[:, ruled_out], peak[ruled_out] = np.log(self.weights)[:, None], 0
        weights = np.exp(logs - peak)
        return np.asarray(weights / weights.sum(axis=0))

    def log_evidence(self, pulls: Ints, totals: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduce(self._log_weights(pulls, totals)))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        chosen, means = rng.choice(self.weights.size, size, p=self.weights), np.empty((size, self.num_arms))
        for place, part in enumerate(self._parts):
            means[chosen == place] = part.draw(rng, int(np.count_nonzero(chosen == place)))
        return means

    def mean(self, pulls: Ints, totals: Floats) -> Floats:
        return _average(self.posterior_weights(pulls, totals), [part.mean(pulls, totals) for part in self._parts])

    def std(self, pulls: Ints, totals: Floats) -> Floats:
        return self._moments(self.posterior_weights(pulls, totals), pulls, totals)[1]

    def _moments(self, weights: Floats, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
        """The means and standard deviations, by the law of total variance."""
        means = [part.mean(pulls, totals) for part in self._parts]
        mean = _average(weights, means)
        squares = [
            part.std(pulls, totals) ** 2 + (own - mean) ** 2 for part, own in zip(self._parts, means, strict=True)
        ]
        return mean, np.sqrt(_average(weights, squares))

    def _sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats:
        left, draws = rng.random(len(pulls)), np.empty(pulls.shape)
        weights = self.posterior_weights(pulls, totals)
        # The last component takes whatever rounding leaves over.
        weights[-1] = np.inf
        for weight, part in zip(weights, self._parts, strict=True):
            rows = np.flatnonzero((left >= 0) & (left < weight))
            left -= weight
            draws[rows] = part.sample(pulls.take(rows, axis=0), totals.take(rows, axis=0), rng)
        return draws

    def _quantile(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        if q.ndim:
            return self._solve_quantiles(pulls, totals, q)
        kept, inverse = distinct_rows(pulls, totals)
        return self._solve_quantiles(pulls[kept], totals[kept], q)[inverse]

    def _solve_quantiles(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        weights, quantiles = self.posterior_weights(pulls, totals), np.empty(pulls.shape)
        mean, std = self._moments(weights, pulls, totals)
        # The mixture's quantile lies between its components'.
        brackets = np.array([part.quantile(pulls, totals, q) for part in self._parts])
        low = np.where(weights[:, :, None] > 0, brackets, np.inf).min(axis=0)
        high = np.where(weights[:, :, None] > 0, brackets, -np.inf).max(axis=0)
        for arm, marginal in enumerate(self.marginals):

            def cdf(x: Floats, rows: Ints, arm: int = arm) -> Floats:
                below = [part.cdf(arm, pulls[rows, arm], totals[rows, arm], x) for part in self._parts]
                return np.asarray((weights[:, rows] * below).sum(axis=0))

            levels = np.broadcast_to(q, pulls.shape)[:, arm]
            quantiles[:, arm] = invert_cdf(
                cdf, levels, low[:, arm], high[:, arm], mean[:, arm], std[:, arm], marginal.atoms
            )
        return quantiles

    def best_arm(self, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
        chance, best = np.zeros(pulls.shape), np.zeros(len(pulls))
        for weight, part in zip(self.posterior_weights(pulls, totals), self._parts, strict=True):
            rows = np.flatnonzero(weight > _NEGLIGIBLE)
            part_chance, part_best = part.best_arm(pulls[rows], totals[rows])
            chance[rows] += weight[rows, None] * part_chance
            best[rows] += weight[rows] * part_best
        return chance, best

    def mean_bounds(self, most_pulls: ArrayLike, miss: float = 0.0) -> tuple[Floats, Floats]:
        """A posterior mean is an average of the components' own, with weights that any pull can move."""
        bounds = np.array([part.mean_bounds(most_pulls) for part in self._parts])
        low, high = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
        if miss > 0:
            # By Doob's inequality a posterior mean ever passes c + x with probability at most E[(mu - c)+] / x. For a
            # normal prior that is below miss / 2 if c is this many standard deviations out, and x is one more.
            reach = math.sqrt(2 * math.log(2 / miss)) + 1
            centres = np.array([part.prior_means for part in self._parts])
            widest = np.max([part.prior_stds for part in self._parts], axis=0)
            ends = np.array([supports(priors) for priors in self.components])
            low = np.maximum(low, np.where(np.isinf(ends[:, 0]), centres, ends[:, 0]).min(axis=0) - reach * widest)
            high = np.minimum(high, np.where(np.isinf(ends[:, 1]), centres, ends[:, 1]).max(axis=0) + reach * widest)
        unpulled = ~np.any(most_pulls, axis=-1, keepdims=True)
        return np.where(unpulled, self.prior_means, low), np.where(unpulled, self.prior_means, high)

    def _after(self, pulls: Ints, totals: Floats) -> Mixture:
        weights = self.posterior_weights(pulls[None], totals[None])[:, 0]
        return Mixture(
            [
                (weight, [prior.updated(*counts) for prior, *counts in zip(priors, pulls, totals, strict=True)])
                for weight, priors in zip(weights, self.components, strict=True)
                if weight > 0
            ]
        )


def _average(weights: Floats, values: list[Floats]) -> Floats:
    """Of each component's `values` [N, K], with `weights` [C, N]."""
    total = np.zeros(values[0].shape)
    for weight, value in zip(weights, values, strict=True):
        _add_weighted(weight, value, total)
    return total


@lean_kernel
def _add_weighted(weight: Floats, value: Floats, total: Floats) -> None:
    for world in range(total.shape[0]):
        for arm in range(total.shape[1]):
            total[world, arm] += weight[world] * value[world, arm]
