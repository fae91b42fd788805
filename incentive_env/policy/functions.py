"""Declaring a plain function fit for the exact engine."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.support.errors import InputError


def exact(function: Callable[[History], ArrayLike]) -> Policy:
    """Declare a function fit for the exact engine, by writing `@ie.exact` above it.

    Args:
        function: A policy whose answer depends only on the round, the pulls and the totals. It keeps no state and
            draws no random numbers; to randomise, it returns probabilities. The engine asks twice, and refuses a
            function whose answers differ.

    Returns:
        A policy, which can be called just like the function.
    """
    if isinstance(function, Policy | type) or not callable(function):
        raise InputError(f"ie.exact takes a function of the history, not {function!r:.60}; a class sets exact = True")
    return _ExactFunction(function)


class _ExactFunction(Policy):
    exact = parallel = True

    def __init__(self, function: Callable[[History], ArrayLike]) -> None:
        self.function, self.label = function, getattr(function, "__name__", type(function).__name__)

    def __call__(self, history: History) -> ArrayLike:
        return self.function(history)
