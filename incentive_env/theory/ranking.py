"""The explorable arms in the order in which the paper takes them, and whom each has to beat."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from incentive_env.beliefs.priors import Prior
from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats
from incentive_env.theory.scope import require_papers_model, with_default_agents


@dataclass(frozen=True)
class Ranking:
    """The explorable `arms` by falling prior mean, with their `priors`. An arm's rank is its place here, from 0.

    Among equal means the widest prior comes first, so point masses come last and the user's order does not matter.
    Means within `tolerance` of each other count as equal. A ranking depends on the priors alone, and so can key a
    cache.
    """

    arms: tuple[int, ...]
    priors: tuple[Prior, ...]
    tolerance: float

    @classmethod
    def of(cls, instance: Instance) -> "Ranking":
        """The default agent's ranking. An instance outside the paper's model is refused."""
        require_papers_model(instance)
        instance = with_default_agents(instance)
        priors, tolerance = instance.arms, instance.tie_tolerance
        arms = sorted(np.flatnonzero(instance.explorable).tolist(), key=lambda arm: -priors[arm].mean)
        level = np.cumsum(np.diff(instance.prior_means[arms], prepend=np.inf) < -tolerance)
        ranked = sorted(zip(level, arms, strict=True), key=lambda x: (x[0], -priors[x[1]].std, priors[x[1]].text))
        return cls(tuple(arm for _, arm in ranked), tuple(priors[arm] for _, arm in ranked), tolerance)

    def __len__(self) -> int:
        return len(self.arms)

    @property
    def equal_means(self) -> bool:
        return self.priors[0].mean - self.priors[-1].mean <= self.tolerance

    @property
    def last_ranks(self) -> dict[Prior, int]:
        """The last rank of each distinct prior. Of the arms that share a prior, that one has the most rivals."""
        return {prior: rank for rank, prior in enumerate(self.priors)}

    def rivals(self, rank: int) -> Counter[Prior]:
        """The priors of the arms before `rank`, counted. Two arms known to have the same mean are not rivals."""
        own_mean = self.priors[rank].mean + self.tolerance
        return Counter(prior for prior in self.priors[:rank] if prior.std > self.tolerance or prior.mean > own_mean)

    def gaps(self, rank: int, rivals: Sequence[Prior] | None = None) -> Floats:
        """E[mu_i] - E[mu_j], for the arm j at `rank` and each of `rivals` (by default all). A tie gives exactly 0."""
        gaps = np.array([prior.mean for prior in (self.rivals(rank) if rivals is None else rivals)])
        gaps -= self.priors[rank].mean
        return np.where(gaps > self.tolerance, gaps, 0.0)

    def share_among_arms(self, rank: int, rivals: Sequence[Prior], weights: Floats) -> Floats:
        """Weights on priors, [..., len(rivals)], shared evenly among the arms before `rank`: [..., rank]."""
        columns = {prior: column for column, prior in enumerate(rivals)}
        column = np.array([columns.get(prior, len(rivals)) for prior in self.priors[:rank]])
        # The extra column is for the arms that are not among the rivals.
        padded = np.append(weights, np.zeros((*weights.shape[:-1], 1)), axis=-1)
        return np.asarray(padded[..., column] * (1 / np.bincount(column)[column]))
