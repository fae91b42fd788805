"""Importance sampling of worlds, in favour of those in which a doubted arm can start.

An arm is first recommended where every arm with a better prior has turned out poor, which may be too rare to
measure in a plain sample. So write each mean as mu_b = F_b^-1(Phi(z_b)), and draw z from a mixture of unit normals:
half at 0, which is the prior, and the rest shifted so that the better arms' means fall to that arm's prior mean.
"""

import numpy as np
from scipy import special

from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats

# An arm is worth a shift if all better arms are worse than its prior mean in fewer worlds than this.
_RARE = 0.02
_STRENGTHS = (0.5, 1.0)
_FURTHEST = 5.0
# Quantile functions are slow, so z is rounded to this grid. The error is far below that of the sample.
_STEP, _REACH = 2.0**-9, 8.0


class Tilting:
    def __init__(self, instance: Instance) -> None:
        means = instance.prior_means
        below = np.array([prior.cdf(means) for prior in instance.arms]).T
        below[means <= means[:, None] + instance.tie_tolerance] = 1
        below = below[instance.explorable & (below.prod(axis=1) < _RARE)]
        shifts = np.unique(special.ndtri(below).clip(-_FURTHEST, 0), axis=0)
        self._shifts = np.vstack([strength * shifts for strength in _STRENGTHS])
        if self.needed:
            levels = special.ndtr(np.arange(-_REACH, _REACH + _STEP, _STEP))
            tables = {prior: prior.quantile(levels) for prior in set(instance.arms)}
            self._quantiles = np.array([tables[prior] for prior in instance.arms])

    @property
    def needed(self) -> bool:
        return len(self._shifts) > 0

    def draw(self, rng: np.random.Generator, worlds: int) -> tuple[Floats, Floats]:
        """True means [N, K], and each world's density under the prior over that under the mixture [N], at most 2."""
        shifts, arms = self._shifts, self._shifts.shape[1]
        z = rng.standard_normal((worlds, arms))
        z += shifts[rng.integers(len(shifts), size=worlds)] * (rng.random((worlds, 1)) < 0.5)
        shifted_density = np.exp(z @ shifts.T - (shifts**2).sum(axis=1) / 2).mean(axis=1)
        places = np.rint((z.clip(-_REACH, _REACH) + _REACH) / _STEP).astype(np.int64)
        return self._quantiles[np.arange(arms), places], 2 / (1 + shifted_density)
