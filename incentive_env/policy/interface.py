"""The policy interface."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from incentive_env.model.instance import Instance
from incentive_env.policy.answers import best_arms, best_shares, checked, draw_rows
from incentive_env.policy.history import History
from incentive_env.support.arrays import Floats, Ints


class Policy(ABC):
    """A recommender. Only `__call__` is required, and a plain function will do for that.

    Each round the harness calls `toss` and `remember`, unless the memory is None, and then `__call__`. The exact
    engine calls `probabilities` instead, and follows every side of the coin.

    A class can make two promises. Subclasses do not inherit them, because their own code may break them.

    - `exact`: `probabilities` depends on the round, pulls, totals and memory alone. Memory is then None or a
      float array [N, M], and randomness comes only from `toss` and from the probabilities returned.
    - `parallel`: playing changes nothing outside `history.memory`, so worlds may be split among threads.

    A policy with `pays = True` pays agents for following it: in each round and for each arm, the least at which every
    Bayesian type of its instance does so. The harness works the payments out.
    """

    exact = False
    parallel = False
    pays = False
    #: The instance that it was last prepared for.
    instance: Instance | None = None

    def __init_subclass__(cls) -> None:
        for promise in ("exact", "parallel"):
            if promise not in vars(cls):
                setattr(cls, promise, False)
        if "__call__" in vars(cls) and "probabilities" not in vars(cls):
            cls.probabilities = Policy.probabilities  # type: ignore[method-assign]

    @abstractmethod
    def __call__(self, history: History) -> ArrayLike:
        """This round's recommendations, as arms [N] or as probabilities [N, K].

        Args:
            history: The N worlds so far.
        """

    def probabilities(self, history: History) -> ArrayLike:
        """What `__call__` does, with its own random draws averaged out. Needed only if it makes any.

        In a batch, both engines ask an exact policy this, and so its agents get independent draws.

        Args:
            history: The N worlds so far. It may have no generator.
        """
        return self(history)

    def check(self, instance: Instance) -> None:  # noqa: B027
        """Raise an `InputError` at once if the policy does not apply. It must change nothing.

        Args:
            instance: What the policy is about to be prepared for.
        """

    def prepare(self, instance: Instance) -> None:  # noqa: B027
        """Do any work that depends on the instance alone.

        Args:
            instance: What the policy is about to play.
        """

    def start(self, worlds: int) -> Any:
        """The memory of new worlds, which arrives as `history.memory`. None means that the policy keeps none.

        Args:
            worlds: How many there are.
        """
        return None if type(self).remember is Policy.remember else np.zeros((worlds, 0))

    def toss(self, history: History) -> ArrayLike | None:
        """The probabilities, [C] or [N, C], of a coin with C sides to toss before this round, if there is one.

        Args:
            history: The N worlds so far, with the last round's memory.
        """
        return None

    def remember(self, history: History, outcome: Ints | None) -> Any:
        """The memory for this round. It may be changed in place. Return None once it is no longer needed.

        Args:
            history: The N worlds so far, with the last round's memory.
            outcome: The side that the coin showed in each world, [N], or None if there was no coin.
        """
        return history.memory

    def most_states(self, instance: Instance, round: int) -> int:
        """About how many states the exact engine may meet: by default, every (pulls, successes).

        Args:
            instance: What would be played.
            round: The round in question, counted from 1.
        """
        return math.comb((round - 1) * instance.batch + 2 * instance.num_arms - 1, 2 * instance.num_arms - 1)

    @cached_property
    def label(self) -> str:
        """Its name in a report, when it was not given as text."""
        return type(self).__name__

    def notes(self) -> list[str]:
        """What a reader of its report should know."""
        return []


class ScorePolicy(Policy):
    """Recommends the arm with the highest score, splitting ties evenly."""

    @abstractmethod
    def scores(self, history: History) -> Floats:
        """Each arm's score in each world, [N, K].

        Args:
            history: The N worlds so far.
        """

    def __call__(self, history: History) -> Ints:
        return best_arms(self.scores(history), history.rng)

    def probabilities(self, history: History) -> Floats:
        return best_shares(self.scores(history))


def prepared(policy: Policy, instance: Instance) -> Policy:
    """`policy`, prepared for `instance`. That is done again only if the instance or one of its settings has changed."""
    attributes = vars(policy)
    last_instance, last_settings = attributes.get("_prepared_for", (None, {}))
    if last_instance != instance or any(
        not _same(attributes.get(name), value) for name, value in last_settings.items()
    ):
        policy.check(instance)
        names = last_settings or [name for name, value in attributes.items() if _is_setting(name, value)]
        attributes.update(_prepared_for=(None, dict.fromkeys(names)), instance=instance)
        policy.prepare(instance)
        attributes.update(_prepared_for=(instance, {name: attributes.get(name) for name in names}))
    return policy


def _same(now: object, before: object) -> bool:
    return now is before or (isinstance(now, int | float | str) and type(now) is type(before) and now == before)


def _is_setting(name: str, value: object) -> bool:
    return not name.startswith("_") and name != "label" and isinstance(value, int | float | str | None)


def refresh_memory(policy: Policy, history: History) -> None:
    """Begin a round in simulated worlds: toss the policy's coin, and put its new memory into `history`."""
    if history.memory is not None:
        coin = policy.toss(history)
        outcome = None if coin is None else draw_rows(coin_rows(coin, history), history.rng)
        history.memory = policy.remember(history, outcome)


def coin_rows(coin: ArrayLike, history: History) -> Floats:
    """What `Policy.toss` returned, as checked probabilities [N, C]."""
    sides = np.shape(coin)[-1]
    return checked(np.broadcast_to(coin, (len(history), sides)), len(history), sides, history.round)


def ask(policy: Policy, history: History) -> NDArray[Any]:
    """The policy's checked answer: arms [N] or probabilities [N, K]."""
    (worlds, arms), round = history.pulls.shape, history.round
    answer = policy.probabilities if policy.exact and history.instance.batch > 1 else policy
    return checked(answer(history), worlds, arms, round)


def draw_arms(answer: NDArray[Any], rng: np.random.Generator) -> Ints:
    return draw_rows(answer, rng) if answer.ndim == 2 else answer
