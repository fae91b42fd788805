"""The paper's eleven claims and two results beyond it, each put to the test by one short recipe."""

from collections.abc import Callable, Mapping

from incentive_env.claims import beyond, complexity, sampling, thompson
from incentive_env.claims.finding import Finding

RECIPES: Mapping[int, Callable[[], Finding]] = dict(
    enumerate(
        (
            thompson.equal_means,
            thompson.warm_start_by_arms,
            thompson.rising_gains,
            thompson.additive_price,
            sampling.explorable_arms,
            sampling.geometric_growth,
            sampling.best_padding,
            sampling.lower_bound_holds,
            complexity.polynomial_rounds,
            complexity.strong_priors,
            complexity.easy_and_hard,
            beyond.correlated_thompson,
            beyond.noiseless_thresholds,
        ),
        start=1,
    )
)

__all__ = ["RECIPES", "Finding"]
