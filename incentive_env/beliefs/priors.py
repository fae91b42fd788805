"""Priors for one arm, and the families whose posteriors have a closed form. A prior also fixes its arm's rewards."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from incentive_env.beliefs.mesh import WEIGHTS, Mesh, likelihood_edges
from incentive_env.support.arrays import Floats
from incentive_env.support.errors import InputError, finite_number, positive_number
from incentive_env.support.text import number_text

# Where a narrow prior needs panels of its own: every two standard deviations, as tail probabilities.
TAILS = special.ndtr(np.arange(-8.0, 1.0, 2.0))
# A noiseless arm's average reward differs from its mean by rounding, up to this share of the prior's scale.
_ROUNDING = 1e-8


class KnownByText:
    """Something that its `text` form describes in full, and that is compared by it."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KnownByText) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


class Prior(KnownByText, ABC):
    """A distribution of one arm's mean. Priors are equal when their text forms are.

    Attributes:
        noise: None for Bernoulli rewards, 0 if the reward is the mean itself, or else the standard deviation of
            Gaussian rewards.
        atoms: The values that have positive probability, in rising order.
    """

    mean: float
    std: float
    support: tuple[float, float]
    noise: float | None = None
    atoms: Floats = np.empty(0)

    @property
    def bernoulli(self) -> bool:
        return self.noise is None

    @abstractmethod
    def cdf(self, x: ArrayLike) -> Floats: ...

    @abstractmethod
    def quantile(self, q: ArrayLike) -> Floats: ...

    def updated(self, pulls: int, total: float) -> "Prior":
        """The posterior after `pulls` rewards that add up to `total`, as a prior of its own."""
        return self._updated(int(pulls), float(total)) if pulls else self

    def _updated(self, pulls: int, total: float) -> "Prior":
        raise InputError(f"the posterior of {self} has no form of its own")

    def mesh_edges(self, pulls: int) -> Floats:
        """The panel edges, in log-odds, that its posteriors need up to `pulls` pulls."""
        raise InputError(f"quadrature on [0, 1] does not apply to {self}")

    def log_weights(self, mesh: Mesh) -> Floats:
        """The log of its mass at each node, [P, ORDER]."""
        raise InputError(f"quadrature on [0, 1] does not apply to {self}")

    def log_chance_of(self, x: Floats) -> Floats:
        """The log probability that a noiseless reward is `x`."""
        raise InputError(f"{self} does not have noiseless rewards")

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.quantile(rng.random(size))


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

    def _updated(self, pulls: int, total: float) -> "Beta":
        return Beta(self.alpha + total, self.beta + (pulls - total))

    def log_density(self, x: Floats) -> Floats:
        logs = special.xlogy(self.alpha - 1, x) + special.xlog1py(self.beta - 1, -x)
        return np.where((x >= 0) & (x <= 1), logs - special.betaln(self.alpha, self.beta), -np.inf)

    def mean_above(self, x: float) -> float:
        """E[mu 1{mu > x}]."""
        return self.mean * float(special.betaincc(self.alpha + 1, self.beta, min(max(x, 0), 1)))

    def mesh_edges(self, pulls: int) -> Floats:
        edges = likelihood_edges(pulls, self.alpha, self.beta)
        if self.alpha + self.beta <= max(pulls, 64) / 2:
            return edges
        below = special.logit(special.betaincinv(self.alpha, self.beta, TAILS))
        above = -special.logit(special.betaincinv(self.beta, self.alpha, TAILS[:-1]))
        return np.concatenate([edges, below, above])

    def log_weights(self, mesh: Mesh) -> Floats:
        smooth = ~mesh.is_atom
        logs = np.full(mesh.x.shape, -np.inf)
        logs[smooth] = (self.alpha - 1) * mesh.log_x[smooth] + (self.beta - 1) * mesh.log_1mx[smooth]
        logs += mesh.log_dx
        return np.asarray(logs - special.logsumexp(logs))


