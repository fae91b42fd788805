"""Threshold rules, which recommend arm j when m_j beats a mixture of its rivals' means, and what they earn:

    padding_i = E[(m_j - m_i) 1{m_j > sum_k q_k m_k}]

Where that takes a convolution, the rule itself rounds each term q_k m_k to the lattice. So the paddings are exact
for the rule that is played, however coarse the lattice.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.theory.numerics.distributions import Distribution, Gaussian, Points
from incentive_env.theory.numerics.tail_of_sum import Term, given_positive, saddle_point


@dataclass(frozen=True)
class ArmAndRivals:
    """The distributions of one arm's mean and of its rivals'. Group g of G has `counts[g]` independent rivals.

    The arm must win by more than `tolerance`. A convolution uses a lattice of at least `bins` points.
    """

    own: Distribution
    rivals: Sequence[Distribution]
    counts: Ints
    tolerance: float
    bins: int = 2048


class Threshold(NamedTuple):
    """A rule, and what it earns: padding[g] = exp(log_chance) leads[g]."""

    weights: Floats  # [G] each group's share of the mixture
    step: float  # the lattice that terms are rounded to, or 0
    log_chance: float
    leads: Floats  # [G] E[m_j - m_i | the rule recommends j]

    def log_value(self, costs: Floats) -> float:
        """log E[(m_j - m_q)+] / (costs . q)."""
        lead = self.weights @ self.leads
        return self.log_chance + math.log(lead / (self.weights @ costs)) if lead > 0 else -math.inf


class _Difference:
    """m_j less the mixture, as a `pivot` whose tail is known, plus other `terms`. Arrays are [1 + G], j first.

    The pivot is the sum of the Gaussian terms if there are any, and otherwise the arm itself.
    """

    def __init__(self, arms: ArmAndRivals, weights: Floats) -> None:
        distributions, counts = [arms.own, *arms.rivals], np.append(1, arms.counts)
        self.scales = np.append(1, -weights / arms.counts)
        self.means, self.variances = np.array(
            [(distribution.mean, distribution.std**2) for distribution in distributions]
        ).T
        self.gaussian = np.array([isinstance(distribution, Gaussian) for distribution in distributions]) & (
            self.scales != 0
        )
        self.pivot, self.in_terms = arms.own, ~self.gaussian & (self.scales != 0)
        if self.gaussian.any():
            totals = counts * self.scales * self.gaussian
            self.pivot = Gaussian(totals @ self.means, math.sqrt(totals @ (self.scales * self.variances)))
        else:
            self.in_terms[0] = False
        self.terms = [
            Term(distribution, self.scales[place], int(counts[place]))
            for place, distribution in enumerate(distributions)
            if self.in_terms[place] and isinstance(distribution, Points)
        ]


def threshold(arms: ArmAndRivals, weights: Floats) -> Threshold:
    """The rule for the mixture `weights`, which add up to 1."""
    parts = _Difference(arms, weights)
    if (found := given_positive(parts.pivot, parts.terms, arms.tolerance, arms.bins)) is None:
        return Threshold(weights, 0.0, -math.inf, np.zeros(weights.size))
    means = parts.means.copy()
    means[parts.in_terms] = found.means
    if parts.gaussian.any():
        # Given the sum of independent Gaussians, each moves in proportion to its covariance with it.
        shift = (found.pivot_mean - parts.pivot.mean) / parts.pivot.std**2
        means += parts.gaussian * parts.scales * parts.variances * shift
    else:
        means[0] = found.pivot_mean
    return Threshold(weights, found.step, found.log_chance, means[0] - means[1:])


def tilts(arms: ArmAndRivals, weights: Floats) -> Floats:
    """[1 + G], j first: when the rule fires, each distribution looks as if it were multiplied by exp(tilt x)."""
    parts = _Difference(arms, weights)
    return np.asarray((saddle_point(parts.pivot, parts.terms) if parts.terms else 0.0) * parts.scales)


def beats_mixture(means: Floats, mixture: Floats, bernoulli: Flags, step: float, tolerance: float) -> Flags:
    """Whether a rule recommends j, [N]. `means` [N, R + 1] and `bernoulli` [R + 1] have j last."""
    terms = means * np.append(-mixture, 1)
    if step:
        rounded = np.append(bernoulli[:-1], bernoulli[-1] and mixture[~bernoulli[:-1]].any())
        terms = np.where(rounded, np.rint(terms / step) * step, terms)
    return np.asarray(terms @ np.ones(terms.shape[1]) > tolerance)
