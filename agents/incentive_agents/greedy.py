"""Greedy, uniform, and their mixture."""

import numpy as np

from incentive_env.policy.answers import best_arms, best_shares
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, ScorePolicy
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import finite_number


class Greedy(ScorePolicy):
    """The best posterior mean. It is BIC for agents with its priors and no tastes, and explores only by accident."""

    exact = parallel = True

    def scores(self, history: History) -> Floats:
        return history.mean


class Uniform(Policy):
    """Every arm with probability 1 / K."""

    exact = parallel = True

    def __call__(self, history: History) -> Ints:
        return history.rng.integers(history.instance.num_arms, size=len(history))

    def probabilities(self, history: History) -> Floats:
        return np.full(history.mean.shape, 1 / history.instance.num_arms)


class EpsilonGreedy(Policy):
    """A uniformly random arm with probability `epsilon`, and otherwise greedy.

    Args:
        epsilon: The probability of exploring, between 0 and 1.
    """

    exact = parallel = True

    def __init__(self, epsilon: float = 0.1) -> None:
        self.epsilon = finite_number("epsilon", epsilon, 0, 1)

    def __call__(self, history: History) -> Ints:
        arms = best_arms(history.mean, history.rng)
        exploring = np.flatnonzero(history.rng.random(len(history)) < self.epsilon)
        arms[exploring] = history.rng.integers(history.instance.num_arms, size=exploring.size)
        return arms

    def probabilities(self, history: History) -> Floats:
        return (1 - self.epsilon) * best_shares(history.mean) + self.epsilon / history.instance.num_arms
