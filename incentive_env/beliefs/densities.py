"""Priors with any density on [0, 1], whose posteriors come from quadrature."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from incentive_env.beliefs.mesh import Mesh, likelihood_edges, make_mesh
from incentive_env.beliefs.priors import TAILS, Prior
from incentive_env.support.arrays import Floats
from incentive_env.support.errors import InputError, finite_number
from incentive_env.support.text import number_text

_MOST_ROUGH_EDGES = 1000


class Continuous(Prior):
    """A frozen SciPy `distribution` with a density on [0, 1]. Its posteriors come from quadrature."""

    def __init__(self, distribution: Any, text: str) -> None:
        self.distribution, self.text = distribution, text
        low, high = map(float, distribution.support())
        if math.isnan(low):
            raise InputError("SciPy rejects these parameters")
        if low < -1e-12 or high > 1 + 1e-12:
            raise InputError(f"Bernoulli means lie in [0, 1], but this distribution spans [{low:g}, {high:g}]")
        self.support = (max(low, 0.0), min(high, 1.0))
        # A jump in the very middle of a panel would go unnoticed, and 1/2 is a likely place for both.
        self._rough_edges = np.array([0.5])
        # Halve the panels in which the density jumps or bends, until the rule gets their mass right.
        while True:
            mesh = make_mesh([self], 4096)
            _, mass, found = self._panel_masses(mesh)
            rough = abs(mass - found) * (mesh.high - mesh.low) > 1e-12
            if not rough.any() or self._rough_edges.size + rough.sum() > _MOST_ROUGH_EDGES:
                break
            self._rough_edges = np.append(self._rough_edges, (mesh.low + mesh.high)[rough] / 2)
        weights = np.exp(self.log_weights(mesh))
        self.mean = float((weights * mesh.x).sum())
        self.std = math.sqrt((weights * (mesh.x - self.mean) ** 2).sum())

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(self.distribution.cdf(x))

    def quantile(self, q: ArrayLike) -> Floats:
        return np.asarray(np.clip(self.distribution.ppf(q), *self.support))

    def _updated(self, pulls: int, total: float) -> "Posterior":
        return Posterior(self, total, pulls - total)

    def mesh_edges(self, pulls: int) -> Floats:
        low, high = self.support
        # Data from beyond the support presses the posterior against its end, within about 1 / pulls.
        steps = (high - low) * 4.0 ** -np.arange(1, math.log(max(pulls, 64), 4) + 2)
        ends = [low + steps if low > 0 else np.empty(0), high - steps if high < 1 else np.empty(0)]
        landmarks = [
            np.array(self.support),
            self.quantile(TAILS),
            self.quantile(1 - TAILS[:-1]),
            *ends,
            self._rough_edges,
        ]
        return np.concatenate([likelihood_edges(pulls), special.logit(np.concatenate(landmarks))])

    def log_weights(self, mesh: Mesh) -> Floats:
        logs, mass, found = self._panel_masses(mesh)
        # The rule misjudges a panel where the density is infinite, and the CDF knows its true mass.
        wrong = (abs(mass - found) > 1e-13) & (mass > 0) & (found > 0)
        logs[wrong] += np.log(mass[wrong] / found[wrong])[:, None]
        return np.asarray(logs - special.logsumexp(logs))

    def _panel_masses(self, mesh: Mesh) -> tuple[Floats, Floats, Floats]:
        """The log weights by the density alone, and each panel's mass by the CDF and by those weights."""
        logs = self.distribution.logpdf(np.clip(mesh.x, 1e-300, 1 - 2**-53))
        logs = np.where(np.isfinite(logs), logs, -np.inf) + mesh.log_dx
        mass = np.zeros(len(logs))
        mass[~mesh.is_atom] = np.diff(self.cdf(mesh.high[~mesh.is_atom][:-1]), prepend=0, append=1)
        return logs, mass, np.exp(logs).sum(axis=1)


class Posterior(Prior):
    """A `Continuous` prior after some Bernoulli rewards, as a prior of its own."""

    def __init__(self, prior: Continuous, successes: float, failures: float) -> None:
        self._prior = prior
        self._successes = finite_number("successes", successes, 0, 1e9)
        self._failures = finite_number("failures", failures, 0, 1e9)
        self.text = f"posterior({prior.text!r},{number_text(successes)},{number_text(failures)})"
        self.support = prior.support
        # The CDF is interpolated between nodes, so this mesh is much finer than quadrature alone would need.
        mesh = make_mesh([self], 2**16 + math.ceil(7 * min(successes + failures, 2**21)))
        weights = np.exp(self.log_weights(mesh)).ravel()
        self.mean = float(weights @ mesh.x.ravel())
        self.std = math.sqrt(weights @ (mesh.x.ravel() - self.mean) ** 2)
        kept = weights > 1e-18
        self._ends = np.maximum.accumulate(np.clip(mesh.cells.reshape(2, -1)[:, kept].T.ravel(), *self.support))
        self._below = np.append(0, weights[kept].cumsum()).repeat(2)[1:-1] / weights[kept].sum()

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(x, float), self._ends, self._below, right=1))

    def quantile(self, q: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(q, float), self._below, self._ends))

    def _updated(self, pulls: int, total: float) -> "Posterior":
        return Posterior(self._prior, self._successes + total, self._failures + (pulls - total))

    def mesh_edges(self, pulls: int) -> Floats:
        return self._prior.mesh_edges(pulls + math.ceil(self._successes + self._failures))

    def log_weights(self, mesh: Mesh) -> Floats:
        logs = self._prior.log_weights(mesh) + self._successes * mesh.log_x + self._failures * mesh.log_1mx
        return np.asarray(logs - special.logsumexp(logs))
