"""The upper tail of a sum of independent terms.

A few joint outcomes are listed. Many are convolved, after rounding each term to a lattice, and the answer is then
exact for the rounded sum. Tilting every term by exp(theta x) first moves zero into the bulk, which keeps the
digits of a chance as small as 1e-1000.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from incentive_env.numerics.convolution import IndependentSum, convolved_copies
from incentive_env.support.arrays import Floats, Ints
from incentive_env.theory.numerics.distributions import NEGLIGIBLE, Distribution, Gaussian, Points, log_sum

_MOST_LISTED = 2**15


class Term(NamedTuple):
    """Independent `copies` of `scale` X."""

    distribution: Points
    scale: float
    copies: int


class Positive(NamedTuple):
    """The chance that the sum is positive, and given that it is, the means of the pivot and of each term's X.

    `step` is the spacing of the lattice, or 0 if nothing was rounded.
    """

    log_chance: float
    pivot_mean: float
    means: Floats
    step: float = 0.0


def given_positive(pivot: Distribution, terms: Sequence[Term], tolerance: float, bins: int) -> Positive | None:
    """What follows from pivot + sum of terms > `tolerance`, or None if that cannot happen."""
    sizes = [math.log(term.distribution.values.size) for term in terms for _ in range(term.copies)]
    if len(sizes) == 1 or sum(sizes) <= math.log(_MOST_LISTED):
        return _listed(pivot, terms, tolerance)
    return _convolved(pivot, terms, tolerance, bins)


def _listed(pivot: Distribution, terms: Sequence[Term], tolerance: float) -> Positive | None:
    total, logs = np.zeros(1), np.zeros(1)
    for distribution, scale, copies in terms:
        for _ in range(copies if distribution.values.size > 1 else 1):
            shift = scale * distribution.values * (1 if distribution.values.size > 1 else copies)
            total, logs = np.add.outer(total, shift).ravel(), np.add.outer(logs, distribution.log_weights).ravel()
    log_tail, tail_mean = pivot.above(tolerance - total)
    logs += log_tail
    if (log_chance := log_sum(logs)) == -math.inf:
        return None
    given = np.exp(logs - log_chance)
    pivot_mean, means = float(given @ tail_mean), []
    for distribution, _, copies in terms:
        joint = given.reshape(distribution.values.size, distribution.values.size ** (copies - 1), -1)
        means.append(joint.sum(axis=(1, 2)) @ distribution.values)
        given = joint.sum(axis=(0, 1))
    return Positive(log_chance, pivot_mean, np.array(means))


def _convolved(pivot: Distribution, terms: Sequence[Term], tolerance: float, bins: int) -> Positive | None:
    # Keep the points that count once the terms are tilted.
    tilt = saddle_point(pivot, terms)
    copies = np.array([term.copies for term in terms])
    row, firsts, values, x, logs = _gathered(terms, [term.distribution.bulk(tilt * term.scale) for term in terms])
    tilted = logs + tilt * x
    kept = tilted > np.maximum.reduceat(tilted, firsts)[row] - NEGLIGIBLE
    row, values, logs, x = row[kept], values[kept], logs[kept], x[kept]
    firsts = np.flatnonzero(np.diff(row, prepend=-1))

    # Round them to the lattice, and rescale each tilted term to a distribution.
    bins = max(bins, 2 ** math.ceil(math.log2(16 * copies.sum())))
    span = copies @ (np.maximum.reduceat(x, firsts) - np.minimum.reduceat(x, firsts))
    # An irrational step keeps round numbers off the boundaries between bins.
    step = max(span, 1e3 * tolerance, 1e-12) / (bins - copies.sum() - math.sqrt(2))
    slot = np.rint(x / step)
    lowest = np.minimum.reduceat(slot, firsts)
    slot -= lowest[row]
    tilted = logs + tilt * step * slot
    peaks = np.maximum.reduceat(tilted, firsts)
    mass = np.exp(tilted - peaks[row])
    totals = np.add.reduceat(mass, firsts)
    mass /= totals[row]
    centres = np.add.reduceat(mass * values, firsts)
    lengths = np.maximum.reduceat(slot, firsts).astype(np.int64) + 1
    width = int((copies * (lengths - 1)).max()) + 1
    # On the lattice, each term's probabilities, and those times its distance from its centre.
    plain, moment = (
        np.bincount(row * width + slot.astype(np.int64), part, len(terms) * width).astype(float).reshape(-1, width)
        for part in (mass, mass * (values - centres[row]))
    )
    for term in np.flatnonzero(copies > 1):
        one = np.array([plain[term, : lengths[term]], moment[term, : lengths[term]]])
        lengths[term] = copies[term] * (lengths[term] - 1) + 1
        plain[term, : lengths[term]], moment[term, : lengths[term]] = convolved_copies(one[0], copies[term] - 1, one)
    total = IndependentSum(plain, lengths)

    offsets = step * np.arange(total.mass.size)
    log_tail, tail_mean = pivot.above(tolerance - step * (copies @ lowest) - offsets)
    log_tail = log_tail - tilt * offsets
    if (peak := log_tail.max()) == -math.inf:
        return None
    tail = np.exp(log_tail - peak)
    # Less than this is the transform's rounding error.
    if (chance := float(total.mass @ tail)) < 1e-12:
        return None
    log_chance = math.log(chance) + peak + copies @ (peaks + np.log(totals))
    means = centres + (moment * total.given_each_term(tail)).sum(axis=1) / chance
    return Positive(log_chance, (total.mass * tail) @ tail_mean / chance, means, step)


def saddle_point(pivot: Distribution, terms: Sequence[Term]) -> float:
    """Roughly the theta at which the tilted sum has mean 1 / theta: it minimises Chernoff's bound on E[sum+]."""
    mean, variance = (pivot.mean, pivot.std**2) if isinstance(pivot, Gaussian) else (0.0, 0.0)
    terms = [*terms, Term(pivot, 1.0, 1)] if isinstance(pivot, Points) else terms
    copies = np.array([term.copies for term in terms])
    row, firsts, _, values, logs = _gathered(terms, [term.distribution.outline for term in terms])
    low, high = 0.0, math.inf
    tilt = 1 / math.sqrt(variance + sum(term.copies * (term.scale * term.distribution.std) ** 2 for term in terms))
    for _ in range(60):
        tilted = logs + tilt * values
        mass = np.exp(tilted - np.maximum.reduceat(tilted, firsts)[row])
        total, first, second = (np.add.reduceat(part, firsts) for part in (mass, mass * values, mass * values**2))
        slope = mean + tilt * variance + copies @ (first / total) - 1 / tilt
        curve = variance + max(copies @ (second / total - (first / total) ** 2), 0) + 1 / tilt**2
        if slope**2 < 0.1 * curve:
            break
        low, high = (tilt, high) if slope < 0 else (low, tilt)
        guess = min(tilt - slope / curve, 8 * tilt)
        tilt = guess if low < guess < high else (low + high) / 2
    return tilt


def _gathered(terms: Sequence[Term], picks: Sequence[slice | Ints]) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """The picked points, end to end: each one's term, each term's first, and their values, scaled values and logs."""
    values = [term.distribution.values[pick] for term, pick in zip(terms, picks, strict=True)]
    logs = np.concatenate([term.distribution.log_weights[pick] for term, pick in zip(terms, picks, strict=True)])
    sizes, joined = np.array(list(map(len, values))), np.concatenate(values)
    row = np.repeat(np.arange(len(terms)), sizes)
    return row, np.cumsum(sizes) - sizes, joined, joined * np.array([term.scale for term in terms])[row], logs