class Normal(Prior):
    """A normal prior on the mean of Gaussian rewards, whose standard deviation is `noise`."""

    noise: float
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

    def _updated(self, pulls: int, total: float) -> "Normal":
        strength = self.strength + pulls
        return Normal((self.mean * self.strength + total) / strength, self.noise / math.sqrt(strength), self.noise)

    def log_density(self, x: Floats) -> Floats:
        return -(((x - self.mean) / self.std) ** 2) / 2 - math.log(self.std * math.sqrt(math.tau))

    def mean_above(self, x: float) -> float:
        """E[mu 1{mu > x}]."""
        score = (x - self.mean) / self.std
        return self.mean * float(special.ndtr(-score)) + self.std * math.exp(-score * score / 2) / math.sqrt(math.tau)

    def mesh_edges(self, pulls: int) -> Floats:
        """For the part inside [0, 1], where it competes with Bernoulli arms."""
        low, high = np.clip([self.mean - 8 * self.std, self.mean + 8 * self.std], 0, 1)
        panels = min(math.ceil((high - low) * math.sqrt(self.strength + pulls) / (3 * self.noise)), 4096)
        return np.concatenate([likelihood_edges(pulls), special.logit(np.linspace(low, high, panels + 1))])

    def log_weights(self, mesh: Mesh) -> Floats:
        return mesh.log_dx + self.log_density(mesh.x)


class Discrete(Prior):
    """Finitely many means: the `atoms`, in rising order, with their `probabilities`.

    Rewards are Bernoulli, unless `noise` is given. Only a single, known mean may have a `noise` above 0.
    """

    def __init__(self, probabilities: Mapping[float, float], noise: float | None = None) -> None:
        self.noise = None if noise is None else finite_number("noise", noise, 0, 1e12)
        low, high = (0, 1) if noise is None else (-1e12, 1e12)
        if not isinstance(probabilities, Mapping) or not probabilities:
            raise InputError("expected values with their probabilities, such as discrete({0.1:0.3,0.9:0.7})")
        pairs = sorted(
            (finite_number("a value", value, low, high) + 0.0, finite_number("a probability", chance, 0, 1))
            for value, chance in probabilities.items()
        )
        total = math.fsum(chance for _, chance in pairs)
        if abs(total - 1) > 1e-6:
            raise InputError(f"the probabilities must add up to 1, not {total:.7g}")
        pairs = [pair for pair in pairs if pair[1] > 0]
        if self.noise and len(pairs) > 1:
            raise InputError("several values need Bernoulli rewards, or noise=0; for Gaussian rewards use a mixture")
        self.atoms = np.array([value for value, _ in pairs])
        self.probabilities: Floats = np.array([chance / total for _, chance in pairs])
        table = ",".join(f"{number_text(x)}:{number_text(p)}" for x, p in pairs)
        self.text = "discrete({" + table + ("})" if noise is None else f"}},noise={number_text(noise)})")
        self.support = (pairs[0][0], pairs[-1][0])
        self.mean = float(self.atoms @ self.probabilities)
        self.std = math.sqrt((self.atoms - self.mean) ** 2 @ self.probabilities)

    def cdf(self, x: ArrayLike) -> Floats:
        below = np.searchsorted(self.atoms, np.asarray(x, float), side="right")
        return np.asarray(np.concatenate([[0], np.cumsum(self.probabilities)[:-1], [1]])[below])

    def quantile(self, q: ArrayLike) -> Floats:
        return np.asarray(self.atoms[np.searchsorted(np.cumsum(self.probabilities)[:-1], np.asarray(q, float))])

    def _updated(self, pulls: int, total: float) -> "Discrete":
        if self.noise == 0:
            value = total / pulls
            return Discrete({self._nearest(value)[0] if np.isfinite(self.log_chance_of(value)) else value: 1}, 0)
        if self.std == 0:
            return self
        logs = (
            np.log(self.probabilities) + special.xlogy(total, self.atoms) + special.xlog1py(pulls - total, -self.atoms)
        )
        if logs.max() == -np.inf:
            raise InputError(f"{self} rules out {total:g} successes in {pulls} pulls")
        return Discrete(dict(zip(self.atoms, special.softmax(logs), strict=True)))

    def excess(self, x: float) -> float:
        """E[(mu - x)+]."""
        return float(np.maximum(self.atoms - x, 0) @ self.probabilities)

    def _nearest(self, x: ArrayLike) -> tuple[Any, Any]:
        """The atom nearest to `x`, and its probability."""
        place = np.searchsorted((self.atoms[1:] + self.atoms[:-1]) / 2, np.asarray(x, float))
        return self.atoms[place], self.probabilities[place]

    def log_chance_of(self, x: Floats | float) -> Floats:
        atom, chance = self._nearest(x)
        return np.where(abs(x - atom) <= _ROUNDING * abs(atom), np.log(chance), -np.inf)

    def mesh_edges(self, pulls: int) -> Floats:
        return np.empty(0)

    def log_weights(self, mesh: Mesh) -> Floats:
        logs = np.full(mesh.x.shape, -np.inf)
        logs[mesh.is_atom & np.isin(mesh.x[:, 0], self.atoms)] = np.log(self.probabilities)[:, None] + np.log(WEIGHTS)
        return logs
