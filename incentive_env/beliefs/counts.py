"""Helpers for arrays of pulls and total rewards."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from incentive_env.support.arrays import Floats, Ints, Keys
from incentive_env.support.kernels import kernel
from incentive_env.support.streams import bits_at


def uniform_types(pulls: ArrayLike, totals: ArrayLike) -> tuple[Ints, Floats]:
    """Counts as contiguous read-only arrays, so that each kernel is compiled for one signature only."""
    counts, sums = np.ascontiguousarray(pulls, np.int64).view(), np.ascontiguousarray(totals, np.float64).view()
    counts.flags.writeable = sums.flags.writeable = False
    return counts, sums


def per_distinct_state(function: Callable[[Any, Floats], Floats], first: NDArray[Any], second: Floats) -> Floats:
    """Apply a costly `function` once for each distinct pair, such as (pulls, successes). The arrays have one shape."""
    kept, inverse = distinct_rows(first.reshape(-1, 1), second.reshape(-1, 1))
    return function(first.ravel()[kept], second.ravel()[kept])[inverse].reshape(first.shape)


def distinct_rows(first: NDArray[Any], second: Floats) -> tuple[Ints, Ints]:
    """For two arrays [N, K] of 8-byte numbers: some rows that stand for all, and which of those each row equals [N]."""
    return _distinct_rows(*(np.array(values, order="C").view(np.uint64) for values in (first, second)))


@kernel
def _distinct_rows(first: Keys, second: Keys) -> tuple[Ints, Ints]:
    """A row has one slot in a hash table. If another takes the slot it is kept again, which costs only time."""
    slots = np.full(min(1 << int(np.log2(4 * len(first) + 1)), 1 << 18), -1, np.int32)
    kept, inverse, count = np.empty(len(first), np.int64), np.empty(len(first), np.int64), 0
    for row in range(len(first)):
        code = np.uint64(0)
        for column in range(first.shape[1]):
            code = bits_at(bits_at(code ^ first[row, column], 0) ^ second[row, column], 0)
        slot = code & np.uint64(slots.size - 1)
        same = slots[slot] >= 0
        other = kept[slots[slot]] if same else row
        for column in range(first.shape[1]):
            same &= (first[other, column] == first[row, column]) & (second[other, column] == second[row, column])
        if not same:
            slots[slot], kept[count] = count, row
            count += 1
        inverse[row] = slots[slot]
    return kept[:count], inverse
