"""Priors over all the arms at once, under which a pull of one arm tells about the others."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.beliefs.blend import Blend
from incentive_env.beliefs.prior_forms import as_prior, as_prior_or_known, is_number, known_mean, rewards_text
from incentive_env.beliefs.priors import KnownByText, Normal, Prior
from incentive_env.support.arrays import Floats, read_only
from incentive_env.support.errors import InputError, finite_number, positive_number

# In a correlation matrix, asymmetry or a negative eigenvalue smaller than this is rounding error.
_ROUNDING = 1e-8


class JointPrior(KnownByText, ABC):
    """A distribution of all K arms' means. Two are equal when their text forms are.

    Attributes:
        marginals: Each arm's prior on its own.
    """

    marginals: tuple[Prior, ...]

    @abstractmethod
    def to_data(self) -> dict[str, Any]:
        """Its `kind` and its arguments, as plain data."""

    @abstractmethod
    def select(self, arms: Sequence[int]) -> "JointPrior":
        """The joint prior of some of the arms.

        Args:
            arms: The numbers of the arms to keep, in their new order.
        """

    @abstractmethod
    def extended(self, priors: Iterable[object]) -> "JointPrior":
        """The joint prior with further arms, which are independent of the rest.

        Args:
            priors: A prior for each new arm.
        """

    @property
    @abstractmethod
    def independent(self) -> bool:
        """Whether its form shows it to be the product of its marginals."""

    @cached_property
    def text(self) -> str:  # type: ignore[override]
        arguments = self.to_data()
        kind = arguments.pop("kind")
        return f"{kind}({','.join(f'{name}={value!r}' for name, value in arguments.items())})".replace(" ", "")

    def __len__(self) -> int:
        return len(self.marginals)


class Mixture(JointPrior):
    """One hidden component is drawn, and the arms are independent within it.

    Args:
        components: Pairs of a weight and a list with a prior for each arm. The weights must sum to 1. A number in a
            list is a known mean, with the rewards that the arm's priors give it, or Bernoulli ones if it has none.

    Attributes:
        weights: The components' probabilities, [C]. Those of weight 0 are left out.
        components: Each component's priors.
    """

    def __init__(self, components: Iterable[tuple[float, Iterable[object]]]) -> None:
        weights, lists = _weights_and_lists(components)
        columns = [_one_arm(arm, forms) for arm, forms in enumerate(zip(*lists, strict=True))]
        kept = [place for place, weight in enumerate(weights) if weight > 0]
        self._given_weights = [weights[place] for place in kept]
        self.weights: Floats = read_only(np.array(self._given_weights) / math.fsum(weights))
        self.components = tuple(tuple(column[place] for column in columns) for place in kept)
        self.marginals = tuple(
            priors[0] if len(set(priors)) == 1 else Blend(self.weights, priors)
            for priors in zip(*self.components, strict=True)
        )

    def to_data(self) -> dict[str, Any]:
        lists = [[prior.text for prior in priors] for priors in self.components]
        return {"kind": "mixture", "components": [list(pair) for pair in zip(self._given_weights, lists, strict=True)]}

    def select(self, arms: Sequence[int]) -> "Mixture":
        return self._with_lists([[priors[arm] for arm in arms] for priors in self.components])

    def extended(self, priors: Iterable[object]) -> "Mixture":
        added = [as_prior(prior) for prior in priors]
        return self._with_lists([[*priors, *added] for priors in self.components])

    def _with_lists(self, lists: list[list[Prior]]) -> "Mixture":
        return Mixture(list(zip(self._given_weights, lists, strict=True)))

    @property
    def independent(self) -> bool:
        return len(set(self.components)) == 1


def _weights_and_lists(components: Any) -> tuple[list[float], list[list[object]]]:
    expected = "a mixture is a list of (weight, arms), such as [(0.5, [0.3, 0.8]), (0.5, ['beta(7,3)', 0.2])]"
    pairs = [list(pair) if is_list(pair) else [] for pair in components] if is_list(components) else []
    if not pairs or not all(len(pair) == 2 and is_list(pair[1]) for pair in pairs):
        raise InputError(f"{expected}, not {components!r:.80}")
    weights = [finite_number("a component's weight", weight, 0, 1) for weight, _ in pairs]
    if abs(math.fsum(weights) - 1) > 1e-6:
        raise InputError(f"a mixture's weights must sum to 1, not {math.fsum(weights):.7g}")
    lists = [list(arms) for _, arms in pairs]
    for place, arms in enumerate(lists):
        if len(arms) != len(lists[0]):
            raise InputError(
                f"every component needs the same number of arms, but component 0 has {len(lists[0])} "
                f"and component {place} has {len(arms)}"
            )
    return weights, lists


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _one_arm(arm: int, forms: Sequence[object]) -> list[Prior]:
    """The arm's prior in each component."""
    noises = list(dict.fromkeys(as_prior(form).noise for form in forms if not is_number(form))) or [None]
    if len(noises) > 1:
        raise InputError(
            f"arm {arm} must have the same rewards in every component, not {rewards_text(noises[0])} in one "
            f"and {rewards_text(noises[1])} in another"
        )
    return [as_prior_or_known(form, noises[0]) for form in forms]


