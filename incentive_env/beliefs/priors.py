"""The prior families. A prior also fixes its arm's rewards: Gaussian for `Normal`, otherwise Bernoulli."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from incentive_env.beliefs.mesh import WEIGHTS, Mesh, likelihood_edges, make_mesh
from incentive_env.support.arrays import Floats
from incentive_env.support.errors import InputError, finite_number, positive_number
from incentive_env.support.text import number_text

# Where a narrow prior needs panels of its own: every two standard deviations, as tail probabilities.
_TAILS = special.ndtr(np.arange(-8.0, 1.0, 2.0))
_NONE: Floats = np.empty(0)
_MOST_ROUGH_EDGES = 1000


class Prior(ABC):
    """A distribution of one arm's mean. Priors are equal when their text forms are."""

    text: str
    mean: float
    std: float
    support: tuple[float, float]
    bernoulli = True
    atoms: Floats = _NONE

    @abstractmethod
    def cdf(self, x: ArrayLike) -> Floats: ...

    @abstractmethod
    def quantile(self, q: ArrayLike) -> Floats: ...

    @abstractmethod
    def mesh_edges(self, pulls: int) -> Floats:
        """The panel edges, in log-odds, that its posteriors need up to `pulls` pulls."""

    @abstractmethod
    def log_weights(self, mesh: Mesh) -> Floats:
        """The log of its mass at each node, [P, ORDER]."""

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.quantile(rng.random(size))

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prior) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


class Beta(Prior):
    support = (0.0, 1.0)

    def __init__(self, alpha: float, beta: float) -> None:
        self.alpha = finite_number("alpha", positive_number("alpha", alpha), 1e-6, 1e12)
        self.beta = finite_number("beta", positive_number("beta", beta), 1e-6, 1e12)
        self.text = f"beta({number_text(alpha)},{number_text(beta)})"
        strength = self.alpha + self.beta
        self.mean = self.alpha / strength
        self.std = math.sqrt(self.alpha * self.beta / (strength + 1)) / strength

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(special.betainc(self.alpha, self.beta, np.clip(np.asarray(x, float), 0, 1)))

    def quantile(self, q: ArrayLike) -> Floats:
        return np.asarray(special.betaincinv(self.alpha, self.beta, np.asarray(q, float)))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.beta(self.alpha, self.beta, size)

    def mesh_edges(self, pulls: int) -> Floats:
        edges = likelihood_edges(pulls, self.alpha, self.beta)
        if self.alpha + self.beta <= max(pulls, 64) / 2:
            return edges
        below = special.logit(special.betaincinv(self.alpha, self.beta, _TAILS))
        above = -special.logit(special.betaincinv(self.beta, self.alpha, _TAILS[:-1]))
        return np.concatenate([edges, below, above])

    def log_weights(self, mesh: Mesh) -> Floats:
        smooth = ~mesh.is_atom
        logs = np.full(mesh.x.shape, -np.inf)
        logs[smooth] = (self.alpha - 1) * mesh.log_x[smooth] + (self.beta - 1) * mesh.log_1mx[smooth]
        logs += mesh.log_dx
        return np.asarray(logs - special.logsumexp(logs))


class Normal(Prior):
    """A normal prior on the mean of Gaussian rewards, whose standard deviation is `noise`."""

    bernoulli = False
    support = (-math.inf, math.inf)

    def __init__(self, mean: float, std: float, noise: float = 1.0) -> None:
        self.mean = finite_number("the mean", mean, -1e12, 1e12)
        self.std = finite_number("the standard deviation", positive_number("the standard deviation", std), 1e-12, 1e12)
        self.noise = finite_number("noise", positive_number("noise", noise), 1e-12, 1e12)
        suffix = "" if noise == 1 else f",noise={number_text(noise)}"
        self.text = f"normal({number_text(mean)},{number_text(std)}{suffix})"

    @property
    def strength(self) -> float:
        """The number of pulls that the prior is worth."""
        return (self.noise / self.std) ** 2

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(special.ndtr((np.asarray(x, float) - self.mean) / self.std))

    def quantile(self, q: ArrayLike) -> Floats:
        return np.asarray(self.mean + self.std * special.ndtri(np.asarray(q, float)))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.normal(self.mean, self.std, size)

    def mesh_edges(self, pulls: int) -> Floats:
        """For the part inside [0, 1], where it competes with Bernoulli arms."""
        low, high = np.clip([self.mean - 8 * self.std, self.mean + 8 * self.std], 0, 1)
        panels = min(math.ceil((high - low) * math.sqrt(self.strength + pulls) / (3 * self.noise)), 4096)
        return np.concatenate([likelihood_edges(pulls), special.logit(np.linspace(low, high, panels + 1))])

    def log_weights(self, mesh: Mesh) -> Floats:
        return mesh.log_dx - ((mesh.x - self.mean) / self.std) ** 2 / 2 - math.log(self.std * math.sqrt(math.tau))


class Discrete(Prior):
    """Finitely many means: the `atoms`, in rising order, with their `probabilities`."""

    def __init__(self, probabilities: Mapping[float, float]) -> None:
        if not isinstance(probabilities, Mapping) or not probabilities:
            raise InputError("expected values with their probabilities, such as discrete({0.1:0.3,0.9:0.7})")
        pairs = sorted(
            (finite_number("a value", value, 0, 1), finite_number("a probability", chance, 0, 1))
            for value, chance in probabilities.items()
        )
        total = math.fsum(chance for _, chance in pairs)
        if abs(total - 1) > 1e-6:
            raise InputError(f"the probabilities must add up to 1, not {total:.7g}")
        pairs = [pair for pair in pairs if pair[1] > 0]
        self.atoms = np.array([value for value, _ in pairs])
        self.probabilities: Floats = np.array([chance / total for _, chance in pairs])
        self.text = "discrete({" + ",".join(f"{number_text(x)}:{number_text(p)}" for x, p in pairs) + "})"
        self.support = (pairs[0][0], pairs[-1][0])
        self.mean = float(self.atoms @ self.probabilities)
        self.std = math.sqrt((self.atoms - self.mean) ** 2 @ self.probabilities)

    def cdf(self, x: ArrayLike) -> Floats:
        below = np.searchsorted(self.atoms, np.asarray(x, float), side="right")
        return np.asarray(np.concatenate([[0], np.cumsum(self.probabilities)[:-1], [1]])[below])

    def quantile(self, q: ArrayLike) -> Floats:
        return np.asarray(self.atoms[np.searchsorted(np.cumsum(self.probabilities)[:-1], np.asarray(q, float))])

    def mesh_edges(self, pulls: int) -> Floats:
        return _NONE

    def log_weights(self, mesh: Mesh) -> Floats:
        logs = np.full(mesh.x.shape, -np.inf)
        logs[mesh.is_atom & np.isin(mesh.x[:, 0], self.atoms)] = np.log(self.probabilities)[:, None] + np.log(WEIGHTS)
        return logs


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

    def mesh_edges(self, pulls: int) -> Floats:
        low, high = self.support
        # Data from beyond the support presses the posterior against its end, within about 1 / pulls.
        steps = (high - low) * 4.0 ** -np.arange(1, math.log(max(pulls, 64), 4) + 2)
        ends = [low + steps if low > 0 else _NONE, high - steps if high < 1 else _NONE]
        landmarks = [
            np.array(self.support),
            self.quantile(_TAILS),
            self.quantile(1 - _TAILS[:-1]),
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
