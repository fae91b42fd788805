"""Sample every explorable arm on a BIC schedule, and then hand over to another policy."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_agents.initial_sampling.algorithm import SortedSampler
from incentive_agents.initial_sampling.joint_memory import (
    both_coins,
    inner_coin,
    inner_memory,
    join_memories,
    split_memory,
)
from incentive_agents.initial_sampling.random_order import RandomSampler
from incentive_agents.initial_sampling.sampler import Sampler
from incentive_env.adapters.registry import make_policy
from incentive_env.model.instance import Instance
from incentive_env.policy.answers import checked
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, prepared
from incentive_env.support.arrays import Floats, Ints
from incentive_env.theory.depths import TooDeepError
from incentive_env.theory.numerics.magnitude import count_text
from incentive_env.theory.planning import DEFAULT_SLACK, check_options, sampling_schedule
from incentive_env.theory.ranking import Ranking
from incentive_env.theory.schedule import Schedule
from incentive_env.theory.scope import OTHER_AGENTS, require_papers_model, with_default_agents
from incentive_env.theory.thompson import least_warm_start


class SampleFirst(Policy):
    """Plays a schedule, and then the `follower`, which watches every round from the first.

    The follower's instance has the explorable arms only, in the user's order, and the default agents.
    """

    #: What a refusal calls it.
    method = "initial sampling"
    #: None until it is prepared, and when even its first phase outlasts the horizon by more than can be computed.
    schedule: Schedule | None = None

    def __init__(self, follower: Policy) -> None:
        self.follower, self.pays = follower, follower.pays
        self.exact, self.parallel = type(self).exact and follower.exact, type(self).parallel and follower.parallel

    @abstractmethod
    def _plan(self, instance: Instance) -> Schedule: ...

    def check(self, instance: Instance) -> None:
        require_papers_model(instance, self.method)

    def prepare(self, instance: Instance) -> None:
        ranking = Ranking.of(instance)
        self._arms, self._best = np.sort(ranking.arms), ranking.arms[0]
        self._sampler: Sampler | None = None
        self._inner: Instance | None = None
        self._notes = [] if instance.has_default_population else [OTHER_AGENTS]
        if left_out := [name for arm, name in enumerate(instance.names) if arm not in ranking.arms]:
            self._notes.append(f"No BIC policy can explore {', '.join(left_out)}: left out.")
        try:
            self.schedule = schedule = self._plan(instance)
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
            self._inner = instance.replace(arms=priors, population=None) if left_out else with_default_agents(instance)
            prepared(self.follower, self._inner)

    def start(self, worlds: int) -> Any:
        if self._sampler is None:
            return None
        theirs = None if self._inner is None else self.follower.start(worlds)
        return join_memories(np.zeros((worlds, self._sampler.width)), theirs, self.follower)

    def toss(self, history: History) -> ArrayLike | None:
        assert self._sampler is not None
        sampler, (own, theirs) = self._sampler, self._memories(history)
        coin = sampler.coin(history, own) if own is not None and sampler.begins_phase(history.round) else None
        return coin if theirs is None else both_coins(coin, inner_coin(self.follower, self._view(history, theirs)))

    def remember(self, history: History, outcome: Ints | None) -> Any:
        assert self._sampler is not None
        sampler, (own, theirs) = self._sampler, self._memories(history)
        sides = sampler.sides(history.round) if sampler.begins_phase(history.round) else 0
        if theirs is not None:
            theirs = inner_memory(self.follower, self._view(history, theirs), outcome, sides or 1)
        if own is None:
            return theirs
        sampler.note_rewards(history, own)
        if sides and outcome is not None:
            sampler.decide(history, own, outcome % sides)
        return join_memories(own, theirs, self.follower)

    def _memories(self, history: History) -> tuple[Floats | None, Any]:
        """The sampler's memory, which is dropped when the schedule ends, and the follower's."""
        assert self._sampler is not None
        rounds = self._sampler.schedule.rounds
        own, theirs = (
            split_memory(history.memory, self._sampler.width) if history.round <= rounds + 1 else (None, history.memory)
        )
        return own if history.round <= rounds else None, theirs

    def __call__(self, history: History) -> ArrayLike:
        return self._answer(history, self.follower)

    def probabilities(self, history: History) -> ArrayLike:
        return self._answer(history, self.follower.probabilities)

    def _answer(self, history: History, follow: Callable[[History], ArrayLike]) -> ArrayLike:
        if (sampler := self._sampler) is None:
            return np.full(len(history), self._best)
        if history.round <= sampler.schedule.rounds:
            return sampler.recommend(history, split_memory(history.memory, sampler.width)[0])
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
        if self._arms.size == history.instance.num_arms and history.instance.has_default_population:
            return history.with_memory(memory)
        arms, last = self._arms, history.last
        if last is not None:
            # An agent who strays to an unexplorable arm shows as one who took the best prior arm.
            places = np.full(history.instance.num_arms + 1, np.searchsorted(arms, self._best))
            places[arms], places[-1] = np.arange(arms.size), -1
            last = places[last[0]], places[last[1]], last[2]
        counts = history.pulls[:, arms], history.totals[:, arms]
        return history.with_counts(self._inner, history.round, *counts, memory, last)

    def notes(self) -> list[str]:
        return [*self._notes, *(self.follower.notes() if self._inner is not None else [])]


class InitialSampling(SampleFirst):
    """The paper's algorithm: collect `depth` samples of each explorable arm, and `then` follow another policy.

    The default depth is at least the warm start, so Thompson sampling is BIC from its first round. Another
    follower is BIC only if it is so by itself. It plans for the default agent.

    Args:
        then: The policy that follows, in any form that `evaluate` takes. It watches from round 1.
        growth: As in `theory.sampling_schedule`.
        order: As in `theory.sampling_schedule`.
        slack: As in `theory.sampling_schedule`.
        depth: As in `theory.sampling_schedule`.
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

    def _plan(self, instance: Instance) -> Schedule:
        schedule = sampling_schedule(instance, growth=self.growth, order=self.order, slack=self.slack, depth=self.depth)
        if self.depth is not None and self.depth < (needed := least_warm_start(schedule.ranking)):
            self._notes.append(f"Thompson sampling needs a depth of {needed:,} to be BIC, and this is {self.depth:,}.")
        return schedule


def _unfinished(schedule: Schedule, horizon: int) -> str:
    if schedule.rounds == horizon:
        return f"Initial sampling takes all {horizon:,} rounds, so the horizon ends before anything follows it."
    rounds = count_text(schedule.rounds)
    return f"The horizon ends first: initial sampling takes {rounds} rounds, and there are {horizon:,}."
