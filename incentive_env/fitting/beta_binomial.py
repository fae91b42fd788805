"""Maximum likelihood for a Beta(a, b) prior on items' success rates. With s successes and f failures in n trials,

    log L = sum over items of  log (a)_s + log (b)_f - log (a + b)_n,    (x)_k = Gamma(x + k) / Gamma(x),

up to a constant. Each of the three sums needs only how often each count occurs, however many items there are.
The search is over logit(mean) and log(strength), where mean = a / (a + b) and strength = a + b.
"""

import math

import numpy as np
from scipy import optimize, special

from incentive_env.beliefs.priors import Beta
from incentive_env.fitting.evidence import LEAST_EVIDENCE, CannotFit, require_items, rounded
from incentive_env.support.arrays import Floats

_FEWEST_MIXED = 3


def fit_beta(successes: Floats, trials: Floats) -> Beta:
    """The prior that makes these counts likeliest. Both are [items], and every item has a trial."""
    _check_enough(successes, trials)
    likelihood = _Likelihood(successes, trials)
    # Beyond this strength, no number of items could tell the prior from a point.
    bounds = [(-40.0, 40.0), (math.log(1e-5), math.log(min(1e5 * trials.max(), 1e12)))]
    # The likelihood can have two peaks in the strength, so look along all of it first.
    starts = [likelihood.start(log_strength) for log_strength in np.arange(-3.0, bounds[1][1], 1.0)]
    start = min(starts, key=likelihood.loss)
    point = optimize.minimize(
        likelihood.loss, start, jac=likelihood.gradient, method="L-BFGS-B", bounds=bounds, tol=1e-11
    ).x
    if likelihood.gain_over_equal_rates(point) < LEAST_EVIDENCE:
        raise CannotFit(
            f"no spread that chance alone would not explain: its {trials.size:,} items could all have a success "
            f"rate of {successes.sum() / trials.sum():.3g}"
        )
    # With large counts the loss is too noisy to place its minimum, while its gradient is not.
    root = optimize.root(likelihood.gradient, point).x
    alpha, beta = _shapes(root if abs(root - point).max() < 1 else point)
    if min(alpha, beta) < 1e-6:
        raise CannotFit("too little data: nearly all of its items always fail, or always succeed")
    return Beta(rounded(alpha), rounded(beta))


def _check_enough(successes: Floats, trials: Floats) -> None:
    require_items(trials.size)
    if not successes.any() or (successes == trials).all():
        raise CannotFit(f"no spread: every trial is a {'success' if successes.any() else 'failure'}")
    if trials.max() == 1:
        raise CannotFit("too little data: each item has a single trial, which cannot show how much items differ")
    if (mixed := np.count_nonzero((successes > 0) & (successes < trials))) < _FEWEST_MIXED:
        raise CannotFit(
            f"too little data: a fit needs {_FEWEST_MIXED} items with both a success and a failure, and it has {mixed}"
        )


def _shapes(point: Floats) -> tuple[float, float]:
    """(a, b). Root finding may step far out, where they must stay finite."""
    log_odds, log_strength = (min(max(float(x), -50.0), 50.0) for x in point)
    strength = math.exp(log_strength)
    return strength / (1 + math.exp(-log_odds)), strength / (1 + math.exp(log_odds))


class _Counts:
    """Counts k, one an item, kept as the distinct values and the number of items with each."""

    def __init__(self, counts: Floats) -> None:
        self.values, items = np.unique(counts, return_counts=True)
        self.items, self.total = items.astype(float), float(counts.sum())

    def log_rising_ratio(self, x: float) -> float:
        """The sum of log((x)_k / x^k). For large x, Stirling's series avoids a difference of huge numbers."""
        k = self.values
        if x < 1000:
            return float(self.items @ (special.gammaln(x + k) - math.lgamma(x) - k * math.log(x)))
        return float(self.items @ ((x + k - 0.5) * np.log1p(k / x) - k - k / (12 * x * (x + k))))

    def derivative(self, x: float) -> float:
        """The derivative by x of the sum of log (x)_k."""
        return float(self.items @ (special.digamma(x + self.values) - special.digamma(x)))


class _Likelihood:
    """log L as a function of a `point`, which is (logit(mean), log(strength))."""

    def __init__(self, successes: Floats, trials: Floats) -> None:
        self._successes, self._failures = _Counts(successes), _Counts(trials - successes)
        self._trials = _Counts(trials)
        self._successes_by_size = np.bincount(np.searchsorted(self._trials.values, trials), successes)
        self._size = trials.size

    def start(self, log_strength: float) -> Floats:
        """Nearly the best point of this strength: the mean that weighs each item by its precision."""
        weights = 1 / (math.exp(log_strength) + self._trials.values)
        mean = weights @ self._successes_by_size / (weights @ (self._trials.items * self._trials.values))
        return np.array([special.logit(mean), log_strength])

    def gain_over_equal_rates(self, point: Floats) -> float:
        """log L, less that of the binomial model in which all items have the pooled rate."""
        (a, b), won, lost, tried = _shapes(point), self._successes, self._failures, self._trials
        at_the_mean = sum(k.total * math.log(x / (a + b) * tried.total / k.total) for k, x in ((won, a), (lost, b)))
        return at_the_mean + won.log_rising_ratio(a) + lost.log_rising_ratio(b) - tried.log_rising_ratio(a + b)

    def loss(self, point: Floats) -> float:
        return -self.gain_over_equal_rates(point) / self._size

    def gradient(self, point: Floats) -> Floats:
        """The gradient of the loss."""
        a, b = _shapes(point)
        by_a, by_b = self._successes.derivative(a), self._failures.derivative(b)
        by_sum = self._trials.derivative(a + b)
        by_log_odds, by_log_strength = a * b / (a + b) * (by_a - by_b), a * by_a + b * by_b - (a + b) * by_sum
        return np.array([-by_log_odds / self._size, -by_log_strength / self._size])
