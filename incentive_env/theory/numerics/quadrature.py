"""Quadrature in log space for events such as "arm i is the best", however unlikely they are.

    P(i is best) = integral of f_i(x) prod_{k != i} F_k(x) dx

Panels are split until every density, and every such integrand, changes slowly wherever it counts. Inside [0, 1]
they are the model's panels, which split ties evenly; beyond, where only Gaussian arms reach, they are linear.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from incentive_env.beliefs.mesh import NODES, PARTIAL, WEIGHTS, make_mesh
from incentive_env.beliefs.priors import Beta, Normal, Prior
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.support.errors import TooLargeError

# Stands for log 0, so that differences of logs stay finite.
NOTHING = -1e200
_NEGLIGIBLE, _SLOWLY = 30.0, 4.0
_MOST_REFINEMENTS, _FEW_PRIORS = 40, 32
# Panels x different priors.
_MOST_PANELS = 2_000_000


@dataclass(frozen=True)
class Edges:
    """Panel edges in log-odds, and atoms, in the shape that `make_mesh` takes."""

    edges: Floats
    atoms: Floats

    def mesh_edges(self, pulls: int) -> Floats:
        return self.edges


@dataclass(frozen=True)
class Quadrature:
    """G distinct `priors`, shared by `counts` arms each, on the nodes `x` [P, ORDER]. The logs are [G, P, ORDER]."""

    priors: tuple[Prior, ...]
    counts: Ints
    x: Floats
    log_mass: Floats
    log_cdf: Floats

    @property
    def log_wins(self) -> Floats:
        """The log probability that one given arm of each group stands at the node and is the best."""
        return self.log_mass + log_others(self.log_cdf, self.counts)

    @property
    def pairs(self) -> Flags:
        """[G, G]: whether two different arms have these priors."""
        return (self.counts > 1) | ~np.eye(self.counts.size, dtype=bool)

    def means_below(self, values: Floats) -> Floats:
        """E[value | mu is below the node], for each prior's `values` at the nodes: both [G, nodes]."""
        base = values.min(axis=1, keepdims=True) - np.ptp(values, axis=1, keepdims=True) / 1024 - 1e-300
        logs = np.maximum(
            self.log_mass + np.log(np.maximum(values - base, 1e-300)).reshape(self.log_mass.shape), NOTHING
        )
        return np.asarray(base + np.exp(log_cumulative(logs) - self.log_cdf).reshape(values.shape))

    @cached_property
    def log_excess(self) -> Floats:
        """[G, G]: log E[(mu_i - mu_j)+] for two different arms, and below NOTHING where it is 0."""
        x = self.x.ravel()
        lead = x - self.means_below(np.tile(x, (len(self.priors), 1)))
        shortfall = np.where(lead > 1e-15 * abs(x), np.log(np.maximum(lead, 1e-300)), NOTHING)
        return _log_inner_products(
            self.log_mass.reshape(shortfall.shape), self.log_cdf.reshape(shortfall.shape) + shortfall
        )


def _log_inner_products(first: Floats, second: Floats) -> Floats:
    """log(exp(first) @ exp(second).T), for two [G, nodes] arrays."""
    peaks = first.max(axis=1, keepdims=True), second.max(axis=1, keepdims=True)
    # The floor keeps products clear of the denormal numbers, which are slow.
    scaled = [np.exp(np.maximum(logs - peak, -300)) for logs, peak in zip((first, second), peaks, strict=True)]
    products = scaled[0] @ scaled[1].T
    logs = np.log(products) + peaks[0] + peaks[1].T
    for row, too_small in enumerate(products < 1e-100):
        if too_small.any():
            logs[row, too_small] = special.logsumexp(first[row] + second[too_small], axis=1)
    return np.asarray(logs)


def log_others(log_cdf: Floats, counts: Ints) -> Floats:
    """For one arm of each group, the log probability that all the other arms are below the node."""
    possible = log_cdf > NOTHING
    logs, blockers = np.where(possible, log_cdf, 0), np.tensordot(counts, ~possible, 1) - ~possible
    return np.where(blockers > 0, NOTHING, np.tensordot(counts, logs, 1) - logs)


