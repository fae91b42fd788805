"""Priors with one arm's mean moved. Nothing becomes possible that the original prior rules out."""

import numpy as np
from scipy import optimize, special

from incentive_env.beliefs.interface import Arms
from incentive_env.beliefs.joint_priors import JointPrior, Linear, Mixture, MultiNormal
from incentive_env.beliefs.priors import Beta, Discrete, Normal, Prior
from incentive_env.support.arrays import Floats

# A prior with no form for its shifted self is stood in for by this many of its quantiles.
_QUANTILES = 32


def with_mean_shifted(arms: Arms, arm: int, distance: float) -> Arms:
    """`arms` with the prior mean of `arm` moved by `distance`, or at most halfway to the end of its range.

    Correlated arms move along with it, as they would after evidence about that arm.
    """
    std = (arms.marginals if isinstance(arms, JointPrior) else arms)[arm].std
    if std == 0:
        return arms
    if isinstance(arms, MultiNormal):
        return MultiNormal(arms.mean + arms.cov[arm] * distance / std**2, arms.cov, arms.noise)
    if isinstance(arms, Linear):
        return Linear(
            arms.features, arms.mean + arms.cov @ arms.features[arm] * distance / std**2, arms.cov, arms.noise
        )
    if isinstance(arms, Mixture):
        return _shifted_mixture(arms, arm, distance)
    assert isinstance(arms, tuple)
    return (*arms[:arm], _shifted(arms[arm], distance), *arms[arm + 1 :])


def _shifted_mixture(mixture: Mixture, arm: int, distance: float) -> Mixture:
    """Each component moves in proportion to its own variance, and new weights cover the rest of the distance."""
    marginal = mixture.marginals[arm]
    components = [
        [*priors[:arm], _shifted(priors[arm], distance * (priors[arm].std / marginal.std) ** 2), *priors[arm + 1 :]]
        for priors in mixture.components
    ]
    means = np.array([priors[arm].mean for priors in components])
    weights = _tilted(means, mixture.weights, marginal.mean + distance - float(mixture.weights @ means))
    return Mixture(list(zip(weights.tolist(), components, strict=True)))


def _shifted(prior: Prior, distance: float) -> Prior:
    if isinstance(prior, Normal):
        return Normal(prior.mean + distance, prior.std, prior.noise)
    if isinstance(prior, Beta):
        strength, mean = prior.alpha + prior.beta, _at_most_halfway(prior.mean, distance, 0, 1)
        return Beta(*(float(f"{strength * share:.12g}") for share in (mean, 1 - mean)))
    if isinstance(prior, Discrete):
        values, weights = prior.atoms, prior.probabilities
    else:
        values, counts = np.unique(prior.quantile((np.arange(_QUANTILES) + 0.5) / _QUANTILES), return_counts=True)
        weights = counts / _QUANTILES
    tilted = _tilted(values, weights, distance)
    return Discrete(dict(zip(values.tolist(), tilted.tolist(), strict=True)), prior.noise)


def _tilted(values: Floats, weights: Floats, distance: float) -> Floats:
    """Exponential tilting: `weights` times exp(rate * values), at the rate that moves the mean by `distance`."""
    if np.ptp(values) == 0:
        return weights
    target = _at_most_halfway(float(weights @ values), distance, values.min(), values.max())

    def tilted(rate: float) -> Floats:
        return np.asarray(special.softmax(np.log(weights) + rate * (values - target) / np.ptp(values)))

    return tilted(optimize.brentq(lambda rate: float(tilted(rate) @ values) - target, -1e9, 1e9, maxiter=500))


def _at_most_halfway(mean: float, distance: float, low: float, high: float) -> float:
    return min(max(mean + distance, (mean + low) / 2), (mean + high) / 2)
