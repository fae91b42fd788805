"""The posteriors of each family of priors. `pulls` and `totals` are [N, k], for k arms of that family."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from scipy import special

from incentive_env.beliefs import grid, grid_draws
from incentive_env.beliefs.beta_quantiles import beta_quantiles
from incentive_env.beliefs.counts import per_distinct_state, uniform_types
from incentive_env.beliefs.families import make_families, shift_and_scale
from incentive_env.beliefs.mesh import LOG_ZERO
from incentive_env.beliefs.priors import Beta, Normal, Prior
from incentive_env.beliefs.sampler import draw_beta, draw_normals
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import kernel
from incentive_env.support.streams import new_key

_DEEPEST_LOG_GAMMA = 4096
# The states whose quantiles are kept for drawing, over all arms.
_CACHED_STATES = 2**17


class FamilyPosteriors(ABC):
    """Arms whose posteriors are worked out together."""

    @abstractmethod
    def sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def quantile(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        """`q` is [N, k], or has no dimensions."""

    @abstractmethod
    def cdf(self, pulls: Ints, totals: Floats, x: Floats) -> Floats:
        """`x` is [N, k]."""

    @abstractmethod
    def log_evidence(self, pulls: Ints, totals: Floats) -> Floats:
        """Summed over the arms, [N]."""


def family_posteriors(priors: Sequence[Prior], most_pulls: int, groups: int = 1) -> FamilyPosteriors:
    """For priors that are all Beta, or all normal, or all the same. Caches are shared out among `groups` of these."""
    if isinstance(priors[0], Beta):
        return BetaPosteriors([prior for prior in priors if isinstance(prior, Beta)], most_pulls)
    if isinstance(priors[0], Normal):
        return NormalPosteriors(priors)
    return GridPosteriors(priors[0], most_pulls, groups) if priors[0].bernoulli else RevealedPosteriors(priors[0])


class BetaPosteriors(FamilyPosteriors):
    """Beta(alpha + successes, beta + failures)."""

    def __init__(self, priors: Sequence[Beta], most_pulls: int) -> None:
        self._alpha, self._beta = np.array([[prior.alpha for prior in priors], [prior.beta for prior in priors]])
        self._depth = min(most_pulls, _DEEPEST_LOG_GAMMA)

    def shapes(self, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
        return self._alpha + totals, self._beta + (pulls - totals)

    def sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats:
        return draw_beta(self._alpha, self._beta, *uniform_types(pulls, totals), rng)

    def quantile(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        if q.ndim:
            return np.asarray(special.betaincinv(*self.shapes(pulls, totals), q))
        alpha, beta, places = _listed_shapes(self._alpha, self._beta, *uniform_types(pulls, totals))
        return beta_quantiles(alpha, beta, float(q)).take(places)

    def cdf(self, pulls: Ints, totals: Floats, x: Floats) -> Floats:
        return np.asarray(special.betainc(*self.shapes(pulls, totals), np.clip(x, 0, 1)))

    @cached_property
    def _log_rising(self) -> tuple[Floats, Floats]:
        """Each arm's alpha, beta and their sum [k, 3], and the log of x (x + 1) ... (x + n - 1) for each, by n."""
        starts = np.column_stack([self._alpha, self._beta, self._alpha + self._beta])
        logs = np.log(starts[:, :, None] + np.arange(self._depth)).cumsum(axis=2)
        return starts, np.pad(logs, ((0, 0), (0, 0), (1, 0)))

    def log_evidence(self, pulls: Ints, totals: Floats) -> Floats:
        return _beta_log_evidence(*self._log_rising, *uniform_types(pulls, totals))


@kernel
def _listed_shapes(alpha: Floats, beta: Floats, pulls: Ints, totals: Floats) -> tuple[Floats, Floats, Ints]:
    """The posteriors' shapes as two lists, and each one's place in them [N, k]. An unpulled arm is listed only once."""
    arms, size = alpha.size, np.uint64(alpha.size)
    first, second, places = np.empty(pulls.size + arms), np.empty(pulls.size + arms), np.empty(pulls.shape, np.int64)
    for arm in range(arms):
        first[arm], second[arm] = alpha[arm], beta[arm]
    for world in range(len(pulls)):
        for arm in range(arms):
            count, total = pulls[world, arm], totals[world, arm]
            first[size], second[size] = alpha[arm] + total, beta[arm] + (count - total)
            places[world, arm] = np.int64(size) if count else arm
            size += np.uint64(count > 0)
    return first[:size], second[:size], places


@kernel
def _beta_log_evidence(starts: Floats, tables: Floats, pulls: Ints, totals: Floats) -> Floats:
    """The sum over arms of log(B(alpha + s, beta + f) / B(alpha, beta))."""
    logs, depth = np.zeros(len(pulls)), tables.shape[2] - 1
    # What turns log Gamma(x + n) into the tables' log(Gamma(x + n) / Gamma(x)).
    offsets = np.empty(starts.shape)
    for arm in range(len(starts)):
        for part in range(3):
            offsets[arm, part] = -math.lgamma(starts[arm, part])
    for world in range(len(pulls)):
        for arm in range(pulls.shape[1]):
            count, successes = pulls[world, arm], int(totals[world, arm])
            for part, (n, sign) in enumerate(((successes, 1), (count - successes, 1), (count, -1))):
                if 0 <= n <= depth:
                    logs[world] += sign * tables[arm, part, np.uint64(n)]
                else:
                    logs[world] += sign * (math.lgamma(starts[arm, part] + n) + offsets[arm, part])
    return logs