def log_cumulative(log_mass: Floats) -> Floats:
    """The log of the mass below each node, [..., P, ORDER]."""
    peak = log_mass.max(axis=-1, keepdims=True)
    mass = np.exp(log_mass - peak)
    sums = mass.cumsum(axis=-1)
    # The interpolating polynomial is wild in a steep panel, where these bounds still hold.
    within = np.log(np.clip(mass @ PARTIAL, np.maximum(sums - mass, 1e-300), np.maximum(sums, 1e-300))) + peak
    ends = np.logaddexp.accumulate(np.log(sums[..., -1:]) + peak, axis=-2)
    within[..., 1:, :] = np.logaddexp(within[..., 1:, :], ends[..., :-1, :])
    return np.asarray(within)


def log_total(logs: Floats) -> Floats:
    """The log of the sum over panels and nodes."""
    return np.asarray(special.logsumexp(logs, axis=(-2, -1)))


@lru_cache(maxsize=4)
def quadrature(priors: tuple[Prior, ...], pulls: int = 0) -> Quadrature:
    """It also resolves the likelihood of `pulls` pulls."""
    groups = Counter(priors)
    distinct, counts = tuple(groups), np.array(list(groups.values()))
    inner, outer = _first_edges(distinct, pulls)
    panels = 0
    for _ in range(_MOST_REFINEMENTS):
        before, panels = panels, inner.edges.size + inner.atoms.size + sum(edges.size for edges in outer)
        # Panels as narrow as rounding error cannot be split.
        if panels == before:
            break
        if panels * len(distinct) > _MOST_PANELS:
            raise TooLargeError(
                f"{len(distinct):,} different priors need {panels:,} quadrature panels each, "
                f"and the limit is {_MOST_PANELS:,} in all"
            )
        x, log_mass, smooth, linear = _lay_out(distinct, inner, outer)
        found = Quadrature(distinct, counts, x, log_mass, log_cumulative(log_mass))
        rough = _rough(found)
        if not rough[smooth | linear].any():
            break
        inner = Edges(split(inner.edges, 1 + 3 * rough[smooth]), inner.atoms)
        sides = np.split(1 + 3 * rough[linear], np.cumsum([edges.size - 1 for edges in outer[:-1]]).astype(int))
        outer = [split(edges, pieces) for edges, pieces in zip(outer, sides, strict=False)]
    return found


def split(edges: Floats, pieces: Ints) -> Floats:
    """Cut each panel into its number of equal `pieces`."""
    if not edges.size:
        return edges
    return np.unique(np.interp(np.arange(pieces.sum() + 1), np.append(0, pieces.cumsum()), edges))


def _first_edges(priors: tuple[Prior, ...], pulls: int) -> tuple[Edges, list[Floats]]:
    """Edges inside [0, 1], and the stretches outside: none, one each side, or the whole line if all are Gaussian."""
    gaussians = [prior for prior in priors if isinstance(prior, Normal)]
    inner, outer = Edges(np.empty(0), np.empty(0)), []
    if len(gaussians) < len(priors):
        atoms = np.unique(np.concatenate([prior.atoms for prior in priors]))
        edges = np.concatenate([_own_edges(prior, pulls, share=len(priors) > _FEW_PRIORS) for prior in priors])
        edges = np.unique(np.append(edges, special.logit(atoms))) if edges.size else edges
        inner = Edges(edges[np.isfinite(edges)], atoms)
    if gaussians:
        means, reach = [prior.mean for prior in priors], 9 * max(prior.std for prior in priors)
        marks = [_marks(prior, pulls) for prior in gaussians]
        line = np.unique(np.concatenate([*marks, [min(means) - reach, max(means) + reach]]))
        outer = [line]
        if len(gaussians) < len(priors):
            outer = [np.union1d(line[line < 0], [-reach, 0]), np.union1d(line[line > 1], [1, 1 + reach])]
    return inner, outer


