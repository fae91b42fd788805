"""Quadrature on [0, 1] that resolves every posterior up to a given number of pulls.

Panels are Gauss-Legendre in the log-odds z, where a Beta density is smooth even if it is infinite at 0 or 1.
An atom is a panel whose nodes all stand at one point. Integrating across it then splits ties evenly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.polynomial import legendre
from scipy.special import expit, log_expit, logit

from incentive_env.support.arrays import Flags, Floats

ORDER = 12
# Stands for log 0 in likelihoods, so that 0 log 0 is 0. Being a power of two, its multiples cancel exactly.
LOG_ZERO = -(2.0**930)


def gauss_legendre(order: int) -> tuple[Floats, Floats, Floats]:
    """Nodes and weights on [0, 1], and partial[j, i]: the share of node j's mass that lies below node i.

    The shares integrate the polynomial that passes through the nodes.
    """
    nodes, weights = legendre.leggauss(order)
    basis = np.linalg.inv(legendre.legvander(nodes, order - 1))
    partial = legendre.legval(nodes, legendre.legint(basis, lbnd=-1)) / weights[:, None]
    return (nodes + 1) / 2, weights / 2, np.ascontiguousarray(partial)


NODES, WEIGHTS, PARTIAL = gauss_legendre(ORDER)


class Meshable(Protocol):
    @property
    def atoms(self) -> Floats: ...

    def mesh_edges(self, pulls: int) -> Floats: ...


@dataclass(frozen=True)
class Mesh:
    """P panels in rising order. `low`, `high` and `is_atom` are [P]; the rest are [P, ORDER]."""

    low: Floats
    high: Floats
    is_atom: Flags
    x: Floats
    log_x: Floats
    log_1mx: Floats
    log_dx: Floats

    @property
    def cells(self) -> Floats:
        """[2, P, ORDER]: the ends of the stretch that each node stands for."""
        width = np.exp(self.log_dx)
        high = self.low[:, None] + width.cumsum(axis=1)
        return np.array([high - width, high])


def make_mesh(priors: Sequence[Meshable], pulls: int) -> Mesh:
    atoms = np.unique(np.concatenate([prior.atoms for prior in priors]))
    edges = np.concatenate([prior.mesh_edges(pulls) for prior in priors])
    if edges.size:
        edges = np.unique(np.concatenate([edges, logit(atoms)]))
        edges = edges[np.isfinite(edges)]
    low, high = np.concatenate([logit(atoms), edges[:-1]]), np.concatenate([logit(atoms), edges[1:]])
    order = np.lexsort((high, low))
    low, high, is_atom = low[order], high[order], order < atoms.size
    width = np.subtract(high, low, out=np.zeros_like(low), where=~is_atom)[:, None]
    z = low[:, None] + width * NODES
    x = expit(z)
    x[is_atom] = atoms[:, None]
    log_x, log_1mx = np.maximum(log_expit(z), LOG_ZERO), np.maximum(log_expit(-z), LOG_ZERO)
    with np.errstate(divide="ignore"):
        log_dx = np.log(width * WEIGHTS) + log_x + log_1mx
    return Mesh(expit(low), expit(high), is_atom, x, log_x, log_1mx, log_dx)


def likelihood_edges(pulls: int, left_power: float = 1.0, right_power: float = 1.0) -> Floats:
    """Edges, in log-odds, for a density x^(left_power - 1) (1 - x)^(right_power - 1) times any likelihood.

    In arcsin(sqrt x) a likelihood's standard deviation is 1 / (2 sqrt(pulls)) everywhere. A panel spans four of
    them. Beyond the last, panels double in width until less than e^-36 of the mass is left.
    """
    panels = int(np.ceil(np.pi / 4 * np.sqrt(max(pulls, 64))))
    inner = 2 * np.log(np.tan(np.arange(1, panels) * np.pi / 2 / panels))

    def tail(power: float) -> Floats:
        doublings = int(np.ceil(np.log2(24 / min(power, 1.0))))
        return np.asarray(inner[-1] + 1.5 * np.cumsum(2.0 ** np.arange(doublings)))

    return np.concatenate([-tail(left_power), inner, tail(right_power)])
