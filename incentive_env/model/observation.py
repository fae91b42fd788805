"""What a learner sees: [means, spreads, shares of pulls, time left], as 3 K + 1 `float32` numbers.

Means are measured from the best prior mean. They and the spreads are in units of the widest prior's standard
deviation, so that the inputs have the same size for click rates as for Gaussian rewards.
"""

import math

import numpy as np
from gymnasium.spaces import Box

from incentive_env.model.arrays import Floats, Ints, Singles, lean_kernel
from incentive_env.model.instance import Instance
from incentive_env.model.posteriors import Families, posterior_variance

_BOUND = 10.0


def observation_space(instance: Instance) -> Box:
    arms = instance.num_arms
    low = np.repeat([-_BOUND, 0, 0, 0], [arms, arms, arms, 1])
    high = np.repeat([_BOUND, _BOUND, 1, 1], [arms, arms, arms, 1])
    return Box(low.astype(np.float32), high.astype(np.float32))


def observation_scale(instance: Instance) -> tuple[float, float]:
    """The origin and the unit of the means."""
    return float(instance.prior_means.max()), max(prior.std for prior in instance.arms) or 1.0


@lean_kernel
def observe(
    families: Families,
    scale: tuple[float, float],
    pulls: Ints,
    totals: Floats,
    mean: Floats,
    played: int,
    horizon: int,
    out: Singles,
) -> None:
    """Write the observations after `played` rounds into `out`, which is flat, with N (3 K + 1) entries."""
    arms = pulls.shape[1]
    origin, per_unit, per_round, left = scale[0], 1 / scale[1], 1 / max(played, 1), 1 - played / horizon
    for world in range(len(pulls)):
        row = world * (3 * arms + 1)
        for arm in range(arms):
            count = float(pulls[world, arm])
            variance = posterior_variance(families, arm, count, totals[world, arm], mean[world, arm])
            out[np.uint64(row + arm)] = min(max((mean[world, arm] - origin) * per_unit, -_BOUND), _BOUND)
            out[np.uint64(row + arms + arm)] = min(math.sqrt(variance) * per_unit, _BOUND)
            out[np.uint64(row + 2 * arms + arm)] = count * per_round
        out[np.uint64(row + 3 * arms)] = left
