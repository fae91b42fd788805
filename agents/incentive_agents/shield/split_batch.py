"""A policy for large batches: a few agents of each round explore, and the rest exploit."""

import math

import numpy as np

from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.support.arrays import Floats, read_only
from incentive_env.support.kernels import lean_kernel

# A noiseless arm's posterior is worth no pulls at all, which would ask for none.
_LEAST_EVIDENCE = 0.1


class SplitBatch(Policy):
    """Gives each arm that trails as many agents as its information is worth, and the best arm all the others.

    Take an arm whose mean is z posterior standard deviations below the best, and whose posterior is worth e pulls. By
    the knowledge gradient of a normal posterior, one more pull stops paying for itself once the arm has about

        n(V) = sqrt(V e phi(z) / (2 z))

    pulls' worth, if V agents gain from what is learnt. It heads for n(all agents still to come). But whatever waits
    costs only one round's agents, so a round spends no more than n(batch), or than doubles the evidence.
    It ignores incentives.
    """

    exact = parallel = True

    def __call__(self, history: History) -> Floats:
        instance, shares = history.instance, np.empty(history.mean.shape)
        noise = np.array([math.nan if noise is None else noise for noise in instance.beliefs.noise])
        to_come = float(instance.batch * max(history.horizon - history.round, 0))
        _split(read_only(history.mean), read_only(history.std), noise, float(instance.batch), to_come, shares)
        return shares


@lean_kernel
def _split(mean: Floats, std: Floats, noise: Floats, batch: float, to_come: float, shares: Floats) -> None:
    """`noise` [K] is the rewards' standard deviation, and NaN for Bernoulli rewards."""
    for row in range(len(mean)):
        best = 0
        for arm in range(noise.size):
            best = arm if mean[row, arm] > mean[row, best] else best
        exploring = most = 0.0
        for arm in range(noise.size):
            agents, m, spread = 0.0, mean[row, arm], std[row, arm]
            if arm != best and mean[row, best] - m < 8 * spread:
                variance = m * (1 - m) if math.isnan(noise[arm]) else noise[arm] ** 2
                evidence, z = max(variance / spread**2, _LEAST_EVIDENCE), max((mean[row, best] - m) / spread, 1e-100)
                worth = evidence * math.exp(-z * z / 2) / (2 * z * math.sqrt(math.tau))
                this_round = min(max(math.sqrt(batch * worth), evidence), batch)
                agents = min(max(math.sqrt(to_come * worth) - evidence, 0.0), this_round)
            shares[row, arm], exploring, most = agents, exploring + agents, max(most, agents)
        shares[row, best] = max(batch - exploring, most)
        total = exploring + shares[row, best]
        for arm in range(noise.size):
            shares[row, arm] /= total
