"""What a learner sees: [means, standard deviations, shares of pulls, time left], as 3 K + 1 `float32` numbers.

Means are measured from the best prior mean. They and the standard deviations are in units of the widest prior's
standard deviation, so that the inputs have the same size for click rates as for Gaussian rewards.
"""

from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Floats, Ints, Singles
from incentive_env.support.kernels import lean_kernel

_BOUND = 10.0


class Scale(NamedTuple):
    origin: float  # of the means
    unit: float  # of the means and the standard deviations
    batch: int  # the pulls in a round


def observation_space(instance: Instance) -> Box:
    arms = instance.num_arms
    low = np.repeat([-_BOUND, 0, 0, 0], [arms, arms, arms, 1])
    high = np.repeat([_BOUND, _BOUND, 1, 1], [arms, arms, arms, 1])
    space = Box(low.astype(np.float32), high.astype(np.float32))
    # A saved model keeps its observation space, and so can be refused on another instance of the same shape.
    vars(space)["made_for"] = instance.to_dict()
    return space


def observation_scale(instance: Instance) -> Scale:
    return Scale(float(instance.prior_means.max()), float(instance.beliefs.prior_stds.max()) or 1.0, instance.batch)


@lean_kernel
def observe(scale: Scale, pulls: Ints, mean: Floats, std: Floats, played: int, horizon: int, out: Singles) -> None:
    """Write the observations after `played` rounds into `out`, which is flat, with N (3 K + 1) entries."""
    flat = pulls.reshape(-1), mean.reshape(-1), std.reshape(-1)
    times = 1 / max(played * scale.batch, 1), 1 - played / horizon
    # With the number of arms as a constant, the compiler unrolls the inner loop.
    if pulls.shape[1] == 2:
        _observe(scale, *flat, *times, out, np.uint64(2))
    else:
        _observe(scale, *flat, *times, out, np.uint64(pulls.shape[1]))


@lean_kernel
def _observe(
    scale: Scale,
    pulls: Ints,
    mean: Floats,
    std: Floats,
    per_pull: float,
    left: float,
    out: Singles,
    arms: np.uint64,
) -> None:
    origin, per_unit, last = scale.origin, 1 / scale.unit, np.uint64(3) * arms
    for world in range(np.uint64(pulls.size) // arms):
        row = world * (last + np.uint64(1))
        for arm in range(arms):
            cell, place = world * arms + arm, row + arm
            out[place] = min(max((mean[cell] - origin) * per_unit, -_BOUND), _BOUND)
            out[place + arms] = min(std[cell] * per_unit, _BOUND)
            out[place + arms + arms] = pulls[cell] * per_pull
        out[row + last] = left
