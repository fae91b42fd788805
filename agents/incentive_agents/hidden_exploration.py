"""Hidden exploration (Mansour, Slivkins and Syrgkanis), which makes any bandit policy BIC by running it rarely."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_agents.initial_sampling.joint_memory import (
    both_coins,
    inner_coin,
    inner_memory,
    join_memories,
    split_memory,
)
from incentive_agents.initial_sampling.policy import SampleFirst
from incentive_env.adapters.registry import make_policy
from incentive_env.evaluation.exact import LARGEST
from incentive_env.model.instance import Instance
from incentive_env.policy.answers import as_probabilities, best_arms, best_shares, checked
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, ask, draw_arms, prepared
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import TooLargeError
from incentive_env.theory.hidden import HiddenPlan, hidden_plan
from incentive_env.theory.numerics.magnitude import count_text
from incentive_env.theory.planning import DEFAULT_SLACK, check_options
from incentive_env.theory.schedule import Schedule

# A world's memory is the inner policy's pulls [K] and totals [K], and then its last round's recommendation, pull and
# reward, and whether its turn in this block is still to come, now or done.
TOLD, PULLED, REWARD, TURN = range(-4, 0)
WAITING, NOW, DONE = range(3)


class HiddenExploration(SampleFirst):
    """Samples every explorable arm, and then exploits, but for one round in each block, which follows `inner`.

    The inner policy sees its own rounds only. The whole is BIC whatever it does. It plans for the default agent.

    Args:
        inner: The policy whose exploration is hidden, in any form that `evaluate` takes.
        slack: As in `theory.hidden_plan`.
        depth: As in `theory.hidden_plan`.
    """

    method = "hidden exploration"
    exact = parallel = True

    def __init__(self, inner: object = "thompson", slack: float = DEFAULT_SLACK, depth: int | None = None) -> None:
        check_options("hidden", "sorted", slack, depth)
        self.inner, self.slack, self.depth = make_policy(inner), slack, depth
        super().__init__(self.inner)

    def _plan(self, instance: Instance) -> Schedule:
        plan = hidden_plan(instance, slack=self.slack, depth=self.depth)
        self.follower = _Blocks(self.inner, plan.schedule.rounds, plan.block)
        return plan.schedule

    def most_states(self, instance: Instance, round: int) -> int:
        """The inner policy's own counts multiply the states."""
        states = super().most_states(instance, round)
        if states < LARGEST and (plan := _plan_if_any(instance, self.slack, self.depth)):
            states *= super().most_states(instance, max(round - plan.schedule.rounds, 0) // plan.block + 1)
        return states


@lru_cache(maxsize=1)
def _plan_if_any(instance: Instance, slack: float, depth: int | None) -> HiddenPlan | None:
    """A refusal is remembered too, since it can take a while and is asked for in every round."""
    with suppress(TooLargeError):
        return hidden_plan(instance, slack=slack, depth=depth)
    return None


class _Blocks(Policy):
    """After round `begin`, greedy but for one uniformly drawn round in each `block`.

    So all worlds' inner policies keep step, and are asked together like any other policy.
    """

    def __init__(self, inner: Policy, begin: int, block: int) -> None:
        self.inner, self.begin, self.block = inner, begin, block
        self.exact, self.parallel = inner.exact, inner.parallel

    def prepare(self, instance: Instance) -> None:
        self._arms, self._width = instance.num_arms, 2 * instance.num_arms + 4
        self._instance = instance.replace(horizon=-((self.begin - instance.horizon) // self.block))
        prepared(self.inner, self._instance)

    def start(self, worlds: int) -> Any:
        return join_memories(np.zeros((worlds, self._width)), self.inner.start(worlds), self.inner)

    def toss(self, history: History) -> ArrayLike | None:
        if history.round <= self.begin:
            return None
        (own, theirs), offset = split_memory(history.memory, self._width), self._offset(history)
        heads = np.where(own[:, TURN] == WAITING if offset else np.ones(len(own), bool), 1 / (self.block - offset), 0)
        coin = np.column_stack([1 - heads, heads])
        if offset or theirs is None:
            return coin
        return both_coins(coin, inner_coin(self.inner, self._view(history, self._noted(history, own.copy()), theirs)))

    def remember(self, history: History, outcome: Ints | None) -> Any:
        if outcome is None:
            return history.memory
        own, theirs = split_memory(history.memory, self._width)
        own = self._noted(history, own)
        if not self._offset(history):
            view = self._view(history, own, theirs)
            view.memory = theirs = inner_memory(self.inner, view, outcome, 2)
            # A policy that may hide state is asked once in each of its rounds, about all worlds.
            told = 0 if self.exact else draw_arms(ask(self.inner, view), history.rng)
            own[:, TOLD:], own[:, TOLD] = 0, told
        if theirs is None and self.exact:
            own[:, TOLD:TURN] = 0
        own[outcome % 2 > 0, TURN] = NOW
        return join_memories(own, theirs, self.inner)

    def __call__(self, history: History) -> Ints:
        arms = best_arms(history.mean, history.rng)
        worlds, answer = self._inner_answer(history, self.inner)
        arms[worlds] = draw_arms(answer, history.rng)
        return arms

    def probabilities(self, history: History) -> Floats:
        shares = best_shares(history.mean)
        worlds, answer = self._inner_answer(history, self.inner.probabilities)
        shares[worlds] = as_probabilities(answer, self._arms)
        return shares

    def _inner_answer(self, history: History, question: Callable[[History], ArrayLike]) -> tuple[Ints, Any]:
        """The worlds whose turn it is, and the inner policy's arms or probabilities there."""
        own, theirs = split_memory(history.memory, self._width)
        worlds = np.flatnonzero(own[:, TURN] == NOW)
        if not (self.exact and worlds.size):
            return worlds, own[worlds, TOLD].astype(np.int64)
        view = self._view(history, own[worlds], None if theirs is None else theirs[worlds])
        return worlds, checked(question(view), worlds.size, self._arms, history.round)

    def _offset(self, history: History) -> int:
        return (history.round - self.begin - 1) % self.block

    def _noted(self, history: History, own: Floats) -> Floats:
        """Add the last round to the inner policy's record, where it was its own."""
        worlds = np.flatnonzero(own[:, TURN] == NOW)
        pulled, reward = history.last_pull[worlds], history.last_reward[worlds]
        own[worlds, pulled] += 1
        own[worlds, self._arms + pulled] += reward
        own[worlds, TOLD], own[worlds, PULLED] = history.last_recommendation[worlds], pulled
        own[worlds, REWARD], own[worlds, TURN] = reward, DONE
        return own

    def _view(self, history: History, own: Floats, memory: Any) -> History:
        round, arms = (history.round - self.begin - 1) // self.block + 1, self._arms
        told, pulled = own[:, TOLD:REWARD].T.astype(np.int64) - (round == 1)
        counts, last = (own[:, :arms], own[:, arms : 2 * arms]), (told, pulled, own[:, REWARD].copy())
        return history.with_counts(self._instance, round, *counts, memory, last)

    def notes(self) -> list[str]:
        return [
            f"After round {self.begin:,}, one round in {count_text(self.block)} follows the inner policy.",
            *self.inner.notes(),
        ]
