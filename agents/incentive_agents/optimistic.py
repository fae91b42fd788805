"""Upper confidence bounds."""

import math

import numpy as np

from incentive_env.beliefs.counts import uniform_types
from incentive_env.beliefs.families import NOISE
from incentive_env.policy.history import History
from incentive_env.policy.interface import ScorePolicy
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import lean_kernel


class UCB(ScorePolicy):
    """UCB1 (Auer, Cesa-Bianchi and Fischer): average reward + sqrt(2 log(t) / pulls), unsampled arms first.

    That bonus suits rewards in [0, 1], whose noise is at most 1/2, so a Gaussian arm's is scaled by twice its noise.
    """

    exact = parallel = True

    def scores(self, history: History) -> Floats:
        noise, scores = history.instance.beliefs.families.arms[:, NOISE], np.empty(history.pulls.shape)
        widths = math.sqrt(2 * math.log(history.round)) * np.where(noise > 0, 2 * noise, 1)
        _upper_bounds(*uniform_types(history.pulls, history.totals), widths, scores)
        return scores


@lean_kernel
def _upper_bounds(pulls: Ints, totals: Floats, widths: Floats, bounds: Floats) -> None:
    for world in range(pulls.shape[0]):
        for arm in range(pulls.shape[1]):
            count = float(pulls[world, arm])
            bounds[world, arm] = (totals[world, arm] + widths[arm] * math.sqrt(count)) / count if count else math.inf


class BayesUCB(ScorePolicy):
    """Bayes-UCB (Kaufmann, Cappe and Garivier): the posterior's 1 - 1/t quantile, and its median in round 1."""

    exact = parallel = True

    def scores(self, history: History) -> Floats:
        return history.quantile(1 - 1 / max(history.round, 2))