class JointNormal(JointPrior):
    """Jointly normal means, `centre + loadings @ z` for a standard normal z, with Gaussian rewards.

    Attributes:
        centre: The prior means, [K].
        loadings: [K, d], where d is at most the rank of the covariance that was given, and at least 1.
        noise: Each arm's standard deviation of rewards, [K].
    """

    def __init__(self, centre: Floats, loadings: Floats, noise: ArrayLike) -> None:
        noises = (
            list(noise) if isinstance(noise, list | tuple | np.ndarray) and np.ndim(noise) else [noise] * len(centre)
        )
        if len(noises) != len(centre):
            raise InputError(f"noise must be one number, or one for each of {len(centre)} arms, not {len(noises)}")
        self.noise: Floats = read_only(np.array([positive_number("noise", value) for value in noises]))
        if loadings.shape[1] > len(centre):
            loadings = np.asarray(np.linalg.qr(loadings.T, mode="r")).T
        self.centre: Floats = read_only(centre)
        self.loadings: Floats = read_only(np.ascontiguousarray(loadings))
        self.marginals = tuple(
            Normal(mean, std, noise) if std >= 1e-12 else known_mean(mean, noise)
            for mean, std, noise in zip(centre, self._stds(), self.noise, strict=True)
        )

    def _stds(self) -> Floats:
        return np.asarray(np.linalg.norm(self.loadings, axis=1))

    @property
    def independent(self) -> bool:
        # Arms are independent when no two load on the same coordinate.
        return bool(self._stds().min() >= 1e-12 and np.count_nonzero(self.loadings, axis=0).max() == 1)

    def _noise_data(self) -> float | list[float]:
        return float(self.noise[0]) if np.ptp(self.noise) == 0 else self.noise.tolist()

    def extended(self, priors: Iterable[object]) -> "Linear":
        added = [as_prior(prior) for prior in priors]
        if not all(isinstance(prior, Normal) for prior in added):
            raise InputError("only arms with normal priors can join jointly normal ones")
        centre = np.append(self.centre, [prior.mean for prior in added])
        loadings = np.pad(self.loadings, (0, len(added)))
        loadings[len(self) :, self.loadings.shape[1] :] = np.diag([prior.std for prior in added])
        # The means become one more feature, whose coefficient is known to be 1.
        known = np.eye(1 + loadings.shape[1])[0]
        noise = [*self.noise, *(prior.noise or 0 for prior in added)]
        return Linear(np.column_stack([centre, loadings]), known, np.diag(1 - known), noise)


class MultiNormal(JointNormal):
    """Jointly normal means, with Gaussian rewards.

    Args:
        mean: The K prior means.
        cov: Their covariance, K by K. It must be positive semidefinite, and may be singular.
        noise: The rewards' standard deviation: one number, or one for each arm.
    """

    def __init__(self, mean: ArrayLike, cov: ArrayLike, noise: ArrayLike = 1.0) -> None:
        self.mean, self.cov = _numbers("mean", mean, 1), _numbers("cov", cov, 2)
        super().__init__(self.mean, _square_root(self.cov, self.mean.size), noise)

    def to_data(self) -> dict[str, Any]:
        return {
            "kind": "multinormal",
            "mean": self.mean.tolist(),
            "cov": self.cov.tolist(),
            "noise": self._noise_data(),
        }

    def select(self, arms: Sequence[int]) -> "MultiNormal":
        kept = list(arms)
        return MultiNormal(self.mean[kept], self.cov[np.ix_(kept, kept)], self.noise[kept])


