"""Remove what is left of a round's violations, on an exact distribution.

Trimming multiplies the probability of arm a by `keep[a, b]` for each arm b whose posterior mean is higher, and gives
the rest to the best posterior mean. That costs no other recommendation anything, and keeping nothing is always BIC.
"""

import numpy as np

from incentive_env.model.arrays import Floats

_PASSES = 24


def trimmed(probabilities: Floats, mean: Floats, keep: Floats, tolerance: float) -> Floats:
    """`probabilities` [S, K] after trimming by `keep` [K, K], in states with posterior means `mean` [S, K]."""
    if (keep == 1).all():
        return probabilities
    kept = probabilities.copy()
    for told, other in np.argwhere(keep < 1):
        kept[mean[:, other] > mean[:, told] + tolerance / 4, told] *= keep[told, other]
    kept[np.arange(len(kept)), mean.argmax(axis=1)] += (probabilities - kept).sum(axis=1)
    return kept


def shares_to_keep(weights: Floats, probabilities: Floats, mean: Floats, tolerance: float) -> Floats:
    """A `keep` [K, K] after which no margin is below -tolerance / 2, in S states of probability `weights` [S].

    It is all ones if there is no violation, and otherwise about as close to that as the violation is to zero.
    """
    arms = mean.shape[1]
    keep = np.ones((arms, arms))
    for told in range(arms):
        mass = weights * probabilities[:, told]
        given = np.flatnonzero(mass)
        keep[told] = _keep_for_arm(mass[given], mean[given, told, None] - mean[given], tolerance)
    return keep


def _keep_for_arm(mass: Floats, lead: Floats, tolerance: float) -> Floats:
    """[K], for an arm that is recommended with `mass` [S] in states where it leads the others by `lead` [S, K]."""
    keep, behind = np.ones(lead.shape[1]), lead < -tolerance / 4
    for attempt in range(_PASSES):
        gain = mass @ lead
        worst = gain.argmin()
        if gain[worst] >= -tolerance / 2 * mass.sum():
            return keep
        losing = behind[:, worst]
        # Mending one margin can dent another, so each pass overshoots a little more.
        share = max(1 - gain[worst] / (mass[losing] @ lead[losing, worst]) * 1.1**attempt, 0.0)
        keep[worst] *= share
        mass = np.where(losing, mass * share, mass)
    return np.zeros_like(keep)