class NormalPosteriors(FamilyPosteriors):
    """Normal, with the precisions of the prior and of the rewards added up."""

    def __init__(self, priors: Sequence[Prior]) -> None:
        self._priors, self._arms = priors, make_families(priors, 0).arms

    def _at_scores(self, pulls: Ints, totals: Floats, scores: Floats) -> Floats:
        shift_and_scale(self._arms, *uniform_types(pulls, totals), scores)
        return scores

    def sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats:
        return self._at_scores(pulls, totals, draw_normals(pulls.shape, rng))

    def quantile(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        return self._at_scores(pulls, totals, np.full(pulls.shape, special.ndtri(q)))

    def cdf(self, pulls: Ints, totals: Floats, x: Floats) -> Floats:
        mean, one_above = (self._at_scores(pulls, totals, np.full(pulls.shape, score)) for score in (0.0, 1.0))
        return np.asarray(special.ndtr((x - mean) / (one_above - mean)))

    def log_evidence(self, pulls: Ints, totals: Floats) -> Floats:
        return _gaussian_log_evidence(self._priors, pulls, totals)


def _gaussian_log_evidence(priors: Sequence[Prior], pulls: Ints, totals: Floats) -> Floats:
    """For normal priors, or known means: n rewards add up to a normal of variance n (noise^2 + n std^2)."""
    mean, std, noise = np.array([(prior.mean, prior.std, prior.noise) for prior in priors]).T
    widening = 1 + pulls * (std / noise) ** 2
    squares = ((totals - pulls * mean) / noise) ** 2 / (np.maximum(pulls, 1) * widening)
    return np.asarray((squares + np.log(widening)) @ np.full(pulls.shape[1], -0.5))


class GridPosteriors(FamilyPosteriors):
    """Bernoulli arms that share a discrete prior, or one that needs quadrature."""

    def __init__(self, prior: Prior, most_pulls: int, groups: int) -> None:
        self._slots = max(_CACHED_STATES // groups, 1024)
        self._prior, self._most_pulls, self._per_thread = prior, most_pulls, threading.local()

    @cached_property
    def _ladder(self) -> grid.Ladder:
        return grid.make_ladder(self._prior, self._most_pulls)

    def _by_state(self, function: Callable[..., Floats], pulls: Ints, totals: Floats, *more: Floats) -> Floats:
        flat = (np.array(np.broadcast_to(values, pulls.shape), order="C").ravel() for values in more)
        return function(*self._ladder, *uniform_types(pulls.ravel(), totals.ravel()), *flat).reshape(pulls.shape)

    def sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats:
        if not self._prior.atoms.size:
            return self._at_scores(pulls, totals, draw_normals(pulls.shape, rng))
        counts = uniform_types(pulls.ravel(), totals.ravel())
        return grid_draws.atom_draws(self._ladder.grid, *counts, new_key(rng)).reshape(pulls.shape)

    def _at_scores(self, pulls: Ints, totals: Floats, scores: Floats) -> Floats:
        if not hasattr(self._per_thread, "cache"):
            self._per_thread.cache = grid_draws.KnotCache.empty(self._slots)
        return self._by_state(
            partial(grid_draws.quantiles_at_scores, cache=self._per_thread.cache), pulls, totals, scores
        )

    def atom_probabilities(self, pulls: Ints, totals: Floats) -> Floats:
        """For a discrete prior and N states of one arm: each atom's posterior probability, [N, atoms]."""
        return grid_draws.atom_probabilities(self._ladder.grid, *uniform_types(pulls, totals))

    def quantile(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        def invert(pulls: Ints, totals: Floats) -> Floats:
            return self._by_state(grid.grid_quantiles, pulls, totals, q)

        if not self._prior.atoms.size:
            return self._at_scores(pulls, totals, special.ndtri(q))
        return invert(pulls, totals) if q.ndim else per_distinct_state(invert, pulls, totals)

    def cdf(self, pulls: Ints, totals: Floats, x: Floats) -> Floats:
        return self._by_state(grid.grid_cdfs, pulls, totals, x)

    def log_evidence(self, pulls: Ints, totals: Floats) -> Floats:
        def summed(pulls: Ints, totals: Floats) -> Floats:
            return self._by_state(grid.grid_log_evidence, pulls, totals)

        if self._prior.std == 0:
            logs = totals * self._ladder.grid[grid.LOG_X] + (pulls - totals) * self._ladder.grid[grid.LOG_1MX]
        else:
            logs = per_distinct_state(summed, pulls, totals)
        total = logs.sum(axis=1)
        return np.where(total > LOG_ZERO / 2, total, -np.inf)


class RevealedPosteriors(FamilyPosteriors):
    """Arms that share a prior, and whose mean is known after one pull: noiseless ones, and known Gaussian ones."""

    def __init__(self, prior: Prior) -> None:
        self._prior = prior

    def _values(self, pulls: Ints, totals: Floats) -> Floats:
        """The mean of each arm that has been pulled."""
        return totals / np.maximum(pulls, 1) if self._prior.noise == 0 else np.full(pulls.shape, self._prior.mean)

    def sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats:
        draws, unpulled = self._values(pulls, totals), pulls == 0
        draws[unpulled] = self._prior.draw(rng, int(np.count_nonzero(unpulled)))
        return draws

    def quantile(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        return np.where(pulls == 0, self._prior.quantile(q), self._values(pulls, totals))

    def cdf(self, pulls: Ints, totals: Floats, x: Floats) -> Floats:
        return np.where(pulls == 0, self._prior.cdf(x), self._values(pulls, totals) <= x)

    def log_evidence(self, pulls: Ints, totals: Floats) -> Floats:
        if self._prior.noise != 0:
            return _gaussian_log_evidence([self._prior], pulls, totals)
        return np.asarray(np.where(pulls == 0, 0, self._prior.log_chance_of(self._values(pulls, totals))).sum(axis=1))
