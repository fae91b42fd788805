"""Playing one policy inside another: one memory and one coin have to serve both."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, coin_rows
from incentive_env.support.arrays import Floats, Ints


def join(own: Floats, theirs: Any, guest: Policy) -> Any:
    """The host's memory [N, M] and the guest's as one: an array wherever the exact engine may need it."""
    if theirs is None:
        return own
    # The extra column tells an empty memory from none.
    return np.column_stack([own, np.zeros(len(own)), theirs]) if guest.exact else (own, theirs)


def part(memory: Any, width: int) -> tuple[Floats, Any]:
    """What `join` joined, given the host's M."""
    if isinstance(memory, tuple):
        return memory
    return memory[:, :width], memory[:, width + 1 :] if memory.shape[1] > width else None


def guest_coin(guest: Policy, view: History) -> Floats | None:
    coin = None if view.memory is None else guest.toss(view)
    return None if coin is None else coin_rows(coin, view)


def both_coins(own: ArrayLike | None, theirs: Floats | None) -> ArrayLike | None:
    """Two independent coins as one. With C sides to the host's, the outcome is theirs x C + own."""
    if own is None or theirs is None:
        return theirs if own is None else own
    return np.asarray(theirs[:, :, None] * np.atleast_2d(own)[:, None, :]).reshape(len(theirs), -1)


def guest_memory(guest: Policy, view: History, outcome: Ints | None, own_sides: int) -> Any:
    """The guest's next memory, given the `outcome` of both coins."""
    if view.memory is None:
        return None
    tossed = outcome is not None and guest.toss(view) is not None
    return guest.remember(view, outcome // own_sides if outcome is not None and tossed else None)
