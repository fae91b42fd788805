"""Sample every explorable arm on a BIC schedule, and then hand over to another policy."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_agents.initial_sampling.algorithm import SortedSampler
from incentive_agents.initial_sampling.joint_memory import both_coins, guest_coin, guest_memory, join, part
from incentive_agents.initial_sampling.random_order import RandomSampler
from incentive_agents.initial_sampling.sampler import Sampler
from incentive_env.adapters.registry import make_policy
from incentive_env.model.instance import Instance
from incentive_env.policy.answers import checked
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, prepared
from incentive_env.support.arrays import Ints
from incentive_env.theory.depths import TooDeepError
from incentive_env.theory.numerics.magnitude import count_text
from incentive_env.theory.planning import DEFAULT_SLACK, check_options, sampling_schedule
from incentive_env.theory.ranking import Ranking
from incentive_env.theory.schedule import Schedule
from incentive_env.theory.thompson import least_warm_start


class SampleFirst(Policy):
    """Plays a schedule, and then the `follower`, which watches every round from the first.

    The follower's instance has the explorable arms only, in the user's order.
    """

    #: None until it is prepared, and when even its first phase outlasts the horizon by more than can be computed.
    schedule: Schedule | None = None

    def __init__(self, follower: Policy) -> None:
        self.follower = follower
        self.exact, self.parallel = type(self).exact and follower.exact, type(self).parallel and follower.parallel

    @abstractmethod
    def plan(self, instance: Instance) -> Schedule: ...

    def prepare(self, instance: Instance) -> None:
        self._arms, self._best = np.flatnonzero(instance.explorable), Ranking.of(instance).arms[0]
        self._sampler: Sampler | None = None
        self._inner: Instance | None = None
        self._notes = [_left_out(instance)] if self._arms.size < instance.num_arms else []
        try:
            self.schedule = schedule = self.plan(instance)
        except TooDeepError as error:
            if error.limit < instance.horizon:
                raise
            self.schedule = None
            self._notes.append(f"The horizon ends during the first phase, on the best prior arm: {error}.")
            return
        if self._arms.size > 1:
            self._sampler = (RandomSampler if schedule.order == "random" else SortedSampler)(schedule)
        if schedule.rounds >= instance.horizon:
            self._notes.append(_unfinished(schedule, instance.horizon))
        elif self._arms.size > 1:
            priors = {instance.names[arm]: instance.arms[arm] for arm in self._arms}
            self._inner = instance if len(priors) == instance.num_arms else Instance(priors, instance.horizon)
            prepared(self.follower, self._inner)

    def start(self, worlds: int) -> Any:
        if self._sampler is None:
            return None
        theirs = None if self._inner is None else self.follower.start(worlds)
        return join(np.zeros((worlds, self._sampler.width)), theirs, self.follower)

    def toss(self, history: History) -> ArrayLike | None:
        assert self._sampler is not None
        sampler, rounds = self._sampler, self._sampler.schedule.rounds
        own, theirs = part(history.memory, sampler.width) if history.round <= rounds + 1 else (None, history.memory)
        tossing = own is not None and history.round <= rounds and sampler.begins_phase(history.round)
        coin = sampler.coin(history, own) if own is not None and tossing else None
        return coin if theirs is None else both_coins(coin, guest_coin(self.follower, self._view(history, theirs)))

    def remember(self, history: History, outcome: Ints | None) -> Any:
        assert self._sampler is not None
        sampler, rounds = self._sampler, self._sampler.schedule.rounds
        own, theirs = part(history.memory, sampler.width) if history.round <= rounds + 1 else (None, history.memory)
        sides = sampler.sides(history.round) if history.round <= rounds and sampler.begins_phase(history.round) else 0
        if theirs is not None:
            theirs = guest_memory(self.follower, self._view(history, theirs), outcome, sides or 1)
        if own is None or history.round > rounds:
            return theirs
        sampler.note_rewards(history, own)
        if sides and outcome is not None:
            sampler.decide(history, own, outcome % sides)
        return join(own, theirs, self.follower)

    def __call__(self, history: History) -> ArrayLike:
        return self._answer(history, self.follower)

    def probabilities(self, history: History) -> ArrayLike:
        return self._answer(history, self.follower.probabilities)

    def _answer(self, history: History, follow: Callable[[History], ArrayLike]) -> ArrayLike:
        if (sampler := self._sampler) is None:
            return np.full(len(history), self._best)
        if history.round <= sampler.schedule.rounds:
            return sampler.recommend(history, part(history.memory, sampler.width)[0])
        arms, view = history.instance.num_arms, self._view(history, history.memory)
        if view is history and history.pulls.min() >= sampler.depth:
            return follow(view)
        answer = checked(follow(view), len(history), self._arms.size, history.round)
        owed = sampler.ask_again(history, np.full(len(history), -1), self._arms.size)
        if answer.ndim == 1:
            return np.where(owed < 0, self._arms[answer], owed)
        return np.where(owed[:, None] < 0, answer @ np.eye(arms)[self._arms], np.eye(arms)[owed])

    def _view(self, history: History, memory: Any) -> History:
        """The history as the follower sees it."""
        assert self._inner is not None
        if self._arms.size == history.instance.num_arms:
            return history if memory is history.memory else replace(history, memory=memory)
        arms, last = self._arms, history._last
        if last is not None:
            # An agent who strays to an unexplorable arm shows as one who took the best prior arm.
            places = np.full(history.instance.num_arms + 1, np.searchsorted(arms, self._best))
            places[arms], places[-1] = np.arange(arms.size), -1
            last = places[last[0]], places[last[1]], last[2]
        counts = history.pulls[:, arms], history.totals[:, arms]
        return History.from_counts(self._inner, history.round, *counts, memory, last, history._rng)

    def notes(self) -> list[str]:
        return [*self._notes, *(self.follower.notes() if self._inner is not None else [])]


class InitialSampling(SampleFirst):
    """The paper's algorithm: collect `depth` samples of each explorable arm, and `then` follow another policy.

    The default depth is at least the warm start, so Thompson sampling is BIC from its first round. Another
    follower is BIC only if it is so by itself. The options are those of `theory.sampling_schedule`.
    """

    exact = parallel = True

    def __init__(
        self,
        then: object = "thompson",
        growth: str = "tight",
        order: str = "sorted",
        slack: float = DEFAULT_SLACK,
        depth: int | None = None,
    ) -> None:
        check_options(growth, order, slack, depth)
        self.growth, self.order, self.slack, self.depth = growth, order, slack, depth
        super().__init__(make_policy(then))

    def plan(self, instance: Instance) -> Schedule:
        schedule = sampling_schedule(instance, growth=self.growth, order=self.order, slack=self.slack, depth=self.depth)
        if self.depth is not None and self.depth < (needed := least_warm_start(schedule.ranking)):
            self._notes.append(f"Thompson sampling needs a depth of {needed:,} to be BIC, and this is {self.depth:,}.")
        return schedule


def _left_out(instance: Instance) -> str:
    names = ", ".join(name for name, flag in zip(instance.names, instance.explorable, strict=True) if not flag)
    return f"No BIC policy can explore {names}: left out."


def _unfinished(schedule: Schedule, horizon: int) -> str:
    if schedule.rounds == horizon:
        return f"Initial sampling takes all {horizon:,} rounds, so the horizon ends before anything follows it."
    rounds = count_text(schedule.rounds)
    return f"The horizon ends first: initial sampling takes {rounds} rounds, and there are {horizon:,}."
