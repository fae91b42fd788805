"""What the slope's types pull. They object as any Bayesian does, but refuse no more often than they must.

Outright refusal of one round leaves the later rounds without evidence, and so they are refused too. A learner then
meets histories that it has never seen, unlearns what it knew, and swings between exploring too much and too little.
"""

import numpy as np

from incentive_env.envs.priced.ledger import Ledger, Round, margins
from incentive_env.population.best_response import best_response
from incentive_env.support.arrays import Flags, Floats
from incentive_env.support.kernels import kernel


@kernel
def add_pull_chances(ledger: Ledger, round: Round, is_free: Flags, chances: Floats) -> None:
    """Add to `chances` [N, K] the chance that an agent is of this type and pulls each arm. All obey where `is_free`."""
    arms = chances.shape[1]
    when_costly = np.zeros((arms, arms))
    for told in round.given:
        when_costly[told, told] = paid_for = _share_paid_for(ledger, round.played, told)
        # What each arm is worth on hearing the recommendation, less a constant.
        values = -margins(ledger, round.played, told)
        for taste in ledger.added_tastes:
            response = best_response(values + taste, told, ledger.tolerance, ledger.tie_tolerance)
            when_costly[told, response] += (1 - paid_for) / len(ledger.added_tastes)
    for world in range(len(chances)):
        action = np.uint64(round.actions[world])
        if is_free[world]:
            chances[world, action] += ledger.share
        else:
            for arm in range(arms):
                chances[world, arm] += ledger.share * when_costly[action, arm]


@kernel
def _share_paid_for(ledger: Ledger, played: int, told: int) -> float:
    """The share of the costly worlds in which those who object still obey. It is the largest, up to 1, for which

        the sum of the free terms + share * the sum of the costly terms >= 0   for every arm b.

    So they let a learner explore as fast as its target margins allow, and no faster.
    """
    free, costly, share = ledger.free[played, told], ledger.costly[played, told], 1.0
    for arm in range(free.size):
        if costly[arm] < 0:
            share = min(share, max(free[arm], 0) / -costly[arm])
    return share
