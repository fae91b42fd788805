"""Independent arms: each posterior depends only on the arm's own pulls and total reward."""

from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.beliefs.best_arm import own_panels
from incentive_env.beliefs.best_arm.outlines import Tables, make_tables
from incentive_env.beliefs.best_arm.shared_mesh import SharedMesh
from incentive_env.beliefs.counts import uniform_types
from incentive_env.beliefs.families import Families, fill_moments, make_families
from incentive_env.beliefs.grid import RUNGS
from incentive_env.beliefs.interface import Beliefs, gaussian_reach, supports
from incentive_env.beliefs.posteriors import BetaPosteriors, FamilyPosteriors, GridPosteriors, family_posteriors
from incentive_env.beliefs.priors import Beta, Normal, Prior
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import InputError, TooLargeError

Columns = list[int] | slice


class IndependentBeliefs(Beliefs):
    """The beliefs that a list of priors leads to."""

    independent = True

    def __init__(self, arms: tuple[Prior, ...], most_pulls: int) -> None:
        super().__init__(arms, most_pulls)
        self._by_quadrature = [
            prior for prior in arms if prior.bernoulli and not (prior.atoms.size or isinstance(prior, Beta))
        ]
        if self._by_quadrature and most_pulls > RUNGS[-1]:
            raise TooLargeError(
                f"{self._by_quadrature[0]} needs quadrature, which allows {RUNGS[-1]:,} pulls at most, "
                f"not {most_pulls:,}: a Beta prior has no such limit"
            )
        self._single_arms: dict[int, FamilyPosteriors] = {}
        self._finer: IndependentBeliefs | None = None

    @cached_property
    def families(self) -> Families:
        return make_families(self.marginals, self.most_pulls)

    @cached_property
    def _groups(self) -> list[tuple[Columns, FamilyPosteriors]]:
        """The arms that can be worked out together: all Beta ones, all normal ones, and those that share a prior."""
        groups: dict[Hashable, list[int]] = {}
        for arm, prior in enumerate(self.marginals):
            groups.setdefault(type(prior) if isinstance(prior, Beta | Normal) else prior, []).append(arm)
        return [
            (
                arms if len(groups) > 1 else slice(None),
                family_posteriors([self.marginals[arm] for arm in arms], self.most_pulls, len(groups)),
            )
            for arms in groups.values()
        ]

    def _resolving(self, pulls: Ints) -> "IndependentBeliefs":
        """These beliefs, with finer grids if `pulls` goes beyond what they were prepared for."""
        if not self._by_quadrature or (most := int(pulls.max(initial=0))) <= self.most_pulls:
            return self
        if self._finer is None or self._finer.most_pulls < most:
            self._finer = IndependentBeliefs(self.marginals, next((rung for rung in RUNGS if rung >= most), most))
        return self._finer

    def _by_group(self, pulls: Ints, answer: Callable[[FamilyPosteriors, Columns], Floats]) -> Floats:
        groups = self._resolving(pulls)._groups
        if len(groups) == 1:
            return answer(groups[0][1], groups[0][0])
        answers = np.empty(pulls.shape)
        for columns, family in groups:
            answers[:, columns] = answer(family, columns)
        return answers

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return np.array([prior.draw(rng, size) for prior in self.marginals]).T

    def mean(self, pulls: Ints, totals: Floats) -> Floats:
        return self._moment(pulls, totals, spread=False)

    def std(self, pulls: Ints, totals: Floats) -> Floats:
        return self._moment(pulls, totals, spread=True)

    def _moment(self, pulls: Ints, totals: Floats, spread: bool) -> Floats:
        out = np.empty(pulls.shape)
        fill_moments(self._resolving(pulls).families, *uniform_types(pulls, totals), spread, out)
        return out

    def _sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats:
        return self._by_group(pulls, lambda family, arms: family.sample(pulls[:, arms], totals[:, arms], rng))

    def _quantile(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        return self._by_group(
            pulls, lambda family, arms: family.quantile(pulls[:, arms], totals[:, arms], q[:, arms] if q.ndim else q)
        )

    def cdf(self, arm: int, pulls: Ints, totals: Floats, x: Floats) -> Floats:
        """One arm's posterior CDF at `x`, in N states. All three arrays are [N]."""
        return self._resolving(pulls)._single_arm(arm).cdf(pulls[:, None], totals[:, None], x[:, None])[:, 0]

    def atom_probabilities(self, arm: int, pulls: Ints, totals: Floats) -> Floats:
        """For a Bernoulli arm with a discrete prior, in N states [N]: each atom's posterior probability, [N, atoms]."""
        family = self._single_arm(arm)
        assert isinstance(family, GridPosteriors)
        return family.atom_probabilities(pulls, totals)

    def _single_arm(self, arm: int) -> FamilyPosteriors:
        if arm not in self._single_arms:
            self._single_arms[arm] = family_posteriors([self.marginals[arm]], self.most_pulls)
        return self._single_arms[arm]

    def log_evidence(self, pulls: Ints, totals: Floats) -> Floats:
        groups = self._resolving(pulls)._groups
        return np.asarray(sum(family.log_evidence(pulls[:, arms], totals[:, arms]) for arms, family in groups))

    def best_arm(self, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
        counts = uniform_types(pulls, totals)
        if self._suits_shared_mesh(len(pulls), int(pulls.max(initial=0))):
            return self._shared_mesh.best_arm(*counts)
        return own_panels.best_arms(self._resolving(pulls)._tables, *counts, self.mean(*counts), self.std(*counts))

    def _suits_shared_mesh(self, worlds: int, most_pulls: int) -> bool:
        """It is the quicker way where an arm's states recur, and for quadrature it is the more accurate."""
        recurring = most_pulls * self.num_arms <= 256 or worlds >= most_pulls**2
        return self.bernoulli and most_pulls <= self._shared_mesh.depth and (recurring or bool(self._by_quadrature))

    @cached_property
    def _shared_mesh(self) -> SharedMesh:
        depth = RUNGS[0] if self._by_quadrature else 1024 // self.num_arms
        return SharedMesh(self.marginals, min(depth, self.most_pulls))

    @cached_property
    def _tables(self) -> Tables:
        return make_tables(self.marginals, self.most_pulls)

    def mean_bounds(self, most_pulls: ArrayLike, miss: float = 0.0) -> tuple[Floats, Floats]:
        limits = np.asarray(most_pulls, np.int64)
        pulls, none = limits.reshape(-1, self.num_arms), np.zeros((limits.size // self.num_arms, self.num_arms))
        lowest, highest = supports(self.marginals)
        # A Bernoulli arm's extremes are nothing but failures, and nothing but successes.
        low, high = self.mean(pulls, none), self.mean(pulls, pulls.astype(float))
        if not self.bernoulli:
            others = np.array([not prior.bernoulli for prior in self.marginals])
            learnt = np.maximum(self.prior_stds**2 - self.std(pulls, none) ** 2, 1e-14 * self.prior_stds**2)
            # Only normal priors are unbounded.
            reach = np.where(np.isinf(highest), gaussian_reach(learnt, miss), np.inf)
            reach[pulls == 0] = 0
            low = np.where(others, np.maximum(self.prior_means - reach, lowest), low)
            high = np.where(others, np.minimum(self.prior_means + reach, highest), high)
        return low.reshape(limits.shape), high.reshape(limits.shape)

    def conjugate_parameters(self, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
        for arm, prior in enumerate(self.marginals):
            if not isinstance(prior, Beta | Normal):
                raise InputError(f"only Beta and normal priors have conjugate parameters, and arm {arm} is {prior}")
        first, second = self.mean(pulls, totals), self.std(pulls, totals)
        for arms, family in self._groups:
            if isinstance(family, BetaPosteriors):
                first[:, arms], second[:, arms] = family.shapes(pulls[:, arms], totals[:, arms])
        return first, second

    def _after(self, pulls: Ints, totals: Floats) -> tuple[Prior, ...]:
        return tuple(prior.updated(*counts) for prior, *counts in zip(self.marginals, pulls, totals, strict=True))
