"""Estimated margins, moved up or down by some standard errors."""

import numpy as np

from incentive_env.audit.tally import COUNT, SQUARES, SUM, standard_error
from incentive_env.support.arrays import Floats
from incentive_env.support.kernels import kernel


@kernel
def shifted_least_margins(tallies: Floats, errors: float) -> Floats:
    """[R, K]: min over b of (margin[a, b] + `errors` x its standard error), given R tallies.

    It is infinite where no world was told a.
    """
    rounds, arms = len(tallies), tallies.shape[2]
    least = np.full((rounds, arms), np.inf)
    for played in range(rounds):
        tally = tallies[played]
        for told in range(arms):
            for other in range(arms if tally[SUM, told, COUNT] else 0):
                if other != told:
                    total, squares = tally[SUM, told, other], tally[SQUARES, told, other]
                    margin = total / tally[SUM, told, COUNT] + errors * standard_error(tally, told, total, squares)
                    least[played, told] = min(least[played, told], margin)
    return least
