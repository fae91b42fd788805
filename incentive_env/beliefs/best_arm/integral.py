"""The integral of f_a prod_{b != a} F_b, once each arm's posterior has been laid out on common nodes.

Dividing the product of all the CDFs by F_a leaves that of the others. So an arm is stored as two rows: its CDF, and its
mass at each node over that CDF.
"""

import numpy as np

from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import vector_kernel

MASS_OVER_CDF, CDF = range(2)
#: CDFs are kept above this, so that they can be divided by.
LEAST_CDF = 1e-30
#: Stretches of nodes start and stop at multiples of this, which leaves vector loops no remainder.
LANES = 16


@vector_kernel
def add_wins(x: Floats, rows: Floats, slots: Ints, start: int, stops: Ints, product: Floats, chance: Floats) -> float:
    """Add the nodes from `start` on to `chance` [K], and return their part of E[max mu].

    Arm a has `rows[slots[a]]` [2, G], and no mass from node `stops[a]` on. `product` [G] is scratch space.
    """
    first, top, best = np.uint64(start), start, 0.0
    for stop in stops:
        top = max(top, stop)
    for node in range(first, np.uint64(top)):
        product[node] = 1.0
    for arm in range(slots.size):
        cdf = rows[slots[arm], CDF]
        for node in range(first, np.uint64(stops[arm])):
            product[node] *= cdf[node]
    for arm in range(slots.size):
        ratio, wins = rows[slots[arm], MASS_OVER_CDF], 0.0
        for node in range(first, np.uint64(stops[arm])):
            term = ratio[node] * product[node]
            wins += term
            best += term * x[node]
        chance[arm] += wins
    return best


@vector_kernel
def wins_of_two(x: Floats, rows: Floats, first: int, second: int, start: int, stop: int) -> tuple[float, float, float]:
    """For two arms, with `rows[first]` and `rows[second]`, one pass gives both chances and E[max mu]."""
    one, other, wins, losses, best = rows[first], rows[second], 0.0, 0.0, 0.0
    for node in range(np.uint64(start), np.uint64(stop)):
        product = one[CDF, node] * other[CDF, node]
        wins += one[MASS_OVER_CDF, node] * product
        losses += other[MASS_OVER_CDF, node] * product
        best += (one[MASS_OVER_CDF, node] + other[MASS_OVER_CDF, node]) * product * x[node]
    return wins, losses, best


@vector_kernel
def normalise(chance: Floats, best: Floats, world: int) -> None:
    """Make up for the little mass that quadrature leaves out, so that the world's chances sum to 1."""
    total = 0.0
    for arm in range(chance.shape[1]):
        total += chance[world, arm]
    for arm in range(chance.shape[1]):
        chance[world, arm] *= 1 / total
    best[world] *= 1 / total
