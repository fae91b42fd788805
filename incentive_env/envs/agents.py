"""The environment's agents: how each type of the population responds to the recommendations of a round."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from incentive_env.audit.bounds import outlook
from incentive_env.audit.estimation import make_estimator
from incentive_env.audit.track_record import Decision, TrackRecord, obeying
from incentive_env.audit.violations import FALSE_ALARM_RATE, make_audit
from incentive_env.envs import kernels
from incentive_env.envs.announcement import Announcement
from incentive_env.envs.compiled import Compiled
from incentive_env.model.instance import Instance
from incentive_env.policy.answers import as_probabilities
from incentive_env.population.perspective import Perspective
from incentive_env.population.reactions import react
from incentive_env.simulation.worlds import Seen
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import InputError


class Agents(ABC):
    """A population in N worlds. Subclasses say how its Bayesian types come to know their margins."""

    #: Whether `kernels.step` can respond in place of `respond`.
    fused = False

    def __init__(self, instance: Instance, payments: Floats | None = None) -> None:
        self.instance = instance
        #: [T, K]: what an agent gets for following each recommendation, if anything is paid.
        self.payments = payments
        #: The least margins of the latest round, over all Bayesian types, and the evidence behind them.
        self.decision = obeying(instance.num_arms)

    @property
    def handle(self) -> Any:
        """What `kernels.step` takes, if the agents are `fused`."""
        return None

    @abstractmethod
    def begin_episode(self, wipe: bool) -> None:
        """With `wipe`, forget all earlier episodes."""

    @abstractmethod
    def respond(self, played: int, seen: Seen, actions: Ints) -> Floats:
        """The chance that an agent pulls each arm, [N, K], on being told `actions` [N]. It also sets `decision`."""

    def _pull_chances(
        self, types: Sequence[Perspective], responses: Ints, seen: Seen, actions: Ints, payments: Floats | float = 0.0
    ) -> Floats:
        """[N, K]: the chance that an agent is of these `types` and pulls each arm. `react` describes `responses`."""
        counts = seen.pulls, seen.totals, seen.mean
        reactions = react(types, responses, counts, self.instance.tie_tolerance, payments)
        chances = reactions.pull_chances(as_probabilities(actions, self.instance.num_arms))
        return np.add(chances[:, 0], chances[:, 1])


class RecordAgents(Agents):
    """Bayesian types follow the `announcement`, if any, until it is provably broken, and then their track records."""

    def __init__(self, instance: Instance, worlds: int, memory: int, announcement: Announcement | None) -> None:
        super().__init__(instance, None if announcement is None else announcement.payments)
        self._worlds, self._memory, self._announcement = worlds, memory, announcement
        self._types = {place: agent for place, agent in enumerate(instance.perspectives) if agent.bayesian}
        for agent in self._types.values():
            if agent.has_own_beliefs and announcement is None:
                raise InputError(
                    f"{agent.type} has beliefs of its own, which a track record would correct. "
                    "Pass announce=POLICY, so that it can work out its responses from them"
                )
        first, *others = instance.perspectives
        self.fused = not (others or first.informed or first.has_own_beliefs or first.taste.any())
        self._start_records(announcement)

    def _start_records(self, announcement: Announcement | None) -> None:
        self._in_force = announcement is not None
        self._records: list[TrackRecord] = []
        self._compiled: list[Compiled[kernels.AgentState]] = []
        payments, no_rounds = 0.0 if self.payments is None else self.payments, (0, self.instance.num_arms)
        for place, agent in self._types.items():
            audited = expected = outlook(self.instance, agent, payments)
            announced = Decision(np.empty(no_rounds, np.int64), np.empty(no_rounds), np.empty(no_rounds, np.int64))
            if announcement is not None:
                audited = outlook(self.instance, agent, payments + announcement.excuses[place])
                announced = announcement.decisions[place]
            # Bets need a bound on each world's weight, and the likelihood ratio of other beliefs has none. Since such
            # agents could miss most violations, they give no trust once an announcement has been broken.
            audit = make_audit(audited, 0.0 if agent.has_own_beliefs else FALSE_ALARM_RATE / len(self._types))
            trusting = self._in_force or not agent.has_own_beliefs
            record = TrackRecord(audit, make_estimator(expected), self._memory, self._worlds, trusting)
            self._records.append(record)
            self._compiled.append(Compiled(kernels.AgentState(record.state, announced)))

    def begin_episode(self, wipe: bool) -> None:
        if wipe:
            for record in self._records:
                record.wipe()
            if self._announcement is not None and not self._in_force:
                self._start_records(self._announcement)
        else:
            proofs = [record.end_episode() for record in self._records]
            if self._in_force and any(proofs):
                # The records start again, since they show how the policy fares under responses that are now void.
                self._start_records(None)
        for record in self._records:
            record.begin_episode()

    @property
    def handle(self) -> Any:
        return self._compiled[0].handle if self._compiled else None

    def respond(self, played: int, seen: Seen, actions: Ints) -> Floats:
        responses = np.zeros((len(self.instance.perspectives), self.instance.num_arms), np.int64)
        self.decision.margin[:] = np.inf if self._types else 0.0
        for (place, agent), compiled in zip(self._types.items(), self._compiled, strict=True):
            values = agent.values(seen.pulls, seen.totals, seen.mean)
            weights = agent.likelihood_ratio(seen.pulls, seen.totals) if agent.has_own_beliefs else None
            kernels.respond(compiled.handle, played, values, actions, weights)
            responses[place], margin, evidence = compiled.state.record.decision
            least = margin < self.decision.margin
            self.decision.margin[least], self.decision.evidence[least] = margin[least], evidence[least]
        payments = 0.0 if self.payments is None else self.payments[played]
        return self._pull_chances(self.instance.perspectives, responses, seen, actions, payments)
