"""The agents of `reward="priced"`."""

import math

import numpy as np

from incentive_env.envs.agents import Agents
from incentive_env.envs.priced.ledger import Round, new_ledger, note_least_margins, record
from incentive_env.envs.priced.prices import PRICE_STEP, charge, surcharge_after
from incentive_env.envs.priced.refusals import add_pull_chances
from incentive_env.envs.priced.slope import TARGET
from incentive_env.model.instance import Instance
from incentive_env.simulation.worlds import Seen
from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.errors import positive_number, require_memory


class PricedAgents(Agents):
    """The `slope` of an instance. Its Bayesian types take the margins that they see at face value."""

    def __init__(self, instance: Instance) -> None:
        super().__init__(instance)
        self._types = [agent for agent in instance.perspectives if agent.bayesian]
        self._others = [agent for agent in instance.perspectives if not agent.bayesian]
        shape = (len(self._types), instance.horizon, instance.num_arms, instance.num_arms)
        require_memory(32 * math.prod(shape), f"prices for {instance.num_arms:,} arms and {instance.horizon:,} rounds")
        #: [types, T, K, K], for each Bayesian type of the instance. They may be written to, as when a run is resumed.
        self.prices = np.zeros(shape)
        #: How many episodes have been played, which decides the surcharge. It may be written to as well.
        self.episodes = 0
        #: How far a price can move in an episode. A learner that changes little in one needs a smaller step.
        self.price_step = PRICE_STEP
        #: While this is set, the Bayesian types obey whatever the margins, and only the prices hold a learner back.
        self.obedient = False
        #: [N]: what the prices add to the latest round's rewards.
        self.bonus = np.zeros(0)
        self.target = TARGET

    @property
    def target(self) -> float:
        """The target margin, as a share of the widest prior's standard deviation. Setting it empties the ledgers."""
        return self._target

    @target.setter
    def target(self, target: float) -> None:
        self._target = positive_number("target", target)
        self._open_ledgers()

    def _open_ledgers(self) -> None:
        self._ledgers = [new_ledger(agent, self.instance, self._target) for agent in self._types]

    def begin_episode(self, wipe: bool) -> None:
        if wipe:
            self.prices[:] = self.episodes = 0
            self._open_ledgers()

    def respond(self, played: int, seen: Seen, actions: Ints) -> Floats:
        chances, given = np.zeros(seen.mean.shape), np.flatnonzero(np.bincount(actions))
        if self._others:
            chances += self._pull_chances(self._others, np.arange(self.instance.num_arms), seen, actions)
        self.bonus = np.zeros(actions.size)
        self.decision.margin[:] = np.inf if self._types else 0.0
        for agent, ledger, prices in zip(self._types, self._ledgers, self.prices[:, played], strict=True):
            values = read_only(agent.values(seen.pulls, seen.totals, seen.mean))
            round = Round(played, actions, given, values, agent.likelihood_ratio(seen.pulls, seen.totals))
            is_free = record(ledger, round)
            charge(ledger, round, prices, self.price_step, surcharge_after(self.episodes), self.bonus)
            add_pull_chances(ledger, round, is_free | self.obedient, chances)
            note_least_margins(ledger, round, self.decision.margin, self.decision.evidence)
        self.episodes += played + 1 == self.instance.horizon
        return chances
