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
    pairs = [np.array(values, order="C").ravel() for values in (first, second)]
    kept, inverse = _distinct_pairs(*(values.view(np.uint64) for values in pairs))
    return function(pairs[0][kept], pairs[1][kept])[inverse].reshape(first.shape)


@kernel
def _distinct_pairs(first: Keys, second: Keys) -> tuple[Ints, Ints]:
    """The place of each pair's first appearance, and for every place the number of its pair.

    A pair has one slot in a hash table. If another takes the slot it is listed again, which costs only time.
    """
    slots = np.full(min(1 << int(np.log2(4 * first.size + 1)), 1 << 18), -1, np.int32)
    kept, inverse, count = np.empty(first.size, np.int64), np.empty(first.size, np.int64), 0
    for place in range(first.size):
        slot = bits_at(bits_at(first[place], 0) ^ second[place], 0) & np.uint64(slots.size - 1)
        number = slots[slot]
        if number < 0 or first[kept[number]] != first[place] or second[kept[number]] != second[place]:
            slots[slot], kept[count] = count, place
            count += 1
        inverse[place] = slots[slot]
    return kept[:count], inverse
