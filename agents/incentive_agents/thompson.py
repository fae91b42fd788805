"""Thompson sampling."""

from incentive_env.policy.answers import best_arms
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.support.arrays import Floats, Ints


class ThompsonSampling(Policy):
    """Each arm with its posterior probability of being the best. From a cold start it is rarely BIC.

    It draws all the means from their joint posterior, and recommends the highest. In a batch it gives the
    probabilities instead, so that each agent gets an independent draw.
    """

    exact = parallel = True

    def __call__(self, history: History) -> Ints | Floats:
        if history.instance.batch > 1:
            return self.probabilities(history)
        return best_arms(history.sample(), history.rng)

    def probabilities(self, history: History) -> Floats:
        return history.prob_best()
