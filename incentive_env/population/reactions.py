"""What a whole population does with one round's recommendations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from incentive_env.population.best_response import best_responses
from incentive_env.population.perspective import Perspective
from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.kernels import lean_kernel


class Reactions(NamedTuple):
    """The arm that each of M types pulls on each recommendation, in each of N histories."""

    shares: Floats  # [M]
    pulled: Ints  # [M, N, K], or [M, 1, K] if no type sees the history

    @property
    def common_response(self) -> Ints | None:
        """The response [K], if all agents have the same one in every history."""
        first: Ints = self.pulled[0, 0]
        return first if self.pulled.shape[1] == 1 and (len(self.shares) == 1 or (self.pulled == first).all()) else None

    def pull_chances(self, probabilities: Floats) -> Floats:
        """[N, 2, K]: the chance that an agent obeys and pulls each arm, and the chance that it refuses and pulls it.

        `probabilities` [N, K] are those of the recommendations.
        """
        chances = np.zeros((len(probabilities), 2, probabilities.shape[1]))
        _add_pull_chances(self.shares, self.pulled, read_only(probabilities), chances)
        return chances

    def followed(self, weights: Floats, probabilities: Floats, told: Floats) -> Floats:
        """[M, K]: for each type, the chance of being told an arm and pulling it.

        The histories have `weights` [N], and `told` [K] is the sum of their `probabilities` [N, K] with those weights.
        """
        refuses = self.pulled != np.arange(told.size)
        if refuses.shape[1] == 1:
            return np.where(refuses[:, 0], 0.0, told)
        return np.asarray(np.maximum(told - weights @ (refuses * probabilities), 0))


def react(
    agents: Sequence[Perspective],
    responses: Ints,
    counts: tuple[Ints, Floats, Floats],
    tie_tolerance: float,
    payments: Floats | float = 0.0,
) -> Reactions:
    """Bayesian types go by `responses`, trusting types obey, and informed types judge each history for themselves.

    Args:
        agents: The M types.
        responses: [M, K], of which only the Bayesian types' rows are read; or [K], for all of them alike.
        counts: The histories' pulls, totals and posterior means, each [N, K].
        tie_tolerance: Values that differ by less than this are equal.
        payments: For following each recommendation, [K].
    """
    histories, arms = counts[0].shape
    pulled = np.empty((len(agents), histories if any(agent.informed for agent in agents) else 1, arms), np.int64)
    for place, agent in enumerate(agents):
        if agent.informed:
            tolerance = np.full(arms, agent.tolerance) + payments
            pulled[place] = best_responses(agent.values(*counts)[:, None], tolerance, tie_tolerance)
        elif agent.bayesian:
            pulled[place] = responses if responses.ndim == 1 else responses[place]
        else:
            pulled[place] = np.arange(arms)
    return Reactions(np.array([agent.share for agent in agents]), pulled)


@lean_kernel
def _add_pull_chances(shares: Floats, pulled: Ints, probabilities: Floats, chances: Floats) -> None:
    for type in range(shares.size):
        for history in range(len(probabilities)):
            response = pulled[type, history if pulled.shape[1] > 1 else 0]
            for told in range(response.size):
                refused = np.uint64(response[told] != told)
                chances[history, refused, np.uint64(response[told])] += shares[type] * probabilities[history, told]
