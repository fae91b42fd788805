"""Upper confidence bounds."""

import math

import numpy as np

from incentive_env.evaluation.history import History
from incentive_env.evaluation.policy import ScorePolicy
from incentive_env.model.arrays import Floats
from incentive_env.model.priors import Normal


class UCB(ScorePolicy):
    """UCB1 (Auer, Cesa-Bianchi and Fischer): average reward + sqrt(2 log(t) / pulls), unsampled arms first.

    That bonus suits rewards in [0, 1], whose noise is at most 1/2, so a Gaussian arm's is scaled by twice its noise.
    """

    exact = parallel = True

    def scores(self, history: History) -> Floats:
        scale = np.array([2 * prior.noise if isinstance(prior, Normal) else 1.0 for prior in history.instance.arms])
        pulls = np.maximum(history.pulls, 1.0)
        scores: Floats = (history.totals + np.sqrt(pulls) * (math.sqrt(2 * math.log(history.round)) * scale)) / pulls
        scores[history.pulls == 0] = np.inf
        return scores


class BayesUCB(ScorePolicy):
    """Bayes-UCB (Kaufmann, Cappe and Garivier): the posterior's 1 - 1/t quantile, and its median in round 1."""

    exact = parallel = True

    def scores(self, history: History) -> Floats:
        return history.quantile(1 - 1 / max(history.round, 2))
