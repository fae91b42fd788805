"""The simulated worlds that a shield is fitted on, once the exact distribution is out of reach."""

import math
from functools import reduce

import numpy as np

from incentive_agents.shield.play import overrule
from incentive_agents.shield.prices import Cases
from incentive_agents.shield.proposal import as_scores, propose
from incentive_agents.shield.rule import Rule
from incentive_agents.shield.slack import Slack, sample_slack, variance_weights
from incentive_agents.shield.tilting import Tilting
from incentive_env.evaluation.rollout import Rollout
from incentive_env.model.instance import Instance
from incentive_env.policy.answers import as_probabilities
from incentive_env.policy.interface import Policy
from incentive_env.population.thinning import Moments, split_moments
from incentive_env.simulation.worlds import bytes_per_world, true_means
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import require_memory

# Worlds x arms, summed over the rounds and in one round.
_CELLS, _CELLS_AT_ONCE = 1e8, 1e6
_BATCH, _MOST_WORLDS, _MOST_IN_ONE_BATCH, _FEWEST_PER_ARM = 4096, 131_072, 32_768, 200


class Sample:
    """Call `begin_round` and `end_round` in turn. The `policy` must be prepared."""

    def __init__(self, policy: Policy, instance: Instance, seed: int, worlds: int) -> None:
        require_memory(worlds * 3 * bytes_per_world(instance.num_arms), f"fitting a shield on {worlds:,} worlds")
        self._policy, self._instance = policy, instance
        size, tilting = _BATCH if policy.parallel else worlds, Tilting(instance)
        self._batches = [
            Rollout(policy, instance, seed, "shield", start, min(start + size, worlds))
            for start in range(0, worlds, size)
        ]
        self._ratios = np.ones(worlds)
        if tilting.needed:
            for start, batch in zip(range(0, worlds, size), self._batches, strict=True):
                truth = true_means(batch.worlds)
                truth[:], self._ratios[start : start + size] = tilting.draw(batch.rng, len(truth))
        self._weigh(worlds)

    def shrink(self, worlds: int) -> None:
        """Drop whole batches, leaving at least `worlds` worlds."""
        if self._policy.parallel and (batches := math.ceil(worlds / _BATCH)) < len(self._batches):
            del self._batches[batches:]
            self._weigh(batches * _BATCH)

    def _weigh(self, worlds: int) -> None:
        self.worlds, self._weights = worlds, self._ratios[:worlds] / worlds
        self._variance_weights = variance_weights(self._weights)

    def begin_round(self) -> None:
        self._histories = [batch.begin_round() for batch in self._batches]
        self._proposals = [propose(self._policy, history) for history in self._histories]

    def moments(self) -> tuple[Moments, Moments]:
        """The inner policy's own, where its arm leads and where it trails."""
        parts, start, instance = [], 0, self._instance
        for history, (told, _) in zip(self._histories, self._proposals, strict=True):
            rows, start = slice(start, start + told.size), start + told.size
            own = as_probabilities(told, instance.num_arms)
            parts.append(
                split_moments(
                    self._weights[rows], own, history.mean, instance.tie_tolerance, self._variance_weights[rows]
                )
            )
        lead, trail = (reduce(Moments.plus, column) for column in zip(*parts, strict=True))
        return lead, trail

    def slack(self) -> Slack:
        return sample_slack(self.worlds, float(np.ptp(self._histories[0].mean)), self._instance.tie_tolerance)

    def cases(self) -> Cases:
        arms, mean = self._instance.num_arms, np.vstack([history.mean for history in self._histories])
        scores = np.vstack([as_scores(told, arms) if scores is None else scores for told, scores in self._proposals])
        return Cases(self._weights, self._variance_weights, mean, scores)

    def end_round(self, rule: Rule | None) -> None:
        obey, first_pulls = np.arange(self._instance.num_arms), np.zeros(self._instance.num_arms)
        for batch, history, proposal in zip(self._batches, self._histories, self._proposals, strict=True):
            batch.end_round(overrule(rule, history, *proposal), obey, first_pulls)


def fewest_worlds(instance: Instance) -> int:
    return max(_BATCH, _FEWEST_PER_ARM * instance.num_arms)


def world_schedule(policy: Policy, instance: Instance) -> Ints:
    """[T]: the most worlds that each round is fitted on. Constraints bind early, so the number falls as 1 / t.

    A policy that is not `parallel` has one batch, which cannot shrink.
    """
    horizon, in_all, fewest = instance.horizon, _CELLS / instance.num_arms, fewest_worlds(instance)
    if not policy.parallel:
        return np.full(horizon, max(min(int(in_all / horizon), _MOST_IN_ONE_BATCH), 2 * fewest))
    most = min(_CELLS_AT_ONCE / instance.num_arms, _MOST_WORLDS)
    full_rounds = in_all / most / (1 + max(math.log(horizon * most / in_all), 0) * 1.5)
    worlds = np.maximum(most * np.minimum(full_rounds / np.arange(1, horizon + 1), 1), fewest)
    return np.asarray(_BATCH * np.ceil(worlds / _BATCH), np.int64)
