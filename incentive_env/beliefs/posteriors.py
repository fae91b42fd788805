"""Each arm's posterior, as a function of its pulls and its total reward."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from incentive_env.beliefs.families import GRID_START, NOISE, OFFSET, STRENGTH, Families, fill_moments, shift_and_scale
from incentive_env.beliefs.grid import FEW_POINTS, grid_draws, grid_quantiles, make_grid, mean_table
from incentive_env.beliefs.priors import Beta, Normal, Prior
from incentive_env.beliefs.sampler import draw_beta, draw_normals
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import InputError
from incentive_env.support.streams import new_key

_DEEPEST_TABLE = 2048


def per_distinct_state(function: Callable[[Ints, Floats], Floats], pulls: Ints, totals: Floats) -> Floats:
    """Apply a costly `function` of Bernoulli counts once for each distinct (pulls, successes). Any shape."""
    width = int(pulls.max(initial=0)) + 1
    codes = pulls * width + totals.astype(np.int64)
    if width * width > 256 * codes.size:
        distinct, inverse = np.unique(codes, return_inverse=True)
        return function(distinct // width, (distinct % width).astype(float))[inverse]
    present, table = np.zeros(width * width, bool), np.empty(width * width)
    present[codes] = True
    distinct = np.flatnonzero(present)
    table[distinct] = function(distinct // width, (distinct % width).astype(float))
    return table[codes]


class Posteriors:
    """Posteriors of `priors` after at most `horizon` pulls. `pulls`, `totals` and every result are [N, K]."""

    def __init__(self, priors: Sequence[Prior], horizon: int) -> None:
        self._columns: dict[Prior, list[int]] = {}
        for arm, prior in enumerate(priors):
            self._columns.setdefault(prior, []).append(arm)
        self._grids = {
            prior: make_grid(prior, horizon) for prior in self._columns if not isinstance(prior, Beta | Normal)
        }
        self._all_beta = all(isinstance(prior, Beta) for prior in priors)
        self._all_normal = all(isinstance(prior, Normal) for prior in priors)
        arms = np.zeros((len(priors), 7))
        grids, tables = [np.empty((7, 0))], [np.empty(0)]
        for prior, columns in self._columns.items():
            if isinstance(prior, Beta):
                arms[columns, :NOISE] = prior.alpha, prior.alpha + prior.beta
            elif isinstance(prior, Normal):
                arms[columns, :GRID_START] = prior.mean * prior.strength, prior.strength, prior.noise
            else:
                grid, start = self._grids[prior], sum(grid.shape[1] for grid in grids)
                # A few atoms are quicker to sum than to look up, and may rule some states out.
                depth = min(horizon + 1, _DEEPEST_TABLE) if grid.shape[1] > 4 else -1
                arms[columns, GRID_START:] = start, start + grid.shape[1], sum(map(len, tables)), depth
                grids.append(grid)
                tables.append(mean_table(grid, depth))
        self.families = (
            Families(arms, np.hstack(grids), np.concatenate(tables)) if self._grids else Families(arms, None, None)
        )

    def mean(self, pulls: Ints, totals: Floats) -> Floats:
        return self._moment(pulls, totals, spread=False)

    def std(self, pulls: Ints, totals: Floats) -> Floats:
        return self._moment(pulls, totals, spread=True)

    def _moment(self, pulls: Ints, totals: Floats, spread: bool) -> Floats:
        out = np.empty(pulls.shape)
        fill_moments(self.families, *uniform_types(pulls, totals), spread, out)
        return out

    def sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats:
        arms = self.families.arms
        if self._all_beta:
            return draw_beta(arms[:, OFFSET], arms[:, STRENGTH] - arms[:, OFFSET], pulls, totals, rng)
        if self._all_normal:
            return _gaussian_at(arms, pulls, totals, draw_normals(pulls.shape, rng))
        draws = np.empty(pulls.shape)
        for prior, columns in self._columns.items():
            counts, sums = uniform_types(pulls[:, columns], totals[:, columns])
            draws[:, columns] = self._sample(prior, self.families._replace(arms=arms[columns]), counts, sums, rng)
        return draws

    def _sample(
        self, prior: Prior, families: Families, pulls: Ints, totals: Floats, rng: np.random.Generator
    ) -> Floats:
        """For arms that share one prior."""
        if isinstance(prior, Beta):
            return draw_beta(np.array([prior.alpha]), np.array([prior.beta]), pulls, totals, rng)
        if isinstance(prior, Normal):
            return _gaussian_at(families.arms, pulls, totals, draw_normals(pulls.shape, rng))
        grid, mean, std = self._grids[prior], np.empty(pulls.shape), np.empty(pulls.shape)
        if grid.shape[1] > FEW_POINTS:
            fill_moments(families, pulls, totals, False, mean)
            fill_moments(families, pulls, totals, True, std)
        draws = grid_draws(grid, pulls.ravel(), totals.ravel(), mean.ravel(), std.ravel(), new_key(rng))
        return draws.reshape(pulls.shape)

    def quantile(self, pulls: Ints, totals: Floats, q: ArrayLike) -> Floats:
        """`q` is one level, or an array that broadcasts to [N, K]."""
        levels = np.asarray(q, float)
        if not np.all((levels >= 0) & (levels <= 1)):
            raise InputError(f"a quantile's level must be between 0 and 1, not {q!r}")
        quantiles = np.empty(pulls.shape)
        for prior, columns in self._columns.items():
            level = np.broadcast_to(levels, pulls.shape)[:, columns] if levels.ndim else levels
            quantiles[:, columns] = self._quantile(prior, pulls[:, columns], totals[:, columns], level)
        return quantiles

    def _quantile(self, prior: Prior, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        if isinstance(prior, Normal):
            arms = self.families.arms[self._columns[prior]]
            return _gaussian_at(arms, pulls, totals, np.full(pulls.shape, special.ndtri(q)))

        def invert(pulls: Ints, totals: Floats) -> Floats:
            if isinstance(prior, Beta):
                return np.asarray(special.betaincinv(prior.alpha + totals, prior.beta + (pulls - totals), q))
            levels = np.full(pulls.shape, q).ravel()
            return grid_quantiles(self._grids[prior], pulls.ravel(), totals.ravel(), levels).reshape(pulls.shape)

        return invert(pulls, totals) if q.ndim else per_distinct_state(invert, pulls, totals)


def _gaussian_at(arms: Floats, pulls: Ints, totals: Floats, z: Floats) -> Floats:
    shift_and_scale(arms, *uniform_types(pulls, totals), z)
    return z


def uniform_types(pulls: ArrayLike, totals: ArrayLike) -> tuple[Ints, Floats]:
    """Counts as contiguous read-only arrays, so that each kernel is compiled for one signature only."""
    counts, sums = np.ascontiguousarray(pulls, np.int64).view(), np.ascontiguousarray(totals, np.float64).view()
    counts.flags.writeable = sums.flags.writeable = False
    return counts, sums
