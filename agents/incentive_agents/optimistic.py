"""Upper confidence bounds."""

import math

import numpy as np

from incentive_env.beliefs.counts import uniform_types
from incentive_env.policy.history import History
from incentive_env.policy.interface import ScorePolicy
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import lean_kernel


class UCB(ScorePolicy):
    """UCB1 (Auer, Cesa-Bianchi and Fischer): average reward + sqrt(2 log(t) / pulls), unsampled arms first.

    That bonus suits rewards in [0, 1], whose noise is at most 1/2, so a Gaussian arm's is scaled by twice its noise.
    Here t numbers the round's first agent. It ignores the priors, and so what one arm tells about another.
    """

    exact = parallel = True

    def scores(self, history: History) -> Floats:
        scales = np.array([1 if noise is None else 2 * noise for noise in history.instance.beliefs.noise])
        widths, scores = math.sqrt(2 * math.log(_next_agent(history))) * scales, np.empty(history.pulls.shape)
        _upper_bounds(
            *uniform_types(history.pulls.ravel(), history.totals.ravel()), np.tile(widths, 64), scores.ravel()
        )
        return scores


@lean_kernel
def _upper_bounds(pulls: Ints, totals: Floats, widths: Floats, bounds: Floats) -> None:
    """All are flat. `widths` repeats for many worlds, since only a long loop compiles to vector instructions."""
    for start in range(0, bounds.size, widths.size):
        counts, sums, out = pulls[start:], totals[start:], bounds[start : start + widths.size]
        for i in range(out.size):
            count = float(counts[i])
            out[i] = (sums[i] + widths[i] * math.sqrt(count)) / count if count else math.inf


class BayesUCB(ScorePolicy):
    """Bayes-UCB (Kaufmann, Cappe and Garivier): the posterior's 1 - 1/t quantile, and its median in round 1.

    Here t numbers the round's first agent.
    """

    exact = parallel = True

    def scores(self, history: History) -> Floats:
        return history.quantile(1 - 1 / max(_next_agent(history), 2))


def _next_agent(history: History) -> int:
    return (history.round - 1) * history.instance.batch + 1
