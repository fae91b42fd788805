"""One world's posteriors in outline: the form of each, its parameters, and where its mass begins and ends."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from incentive_env.beliefs.grid import RUNGS, Ladder, fill_cdf, make_ladder, quantile_from
from incentive_env.beliefs.noiseless import Noiseless
from incentive_env.beliefs.priors import Beta, Discrete, Normal, Prior
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.kernels import lean_kernel

# A posterior ends where its log density has fallen by this much.
_FALL = 22.0
_BELOW_ONE = 1 - 2.0**-53

# The forms of a posterior. A table is a density, or a list of atoms, on a grid.
BETA, NORMAL, DENSITY_TABLE, ATOM_TABLE, POINT = range(5)
# One world's posteriors, as rows with a column for each arm. The parameters are two shapes, or a mean and a std.
# START and STOP bound a table's window, and ABOVE is the mass above the panels that are being integrated.
FORM, FIRST, SECOND, LOWEST, HIGHEST, Z_HIGH, START, STOP, NEXT_ATOM, ABOVE = range(10)


class Tables(NamedTuple):
    """The priors, as kernels read them."""

    forms: Ints  # [K]
    bernoulli: Ints  # [K]
    shapes: Floats  # [K, 2] of the Beta priors
    spans: Floats  # [K, 2 rungs]: each table's ladder in `grid`
    grid: Floats
    most_panels: int


def make_tables(priors: Sequence[Prior], most_pulls: int) -> Tables:
    forms = np.array([_form(prior) for prior in priors])
    shapes = np.array([(prior.alpha, prior.beta) if isinstance(prior, Beta) else (0.0, 0.0) for prior in priors])
    spans, grids = np.zeros((len(priors), 2 * len(RUNGS))), [np.empty((6, 0))]
    for prior in {prior for prior in priors if _form(prior) in (DENSITY_TABLE, ATOM_TABLE)}:
        ladder = make_ladder(prior, most_pulls) if prior.bernoulli else _fixed_ladder(prior)
        spans[[other == prior for other in priors]] = ladder.spans + sum(grid.shape[1] for grid in grids)
        grids.append(ladder.grid)
    most_panels = 256 + 64 * len(priors) + 2 * sum(prior.atoms.size for prior in priors)
    bernoulli = np.array([prior.bernoulli for prior in priors], np.int64)
    return Tables(forms, bernoulli, shapes, spans, np.hstack(grids), most_panels)


def _form(prior: Prior) -> int:
    if isinstance(prior.shape if isinstance(prior, Noiseless) else prior, Normal):
        return NORMAL
    return BETA if isinstance(prior, Beta) else ATOM_TABLE if prior.atoms.size else DENSITY_TABLE


def _fixed_ladder(prior: Prior) -> Ladder:
    """The table of an arm that is not Bernoulli, which is read only before its first pull."""
    if isinstance(prior, Discrete):
        low, high, mass = prior.atoms, prior.atoms, prior.probabilities
    else:
        uniform = isinstance(prior, Noiseless) and prior.shape == Beta(1, 1)
        levels = np.sin(np.linspace(0, math.pi / 2, 2 if uniform else 513)) ** 2
        ends = prior.quantile(levels)
        low, high, mass = ends[:-1], ends[1:], np.diff(levels)
    grid = np.array([(low + high) / 2, 0 * mass, 0 * mass, np.log(mass), low, high])
    return Ladder(grid, np.tile([0.0, mass.size], len(RUNGS)))


@lean_kernel
def logit(x: float) -> float:
    return -math.inf if x <= 0 else math.inf if x >= 1 else math.log(x / (1 - x))


@lean_kernel
def expit(z: float) -> float:
    """It stops short of 1, so that an atom at 1 stays above every Beta arm."""
    return min(1 / (1 + math.exp(-z)), _BELOW_ONE)


@lean_kernel
def _beta_end(alpha: float, beta: float) -> float:
    """The log-odds above which Beta(alpha, beta) has no mass to speak of, by Bernstein's inequality if that applies."""
    strength = alpha + beta
    distance = (math.sqrt(2 * _FALL * alpha * beta / strength) + _FALL * max(beta - alpha, 0.0) / strength) / beta
    if distance < 0.9:
        return math.log((alpha / beta + distance) / (1 - distance))
    return math.log(strength / beta) + math.sqrt(2 * _FALL / beta) + _FALL / beta


@lean_kernel
def describe(
    tables: Tables, pulls: Ints, totals: Floats, mean: Floats, std: Floats, posteriors: Floats, cdfs: Floats
) -> tuple[float, float]:
    """Fill in one world's `posteriors`, and the `cdfs` of its tables. Returns the highest lower end, as x and as z."""
    floor = z_floor = -math.inf
    for arm in range(pulls.size):
        form, first, second = tables.forms[arm], mean[arm], std[arm]
        low, high = first - math.sqrt(2 * _FALL) * second, first + math.sqrt(2 * _FALL) * second
        if form == BETA:
            first, second = tables.shapes[arm, 0] + totals[arm], tables.shapes[arm, 1] + (pulls[arm] - totals[arm])
            posteriors[Z_HIGH, arm], z_floor = _beta_end(first, second), max(z_floor, -_beta_end(second, first))
            low, high = 0.0, 1.0
        elif second <= 1e-13 * abs(first):
            form, low, high = POINT, first, first
        elif form != NORMAL:
            successes, count = totals[arm] * tables.bernoulli[arm], pulls[arm] * tables.bernoulli[arm]
            start, stop = fill_cdf(tables.grid, tables.spans[arm], successes, count - successes, cdfs[arm])
            low, lowest = quantile_from(tables.grid, cdfs[arm], start, start, 1e-12)
            high, _ = quantile_from(tables.grid, cdfs[arm], start, lowest, 1 - 1e-12)
            posteriors[START, arm], posteriors[STOP, arm], posteriors[NEXT_ATOM, arm] = start, stop, lowest
        posteriors[FORM, arm], posteriors[FIRST, arm], posteriors[SECOND, arm] = form, first, second
        posteriors[LOWEST, arm], posteriors[HIGHEST, arm], posteriors[ABOVE, arm] = low, high, 0.0
        floor = max(floor, low)
    if z_floor > logit(floor):
        return expit(z_floor), z_floor
    return floor, logit(floor)