class Linear(JointNormal):
    """A linear bandit: the means are `features @ theta`, with theta normal in d dimensions, and rewards are Gaussian.

    Args:
        features: One row of d numbers for each arm.
        mean: The prior mean of theta, d numbers.
        cov: Its covariance, d by d. It must be positive semidefinite, and may be singular.
        noise: The rewards' standard deviation: one number, or one for each arm.
    """

    def __init__(self, features: ArrayLike, mean: ArrayLike, cov: ArrayLike, noise: ArrayLike = 1.0) -> None:
        self.features = _numbers("features", features, 2)
        self.mean, self.cov = _numbers("mean", mean, 1), _numbers("cov", cov, 2)
        if self.features.shape[1] != self.mean.size:
            raise InputError(
                f"each arm has {self.features.shape[1]} features, so mean needs as many numbers, not {self.mean.size}"
            )
        super().__init__(self.features @ self.mean, self.features @ _square_root(self.cov, self.mean.size), noise)

    def to_data(self) -> dict[str, Any]:
        arrays = {"features": self.features.tolist(), "mean": self.mean.tolist(), "cov": self.cov.tolist()}
        return {"kind": "linear", **arrays, "noise": self._noise_data()}

    def select(self, arms: Sequence[int]) -> "Linear":
        return Linear(self.features[list(arms)], self.mean, self.cov, self.noise[list(arms)])


def _numbers(name: str, value: ArrayLike, dimensions: int) -> Floats:
    """A read-only copy of a vector or a matrix."""
    shape = "a list of numbers" if dimensions == 1 else "a table of numbers, with rows of equal length"
    try:
        array = np.array(value)
    except ValueError:
        raise InputError(f"{name} must be {shape}") from None
    if array.dtype.kind not in "biuf" or array.ndim != dimensions or not array.size:
        raise InputError(f"{name} must be {shape}, not {value!r:.80}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must hold only finite numbers")
    # Adding zero turns -0.0 into 0.0, which has another text form.
    return read_only(array + 0.0)


def _square_root(cov: Floats, size: int) -> Floats:
    """A matrix R [size, rank] with R R' = cov. The checks use correlations, so that units do not matter."""
    if cov.shape != (size, size):
        raise InputError(f"mean has {size} numbers, so cov must be {size} by {size}, not {len(cov)} by {cov.shape[1]}")
    variances = cov.diagonal()
    if variances.min() < 0:
        raise InputError(f"cov must be positive semidefinite, but it has the negative variance {variances.min():g}")
    if cov[variances == 0].any() or cov[:, variances == 0].any():
        raise InputError("cov must be positive semidefinite, so what has no variance can have no covariance")
    scale = np.where(variances > 0, np.sqrt(variances), 1)
    correlation = cov / scale / scale[:, None]
    if abs(correlation - correlation.T).max() > _ROUNDING:
        raise InputError("cov must be symmetric")
    if np.count_nonzero(cov) == np.count_nonzero(variances):
        return np.asarray(np.diag(np.sqrt(variances))[:, variances >= min(variances.max(), 1e-300)])
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -_ROUNDING * size:
        raise InputError(
            f"cov must be positive semidefinite, but it has the negative eigenvalue {np.linalg.eigvalsh(cov)[0]:.3g}"
        )
    kept = values > 1e-14 * size
    # An eigenvector's sign is arbitrary. Fixing it gives a seed the same worlds whichever library found it.
    signs = np.where(np.sqrt(np.arange(2, size + 2)) @ vectors < 0, -1, 1)
    return np.asarray(np.sqrt(variances)[:, None] * (vectors * signs)[:, kept] * np.sqrt(values[kept]))
