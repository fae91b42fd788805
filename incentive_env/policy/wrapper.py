"""A base for policies that are built around another."""

from abc import abstractmethod
from typing import Any

from numpy.typing import ArrayLike

from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, prepared
from incentive_env.support.arrays import Ints


class Wrapper(Policy):
    """Hands every call on to the `inner` policy. A subclass overrides what it changes."""

    @property
    @abstractmethod
    def inner(self) -> Policy: ...

    def share_promises(self, policy: Policy) -> None:
        """Be fit for the exact engine, and for threads, exactly where `policy` is."""
        self.exact, self.parallel = policy.exact, policy.parallel

    def check(self, instance: Instance) -> None:
        self.inner.check(instance)

    def prepare(self, instance: Instance) -> None:
        prepared(self.inner, instance)

    def __call__(self, history: History) -> ArrayLike:
        return self.inner(history)

    def probabilities(self, history: History) -> ArrayLike:
        return self.inner.probabilities(history)

    def start(self, worlds: int) -> Any:
        return self.inner.start(worlds)

    def toss(self, history: History) -> ArrayLike | None:
        return self.inner.toss(history)

    def remember(self, history: History, outcome: Ints | None) -> Any:
        return self.inner.remember(history, outcome)

    def most_states(self, instance: Instance, round: int) -> int:
        return self.inner.most_states(instance, round)

    def notes(self) -> list[str]:
        return self.inner.notes()
