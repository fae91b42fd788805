"""The training agents behind `reward="priced"`, and the prices that the reward adds.

Obedience is a cliff, and it belongs to all worlds together, so no world's own reward warns a learner that it is about
to lose it. Two things give warning here:

- A slope. The agents have tastes of several sizes for the arms that start ahead, so obedience falls gradually as a
  margin shrinks.
- Prices, which are Lagrange multipliers on the margins. Recommending arm a in round t earns the bonus

      sum over b of  price[t, a, b] (v_a - v_b + tolerance - target[a, b]),

  where v is the agents' value of each arm in that world, and `target` a margin that satisfies all of them.
  After each episode a price rises if its terms added up to less than zero, and otherwise falls.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from incentive_env.envs.agents import Agents
from incentive_env.model.instance import Instance
from incentive_env.population.best_response import best_response
from incentive_env.population.perspective import Perspective
from incentive_env.population.types import AgentType, Bayesian, Population
from incentive_env.simulation.worlds import Seen
from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.errors import require_memory
from incentive_env.support.kernels import kernel, lean_kernel

# The target, as a share of the widest prior's standard deviation, and each type's largest taste as a share of that.
# Even the least demanding type asks for much of it: a learner swings about the margin at which refusals begin.
_TARGET, _TASTES = 1 / 8, np.linspace(0.65, 1, 8)
# How far a price can move in an episode, and how high. Without a bound, a hopeless round's price drowns all the others.
PRICE_STEP, _HIGHEST_PRICE = 0.5, 30.0
# A rare recommendation would now and then look good by luck, so earlier episodes count too, by this factor less
# for each one that has passed.
_FADE = 0.8


def slope(instance: Instance) -> Population:
    """The population, with each Bayesian type split into eight, of rising taste for the arms that start ahead.

    Args:
        instance: Its other types of agent stay as they are.
    """
    return tuple(type for agent in instance.perspectives for type in _split(agent, instance))


def _split(agent: Perspective, instance: Instance) -> list[AgentType]:
    if not isinstance(agent.type, Bayesian):
        return [agent.type]
    tastes = agent.taste + _added_tastes(agent, instance)
    return [replace(agent.type, share=agent.share / len(tastes), taste=taste.tolist()) for taste in tastes]


def _targets(agent: Perspective, instance: Instance) -> Floats:
    """[K, K]: the target where arm b starts ahead of arm a, and otherwise 0."""
    ahead = agent.prior_values > agent.prior_values[:, None] + instance.tie_tolerance
    return np.asarray(ahead * _TARGET * instance.beliefs.prior_stds.max())


def _added_tastes(agent: Perspective, instance: Instance) -> Floats:
    """[8, K]. They rise evenly with the arms' rank before any evidence, from 0 for the last.

    Neighbours in rank differ by half the target at most, so that their prices rise well before anyone refuses.
    """
    leads = _targets(agent, instance)
    return np.outer(_TASTES, leads.sum(axis=0) / max((leads > 0).sum(axis=0).max(), 2))


class _Ledger(NamedTuple):
    """One Bayesian type of the instance. The sums are over the worlds that were told arm a in round t."""

    added_tastes: Floats  # [8, K]
    targets: Floats  # [K, K]
    tolerance: float
    tie_tolerance: float
    prices: Floats  # [T, K, K]
    worlds: Floats  # [T, K] how many there were, earlier episodes included
    values: Floats  # [T, K, K] the sum of each v_b in the same worlds
    net: Floats  # [T, K, K] the sum of this episode's priced terms
    gross: Floats  # [T, K, K] the sum of their sizes


def _new_ledger(agent: Perspective, instance: Instance, prices: Floats) -> _Ledger:
    rule = _added_tastes(agent, instance), _targets(agent, instance), agent.tolerance, instance.tie_tolerance
    return _Ledger(*rule, prices, np.zeros(prices.shape[:2]), *np.zeros((3, *prices.shape)))


class PricedAgents(Agents):
    """The `slope` of an instance. Its Bayesian types take the margins that they see at face value."""

    def __init__(self, instance: Instance) -> None:
        super().__init__(instance.replace(population=slope(instance)))
        self._types = [agent for agent in instance.perspectives if agent.bayesian]
        shape = (len(self._types), instance.horizon, instance.num_arms, instance.num_arms)
        require_memory(32 * math.prod(shape), f"prices for {instance.num_arms:,} arms and {instance.horizon:,} rounds")
        #: [types, T, K, K], for each Bayesian type of the instance. They may be written to, as when a run is resumed.
        self.prices = np.zeros(shape)
        #: How far a price can move in an episode. A learner that changes little in one needs a smaller step.
        self.price_step = PRICE_STEP
        #: While this is set, the Bayesian types obey whatever the margins, and only the prices hold a learner back.
        self.obedient = False
        #: [N]: what the prices add to the latest round's rewards.
        self.bonus = np.zeros(0)
        self._ledgers = [_new_ledger(agent, instance, self.prices[place]) for place, agent in enumerate(self._types)]
        # Where each type's eight begin in the slope.
        self._first_rows = np.flatnonzero([agent.bayesian for agent in self.instance.perspectives])[:: _TASTES.size]

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """A copy of an array's view is no longer a view."""
        vars(self).update(attributes)
        self._ledgers = [one._replace(prices=prices) for one, prices in zip(self._ledgers, self.prices, strict=True)]

    def begin_episode(self, wipe: bool) -> None:
        for ledger in self._ledgers:
            surplus = np.divide(ledger.net, ledger.gross, out=np.zeros(ledger.net.shape), where=ledger.gross > 0)
            ledger.prices[:] = 0 if wipe else np.clip(ledger.prices - self.price_step * surplus, 0, _HIGHEST_PRICE)
            ledger.net[:] = ledger.gross[:] = 0
            ledger.worlds[:] *= 0 if wipe else _FADE
            ledger.values[:] *= 0 if wipe else _FADE

    def _responses(self, played: int, seen: Seen, actions: Ints) -> Ints:
        responses = np.zeros((len(self.instance.perspectives), self.instance.num_arms), np.int64)
        self.bonus = np.zeros(actions.size)
        self.decision.margin[:] = np.inf if self._types else 0.0
        for agent, ledger, first in zip(self._types, self._ledgers, self._first_rows, strict=True):
            values = read_only(agent.values(seen.pulls, seen.totals, seen.mean))
            _add_worlds(ledger, played, values, agent.likelihood_ratio(seen.pulls, seen.totals), actions, self.bonus)
            _respond(ledger, played, responses[first:], self.decision.margin, self.decision.evidence)
        if self.obedient:
            responses[:] = np.arange(self.instance.num_arms)
        return responses


