"""The explorable arms in the order in which the paper takes them, and whom each has to beat."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from incentive_env.beliefs.priors import Prior
from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats


@dataclass(frozen=True)
class Lineup:
    """`arms` by falling prior mean, with their `priors`. It depends on the priors alone, and so can key a cache.

    Among equal means the widest prior comes first, so point masses come last and the user's order does not matter.
    """

    arms: tuple[int, ...]
    priors: tuple[Prior, ...]
    tolerance: float

    @classmethod
    def of(cls, instance: Instance) -> "Lineup":
        priors, tolerance = instance.arms, instance.tie_tolerance
        arms = sorted(np.flatnonzero(instance.explorable).tolist(), key=lambda arm: -priors[arm].mean)
        level = np.cumsum(np.diff(instance.prior_means[arms], prepend=np.inf) < -tolerance)
        ranked = sorted(zip(level, arms, strict=True), key=lambda x: (x[0], -priors[x[1]].std, priors[x[1]].text))
        return cls(tuple(arm for _, arm in ranked), tuple(priors[arm] for _, arm in ranked), tolerance)

    def __len__(self) -> int:
        return len(self.arms)

    def rivals(self, place: int) -> Counter[Prior]:
        """The priors of the arms before `place`, counted. Two arms known to have the same mean are not rivals."""
        twins = self.priors[place].mean + self.tolerance
        return Counter(prior for prior in self.priors[:place] if prior.std > self.tolerance or prior.mean > twins)

    def gaps(self, place: int, rivals: Sequence[Prior]) -> Floats:
        """E[mu_i] - E[mu_j] for the arm j at `place`, and exactly 0 for a tie."""
        gaps = np.array([prior.mean for prior in rivals]) - self.priors[place].mean
        return np.where(gaps > self.tolerance, gaps, 0.0)

    def spread(self, place: int, rivals: Sequence[Prior], weights: Floats) -> Floats:
        """Weights on priors, [..., len(rivals)], shared evenly among the arms before `place`: [..., place]."""
        members = np.array([[prior == rival for prior in self.priors[:place]] for rival in rivals])
        return np.asarray(weights @ (members / members.sum(axis=1, keepdims=True)))
