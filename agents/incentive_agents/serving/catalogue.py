"""Every item that a server has ever offered, with its prior and all of its ratings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from incentive_env.beliefs.forms import make_beliefs
from incentive_env.beliefs.interface import Arms, Beliefs
from incentive_env.beliefs.joint_priors import JointPrior
from incentive_env.beliefs.prior_forms import as_prior
from incentive_env.model.instance import Instance
from incentive_env.population.types import AgentType, Reasoning
from incentive_env.support.errors import InputError, finite_number

# A Gaussian reward this many standard deviations from its prior mean is a slip, and would ruin the posterior for good.
_WILDEST = 1000


class Catalogue:
    """Items are numbered in the order in which they joined, and a dropped one keeps its number.

    Attributes:
        instance: The items' names and priors before any rating, and the agents. Its horizon and batch mean nothing.
        pulls: Each item's number of ratings.
        totals: Their sum.
    """

    def __init__(self, instance: Instance) -> None:
        self.instance, self._beliefs = instance, instance.beliefs
        self.pulls, self.totals = np.zeros(instance.num_arms, np.int64), np.zeros(instance.num_arms)
        # A prior can rule out a history only if rewards have no noise, or if a success rate may be exactly 0 or 1.
        self._may_rule_out = self._beliefs.noiseless or any(
            prior.bernoulli and (prior.cdf(0.0) > 0 or prior.cdf(1 - 2**-53) < 1 - 1e-9)
            for prior in self._beliefs.marginals
        )

    def possible_reward(self, item: int, reward: object) -> float:
        """`reward` as a number, if the priors and the ratings so far allow it."""
        value = float(reward) if isinstance(reward, bool | np.bool_) else finite_number("the reward", reward)
        prior, name = self._beliefs.marginals[item], self.instance.names[item]
        if prior.noise is None:
            if value not in (0, 1):
                raise InputError(f"the rewards of {name!r} are 0 or 1, not {value:g}")
        elif prior.noise > 0:
            if abs(value - prior.mean) > _WILDEST * (prior.std + prior.noise):
                raise InputError(f"a reward of {value:g} is far beyond anything that {name!r}, {prior}, could pay")
        elif self.pulls[item] and not math.isclose(value, known := self.totals[item] / self.pulls[item]):
            raise InputError(f"the rewards of {name!r} have no noise, and it has paid {known:g}, not {value:g}")
        if self._may_rule_out:
            one_pull = np.arange(self.pulls.size) == item
            pulls, totals = self.pulls + one_pull, self.totals + value * one_pull
            if self._prepared().log_evidence(pulls[None], totals[None])[0] == -math.inf:
                raise InputError(f"the priors and the ratings so far rule out a reward of {value:g} for {name!r}")
        return value

    def count(self, item: int, reward: float) -> None:
        self.pulls[item] += 1
        self.totals[item] += reward

    def greedy(self, items: Sequence[int]) -> list[float]:
        """Equal probabilities for those of `items` that have the highest posterior mean."""
        means = self._prepared().mean(self.pulls[None], self.totals[None])[0].tolist()
        bar = max(means[item] for item in items) - self.instance.tie_tolerance
        leading = [means[item] >= bar for item in items]
        share = 1 / sum(leading)
        return [leads * share for leads in leading]

    def _prepared(self) -> Beliefs:
        """The beliefs, with tables that reach at least one pull further than the ratings do."""
        if (most := int(self.pulls.max())) >= self._beliefs.most_pulls:
            self._beliefs = make_beliefs(self.instance.arms, 4 * most)
        return self._beliefs

    def extended(self, new_items: Mapping[str, object]) -> "Catalogue":
        """A copy with more items. Agents hold the given priors about them, and have no taste for them."""
        priors = [as_prior(prior) for prior in new_items.values()]

        def extended_type(type: AgentType) -> AgentType:
            if not isinstance(type, Reasoning):
                return type
            taste = type.taste and (*type.taste, *[0.0] * len(priors))
            return replace(type, beliefs=type.beliefs and (*type.beliefs, *priors), taste=taste)

        instance = self.instance
        if priors:
            arms = instance.arms
            instance = instance.replace(
                arms=arms.extended(priors) if isinstance(arms, JointPrior) else (*arms, *priors),
                names=[*instance.names, *new_items],
                population=map(extended_type, instance.population),
            )
        copy = Catalogue(instance)
        copy.take_ratings_from(self)
        return copy

    def take_ratings_from(self, earlier: "Catalogue") -> None:
        self.pulls[: earlier.pulls.size], self.totals[: earlier.totals.size] = earlier.pulls, earlier.totals

    def posterior(self, items: Sequence[int], horizon: int, batch: int) -> Instance:
        """An instance of `items`, in which everyone's priors are their posteriors given all the ratings."""

        def updated(arms: Arms) -> Arms:
            after = make_beliefs(arms, max(int(self.pulls.max()), 1)).after(self.pulls, self.totals)
            return after.select(items) if isinstance(after, JointPrior) else tuple(after[item] for item in items)

        def updated_type(type: AgentType) -> AgentType:
            if not isinstance(type, Reasoning):
                return type
            taste = type.taste and [type.taste[item] for item in items]
            return replace(type, beliefs=type.beliefs and updated(type.beliefs), taste=taste)

        return self.instance.replace(
            arms=updated(self.instance.arms),
            names=[self.instance.names[item] for item in items],
            population=map(updated_type, self.instance.population),
            horizon=horizon,
            batch=batch,
        )
