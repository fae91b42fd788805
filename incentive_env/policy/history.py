"""What a policy is handed each round."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_env.model.instance import Instance
from incentive_env.simulation.observation import observation_scale, observe
from incentive_env.simulation.worlds import Seen
from incentive_env.support.arrays import Floats, Ints, Singles, read_only
from incentive_env.support.errors import InputError, PolicyError, whole_number

# The last round's recommendation, pull and reward, each [N].
LastRound = tuple[Ints, Ints, Floats]


@dataclass(eq=False)
class History:
    """The histories of N worlds at the start of a round.

    The arrays are read-only. The harness reuses them, so copy what you keep.

    Attributes:
        instance: The instance being played.
        round: The round about to be played, counted from 1.
        pulls: How often each arm has been pulled, [N, K].
        totals: Each arm's total reward, [N, K].
        mean: Each arm's posterior mean, [N, K].
        memory: The policy's own notes on these worlds: see `Policy.start`.
    """

    instance: Instance
    round: int
    pulls: Ints
    totals: Floats
    mean: Floats
    memory: Any = None
    #: What the `last_...` properties read, or None where it is hidden. In a batch they read `batch_refusals` [N].
    last: LastRound | None = field(default=None, repr=False)
    batch_refusals: Ints | None = field(default=None, repr=False)
    _rng: np.random.Generator | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls,
        instance: Instance,
        round: int,
        seen: Seen,
        memory: Any,
        rng: np.random.Generator | None,
        refusals: Ints | None = None,
    ) -> "History":
        """The history of simulated worlds, for engines.

        Args:
            instance: The instance being played.
            round: The round about to be played.
            seen: The worlds' arrays that a policy may see.
            memory: The policy's memory.
            rng: The policy's generator.
            refusals: In a batch, how many agents refused in the last round, [N].
        """
        return cls(instance, round, seen.pulls, seen.totals, seen.mean, memory, seen[3:], refusals, rng)

    @classmethod
    def from_counts(
        cls,
        instance: Instance,
        round: int,
        pulls: ArrayLike,
        totals: ArrayLike,
        memory: Any = None,
        last: LastRound | None = None,
        rng: np.random.Generator | None = None,
        refusals: Ints | None = None,
    ) -> "History":
        """The history with the given counts, for trying a policy by hand.

        Args:
            instance: The instance whose priors give the posteriors.
            round: The round about to be played, counted from 1.
            pulls: How often each arm has been pulled: [N, K], or [K] for one world.
            totals: Each arm's total reward, in the same shape.
            memory: The policy's memory.
            last: The last round's recommendations, pulls and rewards, each [N].
            rng: The generator for `sample` and `rng`. Without one, drawing is refused.
            refusals: In a batch, how many agents refused in the last round, [N].
        """
        counts, sums = _checked_counts(instance, pulls, totals)
        history = cls.of_counts(instance, whole_number("round", round), counts, sums, memory)
        history.last, history.batch_refusals, history._rng = last, refusals, rng
        return history

    @classmethod
    def of_counts(cls, instance: Instance, round: int, pulls: Ints, totals: Floats, memory: Any = None) -> "History":
        """`from_counts` without its checks, for engines, whose counts are right by construction.

        The arguments are the first five of `from_counts`.
        """
        counts = read_only(np.ascontiguousarray(pulls, np.int64))
        sums = read_only(np.ascontiguousarray(totals, np.float64))
        return cls(instance, round, counts, sums, read_only(instance.beliefs.mean(counts, sums)), memory)

    def with_memory(self, memory: Any) -> "History":
        """The same worlds with another `memory`, as an inner policy should see them.

        Args:
            memory: The inner policy's memory.
        """
        if memory is self.memory:
            return self
        counts = self.pulls, self.totals, self.mean
        return History(self.instance, self.round, *counts, memory, self.last, self.batch_refusals, self._rng)

    def with_counts(
        self, instance: Instance, round: int, pulls: Any, totals: Any, memory: Any, last: LastRound | None
    ) -> "History":
        """Other histories that draw from this one's generator. The arguments are those of `from_counts`."""
        history = History.of_counts(instance, round, pulls, totals, memory)
        history.last, history._rng = last, self._rng
        return history

    def __len__(self) -> int:
        return len(self.pulls)

    @property
    def horizon(self) -> int:
        """The number of rounds."""
        return self.instance.horizon

    @property
    def rng(self) -> np.random.Generator:
        """The generator for all of the policy's random draws. The seed decides it."""
        if self._rng is None:
            raise PolicyError(
                "a policy with `exact = True` cannot draw random numbers: return probabilities instead. "
                "(A history that you built with from_counts needs `rng`.)"
            )
        return self._rng

    @property
    def last_recommendation(self) -> Ints:
        """The arm that the last agent was told, [N], or -1 in the first round."""
        return self._last_agent[0]

    @property
    def last_pull(self) -> Ints:
        """The arm that the last agent pulled, [N], or -1 in the first round."""
        return self._last_agent[1]

    @property
    def last_reward(self) -> Floats:
        """The last agent's reward, [N], or 0 in the first round."""
        return self._last_agent[2]

    @property
    def last_refusals(self) -> Ints:
        """How many of the last round's agents pulled another arm than they were told, [N]."""
        if self.instance.batch == 1:
            return np.asarray(self.last_recommendation != self.last_pull, np.int64)
        if self.batch_refusals is None:
            raise _hidden()
        return self.batch_refusals

    @property
    def _last_agent(self) -> LastRound:
        if self.instance.batch > 1:
            raise PolicyError(
                f"a round of {self.instance.batch:,} agents has no single last recommendation, pull or reward: "
                "go by `pulls`, `totals` and `last_refusals`"
            )
        if self.last is None:
            raise _hidden()
        return self.last

    @cached_property
    def std(self) -> Floats:
        """Each arm's posterior standard deviation, [N, K]."""
        return read_only(self.instance.beliefs.std(self.pulls, self.totals))

    def sample(self, draws: int | None = None) -> Floats:
        """Means drawn from each world's joint posterior.

        Args:
            draws: How many independent draws to make. With it the result is [draws, N, K], and without it [N, K].
        """
        count = None if draws is None else whole_number("draws", draws)
        return self.instance.beliefs.sample(self.pulls, self.totals, self.rng, count)

    def quantile(self, q: ArrayLike) -> Floats:
        """A quantile of each arm's posterior, [N, K].

        Args:
            q: One level between 0 and 1, or an array of them that broadcasts to [N, K].
        """
        return self.instance.beliefs.quantile(self.pulls, self.totals, q)

    def prob_best(self) -> Floats:
        """The posterior probability that each arm is the best, with ties split evenly, [N, K]."""
        return self.instance.beliefs.best_arm(self.pulls, self.totals)[0]

    def posterior_parameters(self) -> tuple[Floats, Floats]:
        """Each conjugate posterior's two parameters, each [N, K].

        They are alpha and beta for a Beta prior, and the mean and the standard deviation for a normal one. Other
        priors are refused.
        """
        return self.instance.beliefs.conjugate_parameters(self.pulls, self.totals)

    def observation(self) -> Singles:
        """What the environment would show in these worlds, [N, 3 K + 1]."""
        out = np.empty((len(self), 3 * self.instance.num_arms + 1), np.float32)
        observe(
            observation_scale(self.instance), self.pulls, self.mean, self.std, self.round - 1, self.horizon, out.ravel()
        )
        return out


def _hidden() -> PolicyError:
    return PolicyError("a policy with `exact = True` can read the last round only in `toss` and `remember`")


def _checked_counts(instance: Instance, pulls: ArrayLike, totals: ArrayLike) -> tuple[Ints, Floats]:
    counts, sums = np.atleast_2d(np.asarray(pulls, float)), np.atleast_2d(np.asarray(totals, float))
    if not counts.shape == sums.shape == (len(counts), instance.num_arms):
        raise InputError(f"pulls and totals must both be [N, {instance.num_arms}], not {counts.shape} and {sums.shape}")
    if not (np.isfinite([counts, sums]).all() and (counts >= 0).all() and (counts == np.floor(counts)).all()):
        raise InputError("pulls must be whole numbers of at least 0, and totals must be finite")
    bernoulli = np.array([noise is None for noise in instance.beliefs.noise])
    impossible = (sums < 0) | (sums > counts) | (sums != np.floor(sums))
    if (impossible & bernoulli).any() or sums[counts == 0].any():
        raise InputError("these totals cannot come from these pulls: a Bernoulli arm pays 0 or 1 for each pull")
    return counts.astype(np.int64), sums
