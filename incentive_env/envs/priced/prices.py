"""Prices on the margins: Lagrange multipliers, which each world pays or earns on its terms in the ledger."""

import numpy as np

from incentive_env.envs.priced.ledger import Ledger, Round, term
from incentive_env.support.arrays import Floats
from incentive_env.support.kernels import kernel

PRICE_STEP = 0.5
# Without a bound, a hopeless round's price drowns all the others.
_HIGHEST_PRICE = 30.0
_SURCHARGE_STEP, _HIGHEST_SURCHARGE = 0.05, 8.0


def surcharge_after(episodes: int) -> float:
    """It starts at nothing, since an untrained learner misses every target, and would be put off exploring at all."""
    return min(_SURCHARGE_STEP * episodes, _HIGHEST_SURCHARGE)


@kernel
def charge(ledger: Ledger, round: Round, prices: Floats, step: float, surcharge: float, bonus: Floats) -> None:
    """Add each world's priced terms to `bonus` [N], and move this round's `prices` [K, K] on the arms that were given.

    With shortage[a, b] = -(the sum of the terms) / (the sum of their sizes), which lies in [-1, 1],

        bonus = sum over b of  (price[a, b] + surcharge * shortage[a, b]) * term[b]
        price[a, b] += step * shortage[a, b]

    A price lags behind the learner, so that the two swing about each other. The surcharge acts at once, and damps that.
    """
    free, costly, gross = ledger.free[round.played], ledger.costly[round.played], ledger.gross[round.played]
    charged, arms = np.empty(prices.shape), len(prices)
    for told in round.given:
        for arm in range(arms):
            shortage = -(free[told, arm] + costly[told, arm]) / gross[told, arm] if gross[told, arm] > 0 else 0.0
            charged[told, arm] = min(max(prices[told, arm] + surcharge * shortage, 0), _HIGHEST_PRICE)
            prices[told, arm] = min(max(prices[told, arm] + step * shortage, 0), _HIGHEST_PRICE)
    for world in range(bonus.size):
        priced = 0.0
        for arm in range(arms):
            priced += charged[np.uint64(round.actions[world]), arm] * term(ledger, round, world, arm)
        bonus[world] += round.weights[world] * priced
