"""Playing one policy inside another: one memory and one coin have to serve both."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, coin_rows
from incentive_env.support.arrays import Floats, Ints


def join_memories(own: Floats, theirs: Any, inner: Policy) -> Any:
    """The outer policy's memory [N, M] and the inner one's as one: an array wherever the exact engine may need it."""
    if theirs is None:
        return own
    # The extra column tells an empty memory from none.
    return np.column_stack([own, np.zeros(len(own)), theirs]) if inner.exact else (own, theirs)


def split_memory(memory: Any, width: int) -> tuple[Floats, Any]:
    """What `join_memories` joined, given the outer policy's M."""
    if isinstance(memory, tuple):
        return memory
    return memory[:, :width], memory[:, width + 1 :] if memory.shape[1] > width else None


def inner_coin(inner: Policy, view: History) -> Floats | None:
    coin = None if view.memory is None else inner.toss(view)
    return None if coin is None else coin_rows(coin, view)


def both_coins(own: ArrayLike | None, theirs: Floats | None) -> ArrayLike | None:
    """Two independent coins as one. With C sides to the outer policy's, the outcome is theirs x C + own."""
    if own is None or theirs is None:
        return theirs if own is None else own
    return np.asarray(theirs[:, :, None] * np.atleast_2d(own)[:, None, :]).reshape(len(theirs), -1)


def inner_memory(inner: Policy, view: History, outcome: Ints | None, own_sides: int) -> Any:
    """The inner policy's next memory, given the `outcome` of both coins."""
    if view.memory is None:
        return None
    tossed = outcome is not None and inner.toss(view) is not None
    return inner.remember(view, outcome // own_sides if outcome is not None and tossed else None)
