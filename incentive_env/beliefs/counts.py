"""Helpers for arrays of pulls and total rewards."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.support.arrays import Floats, Ints

# Past this many pulls, (pulls, successes) no longer fits in one 64-bit code.
_MOST_CODED = 2**31


def uniform_types(pulls: ArrayLike, totals: ArrayLike) -> tuple[Ints, Floats]:
    """Counts as contiguous read-only arrays, so that each kernel is compiled for one signature only."""
    counts, sums = np.ascontiguousarray(pulls, np.int64).view(), np.ascontiguousarray(totals, np.float64).view()
    counts.flags.writeable = sums.flags.writeable = False
    return counts, sums


def per_distinct_state(function: Callable[[Ints, Floats], Floats], pulls: Ints, totals: Floats) -> Floats:
    """Apply a costly `function` of Bernoulli counts once for each distinct (pulls, successes). Any shape."""
    width = int(pulls.max(initial=0)) + 1
    if width > _MOST_CODED:
        return function(pulls, totals)
    codes = pulls * width + totals.astype(np.int64)
    if width * width > 256 * codes.size:
        distinct, inverse = np.unique(codes, return_inverse=True)
        return function(distinct // width, (distinct % width).astype(float))[inverse]
    present, table = np.zeros(width * width, bool), np.empty(width * width)
    present[codes] = True
    distinct = np.flatnonzero(present)
    table[distinct] = function(distinct // width, (distinct % width).astype(float))
    return table[codes]
