"""Drawing the worlds of a fit by importance sampling.

An arm is first recommended where every arm with a better prior has turned out poor, which may be too rare to measure
in a plain sample. So write each mean as mu_b = F_b^-1(Phi(z_b)), and draw z from a mixture of unit normals: half at 0,
which is the prior, and the rest shifted so that the better arms' means fall to that arm's prior mean. That takes
independent priors, so correlated arms are drawn plainly.

Agents with beliefs of their own care about other worlds, so each set of beliefs gets an equal share of the draws.
"""

import numpy as np
from scipy import special

from incentive_env.beliefs.interface import Beliefs
from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Flags, Floats

# An arm is worth a shift if all better arms are worse than its prior mean with a chance between these two.
_RARE, _OUT_OF_REACH = 0.02, 1e-12
_STRENGTHS = (0.5, 1.0)
_FURTHEST = 5.0
# Quantile functions are slow, so z is rounded to this grid. The error is far below that of the sample.
_STEP, _REACH = 2.0**-9, 8.0


class RareStarts:
    """Draws from `beliefs`, in favour of the worlds in which a doubted arm can start, if it is `explorable` [K]."""

    def __init__(self, beliefs: Beliefs, explorable: Flags, tie_tolerance: float) -> None:
        self._beliefs, means = beliefs, beliefs.prior_means
        below = np.array([prior.cdf(means) for prior in beliefs.marginals]).T
        below[means <= means[:, None] + tie_tolerance] = 1
        chance = below.prod(axis=1)
        below = below[explorable & (chance < _RARE) & (chance > _OUT_OF_REACH) & beliefs.independent]
        shifts = np.unique(special.ndtri(below).clip(-_FURTHEST, 0), axis=0)
        self._shifts = np.vstack([strength * shifts for strength in _STRENGTHS])
        if len(self._shifts):
            levels = special.ndtr(np.arange(-_REACH, _REACH + _STEP, _STEP))
            tables = {prior: prior.quantile(levels) for prior in set(beliefs.marginals)}
            self._quantiles = np.array([tables[prior] for prior in beliefs.marginals])

    def draw(self, rng: np.random.Generator, worlds: int) -> tuple[Floats, Floats]:
        """True means [N, K], and each world's density under the prior over that under the mixture [N], at most 2."""
        shifts, arms = self._shifts, self._beliefs.num_arms
        if not len(shifts):
            return self._beliefs.draw(rng, worlds), np.ones(worlds)
        z = rng.standard_normal((worlds, arms))
        z += shifts[rng.integers(len(shifts), size=worlds)] * (rng.random((worlds, 1)) < 0.5)
        shifted_density = np.exp(z @ shifts.T - (shifts**2).sum(axis=1) / 2).mean(axis=1)
        places = np.rint((z.clip(-_REACH, _REACH) + _REACH) / _STEP).astype(np.int64)
        return self._quantiles[np.arange(arms), places], 2 / (1 + shifted_density)


class WorldSampler:
    """Draws from the instance's beliefs and from each Bayesian type's own, with equal chances."""

    def __init__(self, instance: Instance) -> None:
        beliefs = [agent.beliefs for agent in instance.perspectives if agent.bayesian]
        others = [one for one in dict.fromkeys(beliefs) if one != instance.beliefs]
        self._types = [beliefs.index(one) for one in others]
        self._sources = [
            RareStarts(one, instance.explorable, instance.tie_tolerance) for one in (instance.beliefs, *others)
        ]
        self._arms = instance.num_arms

    def draw(self, rng: np.random.Generator, worlds: int) -> tuple[Floats, Floats]:
        """As `RareStarts.draw`."""
        means, ratios = np.empty((worlds, self._arms)), np.empty(worlds)
        chosen = rng.integers(len(self._sources), size=worlds)
        for place, source in enumerate(self._sources):
            means[chosen == place], ratios[chosen == place] = source.draw(rng, int((chosen == place).sum()))
        return means, ratios

    def weights(self, ratios: Floats, likelihood_ratio: Floats) -> Floats:
        """Weights [N] that turn sums over the worlds into expectations under the instance's beliefs.

        They divide by the mean likelihood ratio [J, N] of the beliefs that were drawn from. So a weight times any
        type's ratio is bounded, although the ratio alone is not.
        """
        mixture = (1 + likelihood_ratio[self._types].sum(axis=0)) / len(self._sources)
        return np.asarray(ratios / (mixture * ratios.size))
