"""The training agents behind `reward="priced"`, and the prices that the reward adds.

Obedience is a cliff, and it belongs to all worlds together, so no world's own reward warns a learner that it is about
to lose it. Two things give warning here:

- A slope. The agents have tastes of several sizes for the arms that start ahead, so obedience falls gradually as a
  margin shrinks.
- Prices, which are Lagrange multipliers on the margins. Recommending arm a in round t earns the bonus

      sum over b of  price[t, a, b] (v_a - v_b + tolerance - target[a, b]),

  where v is the agents' value of each arm in that world, and `target` the margin that the most demanding of them ask.
  After each episode a price rises if its terms added up to less than zero, and otherwise falls.
"""

from dataclasses import replace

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

# The largest taste, as a share of the widest prior's standard deviation, and each type's taste as a share of that.
# Even the least demanding type asks for something, or a learner would settle on a margin of zero.
_LARGEST_TASTE, _TASTES = 1 / 7, np.linspace(0.3, 1, 8)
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
    """[K, K]: the largest taste where arm b starts ahead of arm a, and otherwise 0."""
    ahead = agent.prior_values > agent.prior_values[:, None] + instance.tie_tolerance
    return np.asarray(ahead * _LARGEST_TASTE * instance.beliefs.prior_stds.max())


def _added_tastes(agent: Perspective, instance: Instance) -> Floats:
    """[8, K]. They rise evenly with the arms' rank before any evidence, from 0 for the last."""
    leads = _targets(agent, instance)
    return np.outer(_TASTES, leads.sum(axis=0) / max((leads > 0).sum(axis=0).max(), 1))


class PricedAgents(Agents):
    """The `slope` of an instance. Its Bayesian types take the margins that they see at face value."""

    def __init__(self, instance: Instance) -> None:
        super().__init__(instance.replace(population=slope(instance)))
        self._types = [agent for agent in instance.perspectives if agent.bayesian]
        shape = (len(self._types), instance.horizon, instance.num_arms, instance.num_arms)
        require_memory(32 * np.prod(shape, dtype=float), f"prices for {shape[2]:,} arms and {shape[1]:,} rounds")
        #: [types, T, K, K], for each Bayesian type of the instance. They may be written to, as when a run is resumed.
        self.prices = np.zeros(shape)
        #: How far a price can move in an episode. A learner that changes little in one needs a smaller step.
        self.price_step = PRICE_STEP
        #: [N]: what the prices add to the latest round's rewards.
        self.bonus = np.zeros(0)
        # Over the worlds that were told each arm: their number and their sums of values, remembered ones included;
        # and for this episode alone, the sums of the priced terms and of their sizes.
        self._worlds, (self._values, self._net, self._gross) = np.zeros(shape[:3]), np.zeros((3, *shape))
        # Each type's places in the slope, and its added tastes, its tolerance less the targets, and its tolerance.
        self._rows = np.flatnonzero([agent.bayesian for agent in self.instance.perspectives]).reshape(-1, _TASTES.size)
        self._constants = [
            (_added_tastes(agent, instance), agent.tolerance - _targets(agent, instance), agent.tolerance)
            for agent in self._types
        ]

    def begin_episode(self, wipe: bool) -> None:
        surplus = np.divide(self._net, self._gross, out=np.zeros(self._net.shape), where=self._gross > 0)
        self.prices[:] = 0 if wipe else np.clip(self.prices - self.price_step * surplus, 0, _HIGHEST_PRICE)
        self._net[:] = self._gross[:] = 0
        self._worlds *= 0 if wipe else _FADE
        self._values *= 0 if wipe else _FADE

    def _responses(self, played: int, seen: Seen, actions: Ints) -> Ints:
        responses = np.zeros((len(self.instance.perspectives), self.instance.num_arms), np.int64)
        self.bonus = np.zeros(actions.size)
        self.decision.margin[:] = np.inf if self._types else 0.0
        for place, agent in enumerate(self._types):
            values, weights = (
                agent.values(seen.pulls, seen.totals, seen.mean),
                agent.likelihood_ratio(seen.pulls, seen.totals),
            )
            tastes, offset, tolerance = self._constants[place]
            worlds, sums = self._worlds[place, played], self._values[place, played]
            terms = offset, self.prices[place, played], self._net[place, played], self._gross[place, played]
            _add_worlds(read_only(values), weights, actions, worlds, sums, *terms, self.bonus)
            rows = self._rows[place]
            _respond(
                worlds,
                sums,
                tastes,
                tolerance,
                self.instance.tie_tolerance,
                responses[rows[0] : rows[-1] + 1],
                *self.decision[1:],
            )
        return responses


@lean_kernel
def _add_worlds(
    values: Floats,
    weights: Floats,
    actions: Ints,
    worlds: Floats,
    sums: Floats,
    offset: Floats,
    prices: Floats,
    net: Floats,
    gross: Floats,
    bonus: Floats,
) -> None:
    """Add N worlds to one round's sums, and their priced terms to `bonus` [N]. `weights` [N] are likelihood ratios."""
    for world in range(actions.size):
        told, weight = np.uint64(actions[world]), weights[world]
        worlds[told] += weight
        for arm in range(worlds.size):
            term = weight * (values[world, told] - values[world, arm] + offset[told, arm])
            sums[told, arm] += weight * values[world, arm]
            net[told, arm] += term
            gross[told, arm] += abs(term)
            bonus[world] += prices[told, arm] * term


@kernel
def _respond(
    worlds: Floats,
    sums: Floats,
    tastes: Floats,
    tolerance: float,
    tie_tolerance: float,
    responses: Ints,
    margin: Floats,
    evidence: Ints,
) -> None:
    """Fill in the `responses` [8, K] to the recommendations that were given, and lower their least `margin` [K]."""
    values = np.empty(worlds.size)
    for told in range(worlds.size):
        if worlds[told] > 0:
            for step in range(len(tastes)):
                for arm in range(values.size):
                    values[arm] = sums[told, arm] / worlds[told] + tastes[step, arm]
                responses[step, told] = best_response(values, told, tolerance, tie_tolerance)
            for arm in range(values.size):
                lead = (sums[told, told] - sums[told, arm]) / worlds[told] + tolerance
                if arm != told and lead < margin[told]:
                    margin[told], evidence[told] = lead, round(worlds[told])