def _own_edges(prior: Prior, pulls: int, share: bool) -> Floats:
    """A Beta density is smooth, so to `share` its edges with other arms, they may move to nearby round numbers."""
    edges = prior.mesh_edges(max(pulls, 256) if prior.bernoulli else pulls)
    if not (share and isinstance(prior, Beta)):
        return edges
    edges = np.unique(edges[np.isfinite(edges)])
    gaps = np.diff(edges)
    spacing = 2.0 ** np.floor(np.log2(np.maximum(np.append(gaps, 0), np.append(0, gaps)) / 4))
    return np.asarray(spacing * np.rint(edges / spacing))


def _marks(prior: Normal, pulls: int) -> Floats:
    """Edges over nine standard deviations each way, at multiples of a power of two, so that arms share them."""
    width = 2.0 ** np.floor(np.log2(3 * prior.std / min(np.sqrt(1 + pulls / prior.strength), 64)))
    low, high = (prior.mean + np.array([-9, 9]) * prior.std) / width
    return np.asarray(width * np.arange(np.floor(low), np.ceil(high) + 1))


def _lay_out(priors: tuple[Prior, ...], inner: Edges, outer: list[Floats]) -> tuple[Floats, Floats, Flags, Flags]:
    """The nodes, each prior's log mass at them, and which panels are smooth inner ones and which outer ones."""
    parts = []
    for edges in outer:
        width = np.diff(edges)[:, None]
        x = edges[:-1, None] + width * NODES
        logs = np.full((len(priors), *x.shape), NOTHING)
        for row, prior in enumerate(priors):
            if isinstance(prior, Normal):
                logs[row] = np.log(width * WEIGHTS / (prior.std * np.sqrt(2 * np.pi)))
                logs[row] -= ((x - prior.mean) / prior.std) ** 2 / 2
        parts.append((x, logs, np.zeros(len(x), bool), np.ones(len(x), bool)))
    if len(outer) != 1:
        mesh = make_mesh([inner], 0)
        logs = np.maximum([prior.log_weights(mesh) for prior in priors], NOTHING)
        parts.insert(len(outer) // 2, (mesh.x, logs, ~mesh.is_atom, np.zeros(len(mesh.x), bool)))
    nodes, masses, smooth, linear = zip(*parts, strict=True)
    return np.concatenate(nodes), np.concatenate(masses, axis=1), np.concatenate(smooth), np.concatenate(linear)


def _rough(found: Quadrature) -> Flags:
    """[P]: the panels that count towards some arm beating all others or one other, and are too steep."""
    mass, cdf, wins = found.log_mass.max(axis=2), found.log_cdf[:, :, -1], found.log_wins
    counts = wins.max(axis=2) > wins.max(axis=(1, 2))[:, None] - _NEGLIGIBLE
    rough = (counts & _steep(wins, 2 * _SLOWLY)).any(axis=0)
    steep, rising = _steep(found.log_mass, _SLOWLY), np.ptp(found.log_cdf, axis=2) > _SLOWLY
    # A rival's CDF matters in these panels, and so does its density in those just below them.
    as_rival = np.broadcast_to(counts.any(axis=0), mass.shape).copy()
    for group in range(len(mass)):
        duels = mass[group] + cdf
        counts = (duels > duels.max(axis=1, keepdims=True) - _NEGLIGIBLE) & (duels > NOTHING)
        rough |= (counts & (steep[group] | rising)).any(axis=0)
        as_rival |= counts
    floor = np.minimum.accumulate(np.where(as_rival & (cdf > NOTHING), cdf, np.inf)[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(rough | (steep & (mass > floor - _NEGLIGIBLE)).any(axis=0))


def _steep(log_mass: Floats, limit: float) -> Flags:
    return np.asarray((np.ptp(log_mass - np.log(WEIGHTS), axis=-1) > limit) & (log_mass.max(axis=-1) > NOTHING / 2))
