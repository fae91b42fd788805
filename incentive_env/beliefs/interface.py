"""What every kind of belief about the arms' means can answer."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from incentive_env.beliefs.families import Families, rewards_only
from incentive_env.beliefs.joint_priors import JointPrior
from incentive_env.beliefs.priors import Prior
from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.errors import InputError

#: One prior for each arm, or one joint prior over all of them.
Arms = tuple[Prior, ...] | JointPrior


class Beliefs(ABC):
    """A prior over K arms' means, and its posterior after any history. Build one with `make_beliefs`.

    A history matters only through each arm's number of `pulls` and the `totals` of its rewards. The methods take N
    histories at once, as two arrays [N, K].

    Attributes:
        arms: The prior, in the form that `Instance` and `make_beliefs` take.
        marginals: Each arm's prior on its own.
        most_pulls: The most pulls of one arm that tables are prepared for.
        independent: Whether a pull tells nothing about the other arms.
    """

    independent = False

    def __init__(self, arms: Arms, most_pulls: int) -> None:
        self.arms, self.most_pulls = arms, most_pulls
        self.marginals = arms.marginals if isinstance(arms, JointPrior) else arms

    @property
    def num_arms(self) -> int:
        return len(self.marginals)

    @cached_property
    def prior_means(self) -> Floats:
        return read_only(np.array([prior.mean for prior in self.marginals]))

    @cached_property
    def starting_means(self) -> Floats:
        """What `mean` gives before any pull. It differs from `prior_means` only by rounding."""
        return read_only(self.mean(np.zeros((1, self.num_arms), np.int64), np.zeros((1, self.num_arms)))[0])

    @cached_property
    def prior_stds(self) -> Floats:
        return read_only(np.array([prior.std for prior in self.marginals]))

    @cached_property
    def noise(self) -> tuple[float | None, ...]:
        """Each arm's rewards: None if Bernoulli, 0 if equal to the mean, or else their standard deviation."""
        return tuple(prior.noise for prior in self.marginals)

    @cached_property
    def bernoulli(self) -> bool:
        """Whether every arm's rewards are Bernoulli."""
        return all(noise is None for noise in self.noise)

    @property
    def noiseless(self) -> bool:
        """Whether some arm's reward is its mean."""
        return 0 in self.noise

    @property
    def texts(self) -> tuple[str, ...]:
        """A description of each arm's prior, for reports."""
        return tuple(prior.text for prior in self.marginals)

    @cached_property
    def families(self) -> Families:
        """The arms as plain arrays, for kernels. Those can update a posterior only if the arms are independent."""
        return rewards_only(self.marginals)

    @cached_property
    def key(self) -> Hashable:
        """Equal for equal priors, whatever `most_pulls` is."""
        return self.arms.text if isinstance(self.arms, JointPrior) else self.texts

    def to_data(self) -> list[str] | dict[str, Any]:
        """Plain data that JSON or TOML can hold, and that `make_beliefs` reads back."""
        return self.arms.to_data() if isinstance(self.arms, JointPrior) else list(self.texts)

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """The true means of `size` new worlds, [size, K]."""

    @abstractmethod
    def mean(self, pulls: Ints, totals: Floats) -> Floats:
        """Posterior means, [N, K]."""

    def write_means(self, pulls: Floats, totals: Floats, out: Floats) -> None:
        """`mean` into `out`, for counts as the simulator holds them: as floats, and not contiguous."""
        out[:] = self.mean(pulls.astype(np.int64), np.ascontiguousarray(totals))

    @abstractmethod
    def std(self, pulls: Ints, totals: Floats) -> Floats:
        """Posterior standard deviations, [N, K]."""

    def sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator, draws: int | None = None) -> Floats:
        """A draw of all the means from each row's joint posterior, [N, K], or `draws` of them, [draws, N, K]."""
        if draws is None:
            return self._sample(pulls, totals, rng)
        return self._sample(np.tile(pulls, (draws, 1)), np.tile(totals, (draws, 1)), rng).reshape(draws, *pulls.shape)

    @abstractmethod
    def _sample(self, pulls: Ints, totals: Floats, rng: np.random.Generator) -> Floats: ...

    def quantile(self, pulls: Ints, totals: Floats, q: ArrayLike) -> Floats:
        """Each arm's posterior quantile, [N, K]. `q` is one level, or an array that broadcasts to [N, K]."""
        levels = np.asarray(q, float)
        if not np.all((levels >= 0) & (levels <= 1)):
            raise InputError(f"a quantile's level must be between 0 and 1, not {q!r}")
        return self._quantile(pulls, totals, np.broadcast_to(levels, pulls.shape) if levels.ndim else levels)

    @abstractmethod
    def _quantile(self, pulls: Ints, totals: Floats, q: Floats) -> Floats:
        """`q` is [N, K], or has no dimensions."""

    @abstractmethod
    def best_arm(self, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
        """Each arm's probability of being the best [N, K], with ties split evenly, and the expected best mean [N]."""

    @abstractmethod
    def log_evidence(self, pulls: Ints, totals: Floats) -> Floats:
        """The log marginal likelihood [N], up to a term that is the same for all beliefs with the same rewards.

        That is log E[prod_a L_a(mu_a)] under the prior, and minus infinity for a history that the prior rules out.
        For s successes and f failures L = mu^s (1 - mu)^f, and for n Gaussian rewards that average x it is
        exp(-n (x - mu)^2 / (2 noise^2)).
        """

    @abstractmethod
    def mean_bounds(self, most_pulls: ArrayLike, miss: float = 0.0) -> tuple[Floats, Floats]:
        """The lowest and highest posterior means of any history with at most `most_pulls` [..., K] of each arm.

        Args:
            most_pulls: Limits on the pulls. The two results have the same shape.
            miss: At 0 the bounds are sure, and may be infinite. Above 0 they are finite, and under any policy an arm's
                mean leaves them with at most this probability, provided that the true means come from these beliefs.
        """

    def conjugate_parameters(self, pulls: Ints, totals: Floats) -> tuple[Floats, Floats]:
        """Two arrays [N, K]: the posterior's alpha and beta for a Beta arm, and its mean and std for a normal one."""
        raise InputError("only independent arms with Beta or normal priors have conjugate parameters")

    def after(self, pulls: ArrayLike, totals: ArrayLike) -> Arms:
        """The posterior after one history, given as two arrays [K], as the `arms` of a new instance."""
        return self._after(np.asarray(pulls, np.int64), np.asarray(totals, float))

    @abstractmethod
    def _after(self, pulls: Ints, totals: Floats) -> Arms: ...

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Beliefs) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return repr(self.arms if isinstance(self.arms, JointPrior) else list(self.texts))

    def __reduce__(self) -> tuple[type["Beliefs"], tuple[Arms, int]]:
        return type(self), (self.arms, self.most_pulls)


def supports(priors: Sequence[Prior]) -> tuple[Floats, Floats]:
    """The least and the greatest possible mean under each prior."""
    low, high = np.array([prior.support for prior in priors]).T
    return low, high


def gaussian_reach(variance: Floats, miss: float) -> Floats:
    """How far a Gaussian posterior's mean can stray, if all the pulls allowed would give it this `variance`.

    Under any policy the mean is a Brownian motion that is stopped by that variance. By the reflection principle, it
    ever passes z standard deviations on either side with probability at most 4 Phi(-z).
    """
    if miss == 0:
        return np.where(variance > 0, np.inf, 0.0)
    return np.asarray(-special.ndtri(miss / 4) * np.sqrt(variance))