@lean_kernel
def _add_worlds(ledger: _Ledger, played: int, values: Floats, weights: Floats, actions: Ints, bonus: Floats) -> None:
    """Add N worlds to this round's sums, and their priced terms to `bonus` [N]. `weights` [N] are likelihood ratios."""
    worlds, sums, prices = ledger.worlds[played], ledger.values[played], ledger.prices[played]
    net, gross = ledger.net[played], ledger.gross[played]
    for world in range(actions.size):
        told, weight = np.uint64(actions[world]), weights[world]
        worlds[told] += weight
        for arm in range(worlds.size):
            term = weight * (values[world, told] - values[world, arm] + ledger.tolerance - ledger.targets[told, arm])
            sums[told, arm] += weight * values[world, arm]
            net[told, arm] += term
            gross[told, arm] += abs(term)
            bonus[world] += prices[told, arm] * term


@kernel
def _respond(ledger: _Ledger, played: int, responses: Ints, least_margin: Floats, evidence: Ints) -> None:
    """Fill in the eight `responses` [8, K] to each recommendation that was given, and lower its `least_margin` [K]."""
    worlds, sums = ledger.worlds[played], ledger.values[played]
    values = np.empty(worlds.size)
    for told in range(worlds.size):
        if worlds[told] == 0:
            continue
        for step in range(len(ledger.added_tastes)):
            for arm in range(values.size):
                values[arm] = sums[told, arm] / worlds[told] + ledger.added_tastes[step, arm]
            responses[step, told] = best_response(values, told, ledger.tolerance, ledger.tie_tolerance)
        for arm in range(values.size):
            margin = (sums[told, told] - sums[told, arm]) / worlds[told] + ledger.tolerance
            if arm != told and margin < least_margin[told]:
                least_margin[told], evidence[told] = margin, round(worlds[told])
