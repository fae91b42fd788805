"""A prior as a `Distribution` of mu itself. A density on [0, 1] is replaced by many weighted points."""

from functools import lru_cache

import numpy as np
from scipy import special

from incentive_env.beliefs.mesh import make_mesh
from incentive_env.beliefs.priors import Discrete, Normal, Prior
from incentive_env.support.arrays import Floats
from incentive_env.theory.numerics.distributions import Distribution, Gaussian, Points
from incentive_env.theory.numerics.quadrature import NOTHING, Edges, split

_FINE_PANELS = 1024


@lru_cache(maxsize=1024)
def coarse_distribution(prior: Prior) -> Distribution:
    """Good to about three digits, anywhere in its range."""
    if isinstance(prior, Normal):
        return Gaussian(prior.mean, prior.std)
    if isinstance(prior, Discrete):
        return Points(prior.atoms, np.log(prior.probabilities))
    return _points(prior, _edges(prior))


def fine_distribution(prior: Prior, tilt: float) -> Distribution:
    """Good to about eight digits, under the weight exp(tilt x)."""
    if isinstance(prior, Normal | Discrete):
        return coarse_distribution(prior)
    edges = _edges(prior)
    for panels in (_FINE_PANELS // 4, _FINE_PANELS):
        mesh = make_mesh([Edges(edges, prior.atoms)], 0)
        # A kink costs mass x spacing^2, so the best spacing goes by the cube root.
        log_mass = special.logsumexp(np.maximum(prior.log_weights(mesh), NOTHING) + tilt * mesh.x, axis=1)
        need = np.exp((log_mass - log_mass.max()) / 3) * (mesh.high - mesh.low) ** (2 / 3)
        edges = split(edges, np.maximum(np.rint(panels * need / max(need.sum(), 1e-300)), 1).astype(np.int64))
    return _points(prior, edges)


def _edges(prior: Prior) -> Floats:
    """The prior's own edges, more in its bulk, and ever closer ones towards the ends of its support."""
    (low, high), strength = prior.support, prior.mean * (1 - prior.mean) / prior.std**2
    near = (high - low) * 8.0 ** -np.arange(1, 12)
    marks = [low + near[: 11 if low > 0 else 3], high - near[: 11 if high < 1 else 3]]
    marks.append(np.clip(prior.mean + prior.std * np.arange(-4, 5), low, high))
    edges = np.append(prior.mesh_edges(int(min(max(strength, 128), 2**20))), special.logit(np.concatenate(marks)))
    return np.unique(edges[np.isfinite(edges)])


def _points(prior: Prior, edges: Floats) -> Points:
    mesh = make_mesh([Edges(edges, prior.atoms)], 0)
    return Points(mesh.x.ravel(), prior.log_weights(mesh).ravel())
